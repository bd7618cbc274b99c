"""The lookup for large, contiguous 8-bit pictures, in Numba. Its results are those of `numba_lookup`, bit for bit.

That one interpolates along green first. Green has only 256 values, so here the step is taken beforehand for each of
them, which leaves a slice of nodes over blue and red. A pixel then needs two loads of the four.
"""

from collections.abc import Callable

import numpy as np

from .numba_lookup import RUN, RUN_VALUES, find_cell, quantize
from .numba_tools import advance, halves, lerp, load, pointer, prefetch, stack, store

real = np.float32
_CACHE_LINE = 64


def make_slices() -> Callable[..., int]:
    def slices(table: int, size: int, target: int) -> int:
        """From a (size, size, size, 4) table to (256, size, size, 4), indexed [green, blue, red]."""
        for green in range(256):
            cell, fraction = find_cell(green, 255, size, real)
            for blue in range(size):
                low = advance(pointer(table, real), 4 * size * (blue * size + cell))
                out = advance(pointer(target, real), 4 * size * (green * size + blue))
                for red in range(0, 4 * size, 4):
                    ends = load(advance(low, red), 4, real), load(advance(low, red + 4 * size), 4, real)
                    store(advance(out, red), 4, lerp(ends[0], ends[1], fraction))
        return 0

    return slices


def make_bytes(channels: int) -> Callable[..., int]:
    def lookup(source: int, target: int, slices: int, size: int, start: int, stop: int) -> int:
        nodes, fractions, colors = stack(RUN, np.int32), stack(RUN_VALUES, real), stack(RUN_VALUES, real)
        alphas = stack(RUN_VALUES, np.uint8)
        near, far = pointer(slices, real), advance(pointer(slices, real), 4 * size)
        for first in range(start, stop, RUN):
            count, pixels = min(RUN, stop - first), pointer(source + channels * first, np.uint8)
            for i in range(0, channels * RUN, _CACHE_LINE):  # the CPU does not foresee reads that come in bursts
                prefetch(advance(pixels, 2 * channels * RUN + i))
            for i in range(count):
                red, fractions[i] = find_cell(pixels[channels * i], 255, size, real)
                blue, fractions[RUN + i] = find_cell(pixels[channels * i + 2], 255, size, real)
                nodes[i] = np.int32(4 * ((pixels[channels * i + 1] * size + blue) * size + red))
                if channels == 4:
                    alphas[4 * i] = alphas[4 * i + 1] = alphas[4 * i + 2] = 0
                    alphas[4 * i + 3] = pixels[4 * i + 3]
            for i in range(count):
                edges = load(advance(near, nodes[i]), 8, real), load(advance(far, nodes[i]), 8, real)
                low, high = halves(lerp(edges[0], edges[1], fractions[RUN + i]))
                store(advance(colors, channels * i), 4, lerp(low, high, fractions[i]))
            out = pointer(target + channels * first, np.uint8)
            for i in range(channels * count):  # a table's fourth lane is zero, which leaves room for alpha
                out[i] = np.uint8(quantize(colors[i], 255, real)) | (alphas[i] if channels == 4 else np.uint8(0))
        return 0

    return lookup
