"""The area filter, in Numba: add up a window's rows, which streams through memory, then its columns."""

from collections.abc import Callable

import numpy as np

from modeling_wblut.kernels.view import RGB, RGBA, Layout, View

from .numba_lookup import level, number_types, pixels_at
from .numba_tools import add, advance, load, pointer, scale, store, zeros


def make_thumbnail(dtype: str, channels: int, layout: Layout) -> Callable[..., int]:
    stored, _, white = number_types(dtype)
    total = np.float32 if (dtype, channels) == ("uint8", 3) else np.float64  # whole numbers below 2²⁴ are exact
    full = float(white ** (channels - 2))
    packed = channels == 3 and layout in (RGB, RGBA)  # a row is then added up as it lies, padding and all
    lanes = layout.pixel if packed else 3

    def thumbnail(
        source: View, height: int, width: int, target: int, size: int, scratch: int, start: int, stop: int
    ) -> int:
        """Write rows `start` to `stop`, counted through the batch. `scratch` holds 4 × (size + width) doubles."""
        lefts = pointer(scratch, np.int64)
        rights = advance(lefts, size)
        shares = pointer(scratch + 16 * size, np.float64)
        sums = pointer(scratch + 24 * size, total)
        values = lanes * (width - 1) + 3
        for column in range(size):
            lefts[column], rights[column] = column * width // size, ((column + 1) * width + size - 1) // size
            shares[column] = 1 / ((rights[column] - lefts[column]) * full)

        for line in range(start, stop):
            item, row = line // size, line % size
            top, bottom = row * height // size, ((row + 1) * height + size - 1) // size
            for i in range(values + 1):
                sums[i] = 0
            fours = (bottom - top) // 4 * 4 if packed else 0
            for y in range(top, top + fours, 4):  # four streams keep the memory bus busier than one
                pixels, down = pixels_at(source, layout, stored, item, y, 0)[0], source.row
                for i in range(values):
                    value = sums[i]
                    for below in range(4):
                        value += level(pixels[i + below * down], white, total)
                    sums[i] = value
            for y in range(top + fours, bottom):
                pixels, step, channel_step = pixels_at(source, layout, stored, item, y, 0)
                if packed:
                    for i in range(values):
                        sums[i] += level(pixels[i], white, total)
                else:
                    for x in range(width):
                        alpha = level(pixels[x * step + 3 * channel_step], white, total) if channels == 4 else total(1)
                        for channel in range(3):
                            sums[3 * x + channel] += (
                                level(pixels[x * step + channel * channel_step], white, total) * alpha
                            )

            out, row_share = advance(pointer(target, np.float32), 3 * size * line), 1 / (bottom - top)
            for column in range(size):
                color = zeros(4, np.float64)
                for x in range(lefts[column], rights[column]):
                    color = add(color, load(advance(sums, lanes * x), 4, np.float64))
                store(advance(out, 3 * column), 3, scale(color, shares[column] * row_share))
        return 0

    return thumbnail
