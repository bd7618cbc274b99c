"""Huffman-coded 8×8 blocks (ITU-T T.81 annex F), in Numba: read each DC, or write new ones around the old AC bits.

Streams have no stuffed bytes or markers. Each restart interval starts on a byte, which `offsets` gives (int64).
`slots` names the component of each block in an MCU (uint8). Per block, `values` holds the DC (int32), and `spans`
the bit positions between which its AC codes lie (2 × int64; a reader may pass null).
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .numba_tools import advance, inline, intrinsic, pointer, stack

_NOWHERE = 1 << 62
_WORDS = ir.IntType(64).as_pointer()


def _swapped(builder: Any, word: Any) -> Any:
    return builder.bswap(word) if sys.byteorder == "little" else word


@intrinsic
def big_endian(_: Any, start: Any) -> Any:
    """The eight bytes at a pointer as one word. LLVM does not merge them into one load by itself."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _swapped(builder, builder.load(builder.bitcast(args[0], _WORDS), align=1))

    return types.int64(start), emit


@intrinsic
def store_big_endian(_: Any, start: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(_swapped(builder, args[1]), builder.bitcast(args[0], _WORDS), align=1)

    return types.void(start, types.int64), emit


@inline
def peek(data: Any, position: int) -> int:
    """The 57 or more bits from a bit position on, at the top of a word."""
    return big_endian(advance(data, position >> 3)) << (position & 7)


@inline
def put(out: Any, position: int, word: int, bits: int, count: int) -> tuple[int, int]:
    """Append 1 to 56 bits. `word` ends in the bits before `position`; both come back advanced."""
    word = word << count | bits & ((1 << count) - 1)
    store_big_endian(advance(out, position >> 3), word << (64 - (position & 7) - count))
    return position + count, word


def make_unstuffer() -> Callable[..., int]:
    def unstuff(source: int, size: int, target: int, offsets: int, intervals: int) -> int:
        """Copy up to `intervals` restart intervals without stuffing and markers, and return how many there were."""
        coded, out, starts = pointer(source, np.uint8), pointer(target, np.uint8), pointer(offsets, np.int64)
        taken = written = found = 0
        while taken < size:
            byte = out[written] = coded[taken]
            taken += 1
            if byte != 0xFF:
                written += 1
            elif taken < size and coded[taken] != 0xFF:  # or else it was a fill byte
                taken += 1
                if coded[taken - 1] == 0:
                    written += 1
                elif found + 1 == intervals:
                    break
                else:
                    found += 1
                    starts[found] = written
        starts[found + 1] = written
        return found + 1

    return unstuff


def make_reader(quick_bits: int, leap: int, end_of_block: int, has_ac: bool) -> Callable[..., int]:
    quick = 1 << quick_bits
    table_size = 2 * quick + (1 << 16)

    @inline
    def entry_for(table: Any, first: int, word: int) -> int:
        return table[first + (word >> (64 - quick_bits) & (quick - 1))] or table[2 * quick + (word >> 48 & 0xFFFF)]

    @inline
    def skip(data: Any, position: int, ahead: int, passed: int, table: Any, first: int, stop: int) -> tuple:
        """`ahead` starts with the 26 or more bits at `position`."""
        while passed < stop:
            word = peek(data, position)  # for the next code, while this one is looked up
            entry = entry_for(table, first, ahead)
            if not entry:
                return _NOWHERE, 0, end_of_block
            ahead = word << (entry & 255)
            position += entry & 255
            passed += entry >> 8
        return position, ahead, passed

    def read(
        source: int,
        offsets: int,
        tables: int,
        slots: int,
        per_mcu: int,
        mcus: int,
        interval: int,
        values: int,
        spans: int,
        reached: int,
    ) -> int:
        """Return 1, or 0 at a code that does not exist or past a block's or an interval's end.

        `source` has 512 spare bytes. `reached` gets the byte at which each interval's blocks end (int64).

        Each component has a DC and an AC table (uint16). An entry's low byte is the bits that a code and its value
        take; its high byte is the value's size (DC) or the number of coefficients passed (AC), which is
        `end_of_block` for the code that ends one. A table has three parts:
        by the next `quick_bits` bits; the same for several AC codes at once, of which all but the last pass
        at most `leap` coefficients; and, for longer codes, by the next 16 bits.
        """
        data, starts, components = pointer(source, np.uint8), pointer(offsets, np.int64), pointer(slots, np.uint8)
        dc, span, last = pointer(values, np.int32), pointer(spans, np.int64), stack(4, np.int64)
        for part in range((mcus + interval - 1) // interval):
            position, end = 8 * starts[part], 8 * starts[part + 1]
            ahead = peek(data, position)
            last[0] = last[1] = last[2] = last[3] = 0
            for mcu in range(part * interval, min((part + 1) * interval, mcus)):
                for slot in range(per_mcu):
                    block, component = mcu * per_mcu + slot, components[slot]
                    table = advance(pointer(tables, np.uint16), 2 * table_size * component)
                    word = peek(data, position)
                    entry = entry_for(table, 0, ahead)
                    length, size = entry & 255, entry >> 8
                    bits = word >> (64 - length) & ((1 << size) - 1)
                    last[component] += bits if 2 * bits >= 1 << size else bits + 1 - (1 << size)
                    position += length
                    dc[block], first_ac, ahead = last[component], position, word << length
                    if has_ac:
                        table = advance(table, table_size)
                        position, ahead, passed = skip(data, position, ahead, 1, table, quick, 64 - leap)
                        position, ahead, passed = skip(data, position, ahead, passed, table, 0, 64)
                        if 64 < passed < end_of_block:
                            return 0
                    if spans:
                        span[2 * block], span[2 * block + 1] = first_ac, position
                    if not entry or position > end:
                        return 0
            pointer(reached, np.int64)[part] = (position + 7) >> 3
        return 1

    return read


def make_writer() -> Callable[..., int]:
    def write(
        source: int,
        offsets: int,
        codes: int,
        slots: int,
        per_mcu: int,
        mcus: int,
        interval: int,
        values: int,
        spans: int,
        target: int,
    ) -> int:
        """Fill `target` and `offsets`. DC values lie in -1024..1023.

        For each component and each of the 12 sizes of a DC difference, `codes` holds a code and its length (int64).
        """
        data, starts, components = pointer(source, np.uint8), pointer(offsets, np.int64), pointer(slots, np.uint8)
        dc, span, last = pointer(values, np.int32), pointer(spans, np.int64), stack(4, np.int64)
        out, position, word = pointer(target, np.uint8), 0, 0
        for part in range((mcus + interval - 1) // interval):
            last[0] = last[1] = last[2] = last[3] = 0
            for mcu in range(part * interval, min((part + 1) * interval, mcus)):
                for slot in range(per_mcu):
                    block, component = mcu * per_mcu + slot, components[slot]
                    change, size = dc[block] - last[component], 0
                    last[component] = dc[block]
                    while abs(change) >> size:
                        size += 1
                    code = advance(pointer(codes, np.int64), 2 * (12 * component + size))
                    bits = (change if change > 0 else change - 1) & ((1 << size) - 1)
                    position, word = put(out, position, word, code[0] << size | bits, code[1] + size)
                    start, end = span[2 * block], span[2 * block + 1]
                    while start < end:
                        count = min(end - start, 56)
                        position, word = put(out, position, word, peek(data, start) >> (64 - count), count)
                        start += count
            if position & 7:
                position, word = put(out, position, word, -1, -position & 7)
            starts[part + 1] = position >> 3
        return 1

    return write
