"""The lookup on a video frame's own planes, in Numba. Cell search and interpolation are those of `numba_lookup`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from modeling_wblut.kernels.view import View

from .numba_lookup import RUN, RUN_VALUES, interpolate, locate, number_types
from .numba_tools import add, advance, halves, inline, load, pointer, stack, store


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
        nodes, fractions, changes = stack(RUN, np.int32), stack(RUN_VALUES, real), stack(RUN, real)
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
                for i in range(2 * blocks):
                    sums[i] = 0

                for y in range(row * down, row * down + rows):
                    lumas = advance(pointer(luma.address, stored), y * luma.row + x)
                    for i in range(count):
                        for channel in range(3):
                            rgb[channel * RUN + i] = tints[channel * RUN + i] + matrix[4 * channel] * real(lumas[i])
                    for i in range(count, blocks * across):  # an odd width's last block repeats its last pixel
                        for channel in range(3):
                            rgb[channel * RUN + i] = rgb[channel * RUN + count - 1]
                    locate((rgb, 1, RUN), blocks * across, 3, 1, size, real, nodes, fractions)
                    for block in range(blocks):  # results are stored without gaps, or later passes would gather
                        total = load(advance(sums, 2 * block), 2, real)
                        for step in range(across):
                            i = block * across + step
                            chroma, rest = halves(interpolate(table, size, real, nodes, fractions, i))
                            store(advance(changes, i), 1, rest)
                            total = add(total, chroma)
                        store(advance(sums, 2 * block), 2, total)
                    for i in range(count):
                        lumas[i] = _code(real(lumas[i]) + changes[i], top)

                for block in range(blocks):
                    rgb[block], rgb[RUN + block] = sums[2 * block] * share, sums[2 * block + 1] * share
                for block in range(blocks):
                    blues[block] = _code(matrix[12] * real(blues[block]) + rgb[block], top)
                for block in range(blocks):
                    reds[block] = _code(matrix[12] * real(reds[block]) + rgb[RUN + block], top)
        return 0

    return planes


@inline
def _code(value: Any, top: Any) -> Any:
    return np.int32(min(max(value + np.float32(0.5), np.float32(0)), top))
