"""The lookup and its gradient, in Numba. Each `make_` function defines a kernel for one pixel type and layout.

Pixels go through in runs that fit the L1 cache, in three passes. The first and last (find each pixel's cell; round
and store) vectorise across pixels. The middle one vectorises within a pixel: a table holds four floats a node, so
one load fetches two neighbours along red, and four loads fetch a cell.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from modeling_wblut.kernels.view import FINITE, IDENTITY, Layout, View

from .numba_tools import (
    add,
    advance,
    dot,
    halves,
    inline,
    join,
    lerp,
    load,
    pointer,
    scale,
    stack,
    store,
    subtract,
    unit,
)

RUN = 256
RUN_VALUES = 4 * RUN


def number_types(dtype: str) -> tuple[Any, Any, int]:
    """A pixel type, the float type that it is computed in, and its white."""
    stored = np.dtype(dtype)
    return (
        stored.type,
        np.float64 if stored == np.float64 else np.float32,
        np.iinfo(stored).max if stored.kind == "u" else 1,
    )


@inline
def next_run(position: int, stop: int, height: int, width: int) -> tuple[int, int, int, int]:
    """The item, row, column and length of the run that starts at a pixel, counted through the whole batch."""
    line = position // width
    item, x = line // height, position - line * width
    return item, line - item * height, x, min(RUN, width - x, stop - position)


@inline
def pixels_at(view: View, layout: Layout, dtype: Any, item: int, y: int, x: int) -> tuple[Any, int, int]:
    """A pointer to a pixel, and the steps to the next pixel and channel: constants, where the layout fixes them."""
    start = advance(pointer(view.address, dtype), item * view.item + y * view.row + x * view.pixel)
    return start, layout.pixel if layout.pixel else view.pixel, layout.channel if layout.channel else view.channel


@inline
def level(value: Any, white: int, real: Any) -> Any:
    """A stored value as a float from 0 to `white`."""
    return unit(real(value)) if white == 1 else real(value)


@inline
def find_cell(value: Any, white: int, size: int, real: Any) -> tuple[Any, Any]:
    """The cell that a stored value lies in along its axis, and the way into it."""
    position = level(value, white, real) * real((size - 1) / white)
    cell = min(np.int32(position), np.int32(size - 2))
    return cell, position - real(cell)


@inline
def locate(
    pixels: Any, count: int, channels: int, white: int, size: int, real: Any, nodes: Any, fractions: Any
) -> None:
    """Find each pixel's cell: its first node, and the way into it along red, green and blue (`RUN` apart).

    Alpha becomes a fourth fraction: LLVM would gather the channels one by one if this loop skipped it.
    """
    start, step, channel_step = pixels
    for i in range(count):
        node = np.int32(0)
        for channel in range(2, -1, -1):
            cell, fractions[channel * RUN + i] = find_cell(start[i * step + channel * channel_step], white, size, real)
            node = np.int32(node * size + cell)
        nodes[i] = node
        if channels == 4:
            fractions[3 * RUN + i] = real(start[i * step + 3 * channel_step]) * real(1 / white)


@inline
def cell_edges(table: Any, size: int, node: int, real: Any) -> tuple[Any, Any, Any, Any]:
    """A cell's four edges along red, each a vector of two nodes: the first, then one up in green, blue, and both."""
    near = advance(table, 4 * node)
    far = advance(near, 4 * size * size)
    return (
        load(near, 8, real),
        load(advance(near, 4 * size), 8, real),
        load(far, 8, real),
        load(advance(far, 4 * size), 8, real),
    )


@inline
def interpolate(table: Any, size: int, real: Any, nodes: Any, fractions: Any, i: int) -> Any:
    """The colour of a run's pixel `i`, once located, as a vector of four lanes."""
    first, up_green, up_blue, up_both = cell_edges(table, size, nodes[i], real)
    green, blue = fractions[RUN + i], fractions[2 * RUN + i]
    low, high = halves(lerp(lerp(first, up_green, green), lerp(up_blue, up_both, green), blue))
    return lerp(low, high, fractions[i])


@inline
def quantize(value: Any, white: int, real: Any) -> Any:
    return value if white == 1 else real(np.int32(unit(value) * real(white) + real(0.5)))


@inline
def write_run(pixels: Any, packed: bool, count: int, channels: int, white: int, real: Any, colors: Any) -> None:
    """Round and store a run's colours, which lie without gaps."""
    out, step, channel_step = pixels
    if packed:
        for i in range(channels * count):
            out[i] = quantize(colors[i], white, real)
    else:
        for i in range(count):
            for channel in range(channels):
                out[i * step + channel * channel_step] = quantize(colors[channels * i + channel], white, real)


def make_tables(dtype: str) -> Callable[..., int]:
    real = np.dtype(dtype).type

    def tables(luts_address: int, tables_address: int, count: int, size: int) -> int:
        """Pad LUTs to four floats a node. Returns the flags that hold for all of them."""
        luts, padded, nodes = pointer(luts_address, real), pointer(tables_address, real), count * size * size * size
        finite = True
        for i in range(3 * nodes):
            finite &= abs(luts[i]) < np.inf
        for node in range(nodes):
            for channel in range(3):
                padded[4 * node + channel] = luts[3 * node + channel]
            padded[4 * node + 3] = 0
        for node in range(nodes):
            rest = node
            for channel in range(3):
                if not abs(luts[3 * node + channel] - rest % size / (size - 1)) < 1e-7:
                    return FINITE * finite
                rest //= size
        return FINITE | IDENTITY

    return tables


def make_forward(dtype: str, channels: int, source_layout: Layout, target_layout: Layout) -> Callable[..., int]:
    stored, real, white = number_types(dtype)
    packed = target_layout == Layout(pixel=channels, channel=1)

    def forward(
        source: View,
        target: View,
        height: int,
        width: int,
        tables: int,
        table_step: int,
        size: int,
        start: int,
        stop: int,
    ) -> int:
        nodes, fractions, colors = stack(RUN, np.int32), stack(RUN_VALUES, real), stack(RUN_VALUES, real)
        while start < stop:
            item, y, x, count = next_run(start, stop, height, width)
            start += count
            pixels = pixels_at(source, source_layout, stored, item, y, x)
            locate(pixels, count, channels, white, size, real, nodes, fractions)

            table = advance(pointer(tables, real), item * table_step)
            for i in range(count):  # the fourth lane is overwritten by alpha or the next colour
                store(advance(colors, channels * i), 4, interpolate(table, size, real, nodes, fractions, i))
                if channels == 4:
                    colors[4 * i + 3] = fractions[3 * RUN + i]

            out = pixels_at(target, target_layout, stored, item, y, x)
            write_run(out, packed, count, channels, white, real, colors)
        return 0

    return forward


@inline
def _spread(sums: Any, size: int, real: Any, nodes: Any, fractions: Any, i: int, gradient: Any) -> None:
    """The transpose of `interpolate`: share a pixel's gradient among its cell's nodes."""
    high = scale(gradient, fractions[i])
    edge = join(subtract(gradient, high), high)
    green, blue = fractions[RUN + i], fractions[2 * RUN + i]
    for up_blue in range(2):
        for up_green in range(2):
            weight = (green if up_green else real(1) - green) * (blue if up_blue else real(1) - blue)
            place = advance(sums, 4 * (nodes[i] + (up_blue * size + up_green) * size))
            store(place, 8, add(load(place, 8, np.float64), scale(edge, weight)))


@inline
def _slopes(table: Any, size: int, real: Any, nodes: Any, fractions: Any, i: int) -> tuple[Any, Any, Any]:
    """The change of `interpolate` across the cell, along red, green and blue."""
    first, up_green, up_blue, up_both = cell_edges(table, size, nodes[i], real)
    red, green, blue = fractions[i], fractions[RUN + i], fractions[2 * RUN + i]
    near, far = lerp(first, up_green, green), lerp(up_blue, up_both, green)
    low, high = halves(lerp(near, far, blue))
    green_low, green_high = halves(lerp(subtract(up_green, first), subtract(up_both, up_blue), blue))
    blue_low, blue_high = halves(subtract(far, near))
    return subtract(high, low), lerp(green_low, green_high, red), lerp(blue_low, blue_high, red)


def make_backward(
    dtype: str, layout: Layout, upstream_layout: Layout, for_image: bool, for_lut: bool
) -> Callable[..., int]:
    real = np.dtype(dtype).type

    def backward(
        source: View,
        upstream: View,
        image_gradient: View,
        height: int,
        width: int,
        tables: int,
        size: int,
        lut_gradients: int,
        sums_address: int,
        lut_pixels: int,
        parts: int,
        first_part: int,
        last_part: int,
    ) -> int:
        """Each LUT's `lut_pixels` pixels are cut into `parts`, and each part writes a LUT gradient of its own."""
        nodes, fractions, gradients = stack(RUN, np.int32), stack(RUN_VALUES, real), stack(RUN_VALUES, real)
        sums, node_count = pointer(sums_address, np.float64), size * size * size
        for part in range(first_part, last_part):
            table = advance(pointer(tables, real), part // parts * 4 * node_count)
            if for_lut:
                for i in range(4 * node_count):
                    sums[i] = 0
            start, stop = lut_pixels * part // parts, lut_pixels * (part + 1) // parts
            while start < stop:
                item, y, x, count = next_run(start, stop, height, width)
                start += count
                pixels = pixels_at(source, layout, real, item, y, x)
                locate(pixels, count, 3, 1, size, real, nodes, fractions)
                given, step, channel_step = pixels_at(upstream, upstream_layout, real, item, y, x)
                for i in range(count):
                    for channel in range(3):
                        gradients[3 * i + channel] = given[i * step + channel * channel_step]
                gradients[3 * count] = 0
                if for_lut:
                    for i in range(count):
                        _spread(sums, size, real, nodes, fractions, i, load(advance(gradients, 3 * i), 4, np.float64))
                if for_image:
                    for i in range(count):
                        gradient = load(advance(gradients, 3 * i), 4, real)
                        red, green, blue = _slopes(table, size, real, nodes, fractions, i)
                        fractions[i] = dot(gradient, red)
                        fractions[RUN + i] = dot(gradient, green)
                        fractions[2 * RUN + i] = dot(gradient, blue)
                    out, step, channel_step = pixels_at(image_gradient, layout, real, item, y, x)
                    for channel in range(3):
                        for i in range(count):
                            value, slope = pixels[0][i * pixels[1] + channel * pixels[2]], fractions[channel * RUN + i]
                            out[i * step + channel * channel_step] = (
                                slope * real(size - 1) if unit(value) == value else real(0)
                            )
            if for_lut:
                result = advance(pointer(lut_gradients, real), part * 3 * node_count)
                for node in range(node_count):
                    for channel in range(3):
                        result[3 * node + channel] = sums[4 * node + channel]
        return 0

    return backward
