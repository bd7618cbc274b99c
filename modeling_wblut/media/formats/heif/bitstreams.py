"""What an AV1 or HEVC picture says of itself, for where its container is silent or wrong."""

from functools import lru_cache
from typing import NamedTuple

from .container import Item

_AV1_SEQUENCE_HEADER, _HEVC_SPS = 1, 33


class Header(NamedTuple):
    """The size that a decoder gives, and H.273's primaries, transfer and matrix if they are stated."""

    size: tuple[int, int]
    color: tuple[int, int, int] | None


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def __call__(self, count: int = 1) -> int:
        if count > self._left:
            raise EOFError("a picture's header ends early")
        self._left -= count
        return self._value >> self._left & (1 << count) - 1

    def golomb(self, count: int = 1) -> int:
        """The last of `count` Exp-Golomb codes."""
        value = 0
        for _ in range(count):
            zeros = 0
            while not self():
                zeros += 1
            value = (1 << zeros) - 1 + self(zeros)
        return value


def av1_header(item: Item) -> Header:
    """AV1 specification, sections 5.3 and 5.5."""
    data, position = item.data, 0
    while True:
        kind, has_extension, has_size = data[position] >> 3 & 15, data[position] >> 2 & 1, data[position] & 2
        position, size, shift, more = position + 1 + has_extension, 0, 0, has_size
        while more:
            size, more = size | (data[position] & 127) << shift, data[position] & 128
            position, shift = position + 1, shift + 7
        if kind == _AV1_SEQUENCE_HEADER:
            return _av1_sequence_header(_Bits(data[position : position + 512]))
        position += size if has_size else len(data)


def _av1_sequence_header(read: _Bits) -> Header:
    profile, _, is_reduced = read(3), read(), read()
    if is_reduced:
        read(5)
    else:
        _skip_operating_points(read)
    width_bits, height_bits = read(4) + 1, read(4) + 1
    size = read(width_bits) + 1, read(height_bits) + 1
    if not is_reduced and read():  # frame numbers
        read(7)
    read(3)
    if not is_reduced:
        read(4)
        has_order_hint = read()
        read(2 * has_order_hint)
        if (read() or read()) and not read():  # screen content tools, and their motion vectors
            read()
        read(3 * has_order_hint)
    read(3)
    if read() and profile == 2:  # the bit depth
        read()
    read(profile != 1)
    return Header(size, (read(8), read(8), read(8)) if read() else None)


def _skip_operating_points(read: _Bits) -> None:
    delay_bits = 0
    if read():  # timing
        read(64)
        read.golomb(read())
        if read():  # a decoder model
            delay_bits = read(5) + 1
            read(42)
    has_display_delay = read()
    for _ in range(read(5) + 1):
        read(12)
        read(read(5) > 7)
        if delay_bits and read():
            read(2 * delay_bits + 1)
        if has_display_delay and read():
            read(4)


def hevc_header(item: Item) -> Header:
    """The sequence parameter set in the item's configuration (ISO/IEC 14496-15, 8.3.3.1; ITU-T H.265, 7.3.2.2)."""
    data, position = item.find(b"hvcC") or b"", 23
    for _ in range(data[22]):
        kind, count = data[position] & 63, int.from_bytes(data[position + 1 : position + 3])
        position += 3
        for _ in range(count):
            start, position = position + 2, position + 2 + int.from_bytes(data[position : position + 2])
            if kind == _HEVC_SPS:
                return _hevc_parameters(data[start + 2 : position])
    return Header(item.size, None)


@lru_cache(8)  # all tiles of a picture have the same
def _hevc_parameters(data: bytes) -> Header:
    read = _Bits(data.replace(b"\0\0\3", b"\0\0"))
    _, layers, _, _ = read(4), read(3), read(), read(96)
    stated = [(read(), read()) for _ in range(layers)]
    read(2 * (-layers % 8) + sum(88 * profile + 8 * level for profile, level in stated))
    chroma = read.golomb(2)
    read(chroma == 3)
    width, height = read.golomb(), read.golomb()
    if read():  # a conformance window, in chroma samples
        width -= (read.golomb() + read.golomb()) * (2 if chroma in (1, 2) else 1)
        height -= (read.golomb() + read.golomb()) * (2 if chroma == 1 else 1)
    order_bits = read.golomb(3) + 4
    read.golomb(3 * (layers + 1 if read() else 1) + 6)
    if read() and read():
        _skip_scaling_lists(read)
    read(2)
    if read():  # PCM
        read(8), read.golomb(2), read()
    _skip_reference_sets(read)
    if read():  # long-term references
        read(read.golomb() * (order_bits + 1))
    read(2)
    return Header((width, height), _hevc_color(read) if read() else None)


def _skip_scaling_lists(read: _Bits) -> None:
    for matrices, values in ((6, 16), (6, 64), (6, 65), (2, 65)):
        for _ in range(matrices):
            read.golomb(values if read() else 1)


def _skip_reference_sets(read: _Bits) -> None:
    pictures = 0
    for index in range(read.golomb()):
        if index and read():  # predicted from the set before
            read(), read.golomb()
            pictures = sum(read() or read() for _ in range(pictures + 1))
        else:
            pictures = read.golomb() + read.golomb()
            for _ in range(pictures):
                read.golomb(), read()


def _hevc_color(read: _Bits) -> tuple[int, int, int] | None:
    """H.265, E.2.1."""
    if read() and read(8) == 255:  # an aspect ratio of its own
        read(32)
    read(read())  # overscan
    if not read():
        return None
    read(4)
    return (read(8), read(8), read(8)) if read() else None
