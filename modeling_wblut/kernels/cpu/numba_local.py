"""The lookup in a ladder of LUTs, in Numba. One cell search serves the guide and both of a pixel's rungs."""

from collections.abc import Callable

import numpy as np

from modeling_wblut.kernels.view import Layout, View

from .numba_lookup import RUN, RUN_VALUES, interpolate, locate, number_types, pixels_at, write_run
from .numba_tools import advance, halves, lerp, load, multiply, pointer, stack, store


def make_local(dtype: str, channels: int, source_layout: Layout, target_layout: Layout) -> Callable[..., int]:
    stored, real, white = number_types(dtype)
    packed = target_layout == Layout(pixel=channels, channel=1)

    def local(
        source: View,
        target: View,
        width: int,
        guide_table: int,
        pair_tables: int,
        size: int,
        rung_count: int,
        row_factors: int,
        cells: int,
        start: int,
        stop: int,
    ) -> int:
        """`row_factors` is (height, cells + 1, 4), with a cell to spare.

        The guide's fourth lane is 1. A node of `pair_tables` holds a rung's four floats and the next rung's.
        """
        nodes, fractions, colors = stack(RUN, np.int32), stack(RUN_VALUES, real), stack(RUN_VALUES, real)
        lefts, ways, rungs = stack(RUN, np.int32), stack(RUN, real), stack(RUN, real)
        node_count, last_rung = np.int32(size * size * size), np.int32(rung_count - 1)
        guide, pairs, stretch = pointer(guide_table, real), pointer(pair_tables, real), real(cells / width)
        for y in range(start, stop):
            factors = advance(pointer(row_factors, real), 4 * (cells + 1) * y)
            for x in range(0, width, RUN):
                count = min(RUN, width - x)
                pixels = pixels_at(source, source_layout, stored, 0, y, x)
                locate(pixels, count, channels, white, size, real, nodes, fractions)
                for i in range(count):
                    place = max((real(np.int32(x + i)) + real(0.5)) * stretch - real(0.5), real(0))
                    lefts[i] = np.int32(place)
                    ways[i] = place - real(np.int32(place))

                for i in range(count):
                    left = advance(factors, 4 * lefts[i])
                    slopes = lerp(load(left, 4, real), load(advance(left, 4), 4, real), ways[i])
                    terms = multiply(slopes, interpolate(guide, size, real, nodes, fractions, i))
                    store(advance(colors, 4 * i), 4, terms)
                for i in range(count):
                    rung = colors[4 * i] + colors[4 * i + 1] + colors[4 * i + 2] + colors[4 * i + 3]
                    rung = min(max(rung, real(0)), real(last_rung))
                    below = min(np.int32(rung), np.int32(last_rung - 1))
                    nodes[i] += below * node_count
                    rungs[i] = rung - real(below)

                for i in range(count):
                    near, green = advance(pairs, 8 * nodes[i]), fractions[RUN + i]
                    far = advance(near, 8 * size * size)
                    near_edge = lerp(load(near, 16, real), load(advance(near, 8 * size), 16, real), green)
                    far_edge = lerp(load(far, 16, real), load(advance(far, 8 * size), 16, real), green)
                    low, high = halves(lerp(near_edge, far_edge, fractions[2 * RUN + i]))
                    cooler, warmer = halves(lerp(low, high, fractions[i]))
                    store(advance(colors, channels * i), 4, lerp(cooler, warmer, rungs[i]))
                    if channels == 4:
                        colors[4 * i + 3] = fractions[3 * RUN + i]
                out = pixels_at(target, target_layout, stored, 0, y, x)
                write_run(out, packed, count, channels, white, real, colors)
        return 0

    return local
