"""What FFmpeg does not tell of a WMV file: its date, and whether it is whole. Sections are the ASF specification's."""

import struct
from datetime import UTC, datetime, timedelta
from io import BytesIO
from typing import BinaryIO, NamedTuple

_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MAX_HEADER = 1 << 24
_DATA_HEADER = 50


class _Header(NamedTuple):
    length: int
    file_size: int
    created: int  # in 100 ns since 1601
    flags: int
    packet_size: int


def creation_time(file: BinaryIO) -> str | None:
    """As FFmpeg's tag of that name. Writers that know no date state 1601 or 1970."""
    since_1970 = _read_header(file).created // 10 - 11_644_473_600 * 10**6
    if not 0 < since_1970 < 10**16:
        return None
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(microseconds=since_1970):%Y-%m-%dT%H:%M:%S.%fZ}"


def end_of_video(file: BinaryIO, length: int) -> int | None:
    """The stated size. None if the file is shorter, or has a damaged packet."""
    header = _read_header(file)
    if header.flags & 1 or not header.packet_size:  # a broadcast states no sizes
        return length
    file.seek(header.length)
    (data_size,) = struct.unpack("<16xQ26x", file.read(_DATA_HEADER))
    end = max(header.file_size, header.length + data_size)
    packets = (file.read(header.packet_size) for _ in range((data_size - _DATA_HEADER) // header.packet_size))
    return end if end <= length and all(map(_is_packet, packets)) else None


def _read_header(file: BinaryIO) -> _Header:
    """Sections 3.1 and 3.2."""
    file.seek(16)
    length = int.from_bytes(file.read(8), "little")
    data = file.read(min(length, _MAX_HEADER))
    return _Header(length, *struct.unpack_from("<QQ32xI4xI", data, data.index(_FILE_PROPERTIES) + 40))


def _is_packet(data: bytes) -> bool:
    """Section 5.2: whether each payload names a stream and lies within the packet."""
    packet = BytesIO(data)

    def field(kind: int) -> int:
        """Two bits tell whether a field has 0, 1, 2 or 4 bytes."""
        return int.from_bytes(packet.read((0, 1, 2, 4)[kind & 3]), "little")

    packet.seek(1 + (data[0] & 15) if data[0] & 0x80 else 0)  # past the error correction
    sizes, properties = field(1), field(1)
    field(sizes >> 5), field(sizes >> 1), field(sizes >> 3), packet.read(6)
    payloads = field(1) if sizes & 1 else 1
    for _ in range(payloads & 63):
        if not field(1) & 127:
            return False
        field(properties >> 4), field(properties >> 2)
        packet.seek(field(properties), 1)
        packet.seek(field(payloads >> 6), 1)
    return properties >> 6 == 1 and packet.tell() <= len(data)
