"""The lookup on a video frame's own planes, in Numba. Cell search and interpolation are those of `numba_lookup`."""

from collections.abc import Callable

import numpy as np

from .numba_lookup import RUN, RUN_VALUES, interpolate, locate, number_types
from .numba_tools import advance, pointer, stack, store
from .view import View


def make_planes(dtype: str, across: int) -> Callable[..., int]:
    """`across` luma samples in a row share a chroma sample."""
    stored, real, _ = number_types(dtype)

    def planes(
        luma: View,
        first: View,
        second: View,
        height: int,
        width: int,
        down: int,
        peak: int,
        numbers: int,
        tables: int,
        size: int,
        start: int,
        stop: int,
    ) -> int:
        """Change chroma rows `start` to `stop` and their luma. `numbers` holds a 3×4 matrix, then the chroma gain."""
        matrix, table, top = stack(13, real), pointer(tables, real), real(peak)
        for i in range(13):
            matrix[i] = pointer(numbers, real)[i]
        nodes, fractions, colors = stack(RUN, np.int32), stack(RUN_VALUES, real), stack(RUN_VALUES, real)
        tints, rgb, sums = stack(RUN_VALUES, real), stack(RUN_VALUES, real), stack(RUN_VALUES, real)
        for row in range(start, stop):
            rows = min(down, height - row * down)
            share = real(1 / (rows * across))
            for x in range(0, width, RUN):
                count = min(RUN, width - x)
                blocks = (count + across - 1) // across
                blues = advance(pointer(first.address, stored), row * first.row + x // across)
                reds = advance(pointer(second.address, stored), row * second.row + x // across)
                for block in range(blocks):
                    blue, red = real(blues[block]), real(reds[block])
                    for channel in range(3):
                        tint = matrix[4 * channel + 1] * blue + matrix[4 * channel + 2] * red + matrix[4 * channel + 3]
                        for step in range(across):
                            tints[channel * RUN + block * across + step] = tint
                for i in range(4 * blocks * across):
                    sums[i] = 0

                for y in range(row * down, row * down + rows):
                    lumas = advance(pointer(luma.address, stored), y * luma.row + x)
                    for i in range(count):
                        for channel in range(3):
                            rgb[channel * RUN + i] = tints[channel * RUN + i] + matrix[4 * channel] * real(lumas[i])
                    locate((rgb, 1, RUN), count, 3, 1, size, real, nodes, fractions)
                    for i in range(count):
                        store(advance(colors, 4 * i), 4, interpolate(table, size, real, nodes, fractions, i))
                    for i in range(count):
                        lumas[i] = np.int32(min(max(real(lumas[i]) + colors[4 * i] + real(0.5), real(0)), top))
                    for i in range(4 * count):
                        sums[i] += colors[i]

                for i in range(4 * count, 4 * blocks * across):  # an odd width's last block repeats its last pixel
                    sums[i] = sums[i - 4]
                for block in range(blocks):
                    blue, red = real(0), real(0)
                    for step in range(across):
                        blue += sums[4 * (block * across + step) + 1]
                        red += sums[4 * (block * across + step) + 2]
                    tints[block], tints[RUN + block] = blue * share + real(0.5), red * share + real(0.5)
                for block in range(blocks):
                    blues[block] = np.int32(min(max(matrix[12] * real(blues[block]) + tints[block], real(0)), top))
                for block in range(blocks):
                    reds[block] = np.int32(min(max(matrix[12] * real(reds[block]) + tints[RUN + block], real(0)), top))
        return 0

    return planes
