"""Check that a video file is whole. FFmpeg would skip a damaged stretch, or stop early, without a word.

Each container is a chain of elements that state their length, so a cut or an overwritten stretch breaks the chain.
"""

import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from modeling_wblut.media.boxes import walk_boxes

from . import asf

# RFC 9559, section 5.1. The walk enters the segment, its list of tracks, a track, a cluster and a block group.
_SEGMENT, _TRACK_NUMBER, _BLOCKS = 0x18538067, 0xD7, (0xA3, 0xA1)
_ENTERED = (_SEGMENT, 0x1654AE6B, 0xAE, 0x1F43B675, 0xA0)
# All else that may lie among the clusters, in one, or in a block group.
_AMONG_BLOCKS = {0x114D9B74, 0x1549A966, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367, 0xEC, 0xBF}
_AMONG_BLOCKS |= {0xE7, 0xA7, 0xAB, 0xAF, 0x5854, 0xA2, 0x9B, 0xFA, 0xFB, 0xFD, 0xA4, 0x8E, 0xC8, 0x75A1, 0x75A2}
_MXF_KEY = b"\x06\x0e\x2b\x34"
_MXF_PARTITION = bytes.fromhex("060e2b34020501010d01020101")
_HEAD_BYTES = 1 << 16


def end_of_video(path: Path, demuxer: str) -> int | None:
    """Where the chain ends, which is before the file's end if a camera has appended data. None if it is broken."""
    with path.open("rb") as file:
        return _WALKS[demuxer.partition(",")[0]](file, path.stat().st_size)


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    """Zeros stand for what lies past the end."""
    file.seek(position)
    return file.read(count).ljust(count, b"\0")


def _quicktime(file: BinaryIO, length: int) -> int | None:
    """A plain file's index shows a cut. A fragmented one has an index for each fragment, so its boxes must."""
    boxes = list(walk_boxes(file))
    last_name, _, last_end = boxes[-1]
    if not any(name == b"moof" for name, _, _ in boxes):
        return last_end
    for name, start, end in boxes:
        if name == b"sidx":  # ISO/IEC 14496-12, 8.16.3: the sizes of the fragments that follow
            body = _read(file, start, end - start)
            sizes = np.frombuffer(body[32 if body[0] else 24 :], ">u4")[::3] & 0x7FFFFFFF
            if end + int(sizes.sum()) > length:
                return None
    is_closed = last_name == b"mfra"  # what follows the closing index is no part of the movie
    return last_end if is_closed or (last_end == length and last_name != b"moof") else None


def _matroska(file: BinaryIO, end: int) -> int | None:
    """RFC 8794: an element starts with an id and a size, each as long as its first byte's leading zeros say."""
    position, tracks, has_blocks = 0, set(), False
    while position < end:
        head = _read(file, position, 20)
        id_bytes = 9 - head[0].bit_length()
        size, size_bytes = _ebml_number(head[id_bytes:])
        if id_bytes > 4 or size_bytes > 8:
            return None
        name, body = int.from_bytes(head[:id_bytes]), head[id_bytes + size_bytes :]
        is_open = size == (1 << 7 * size_bytes) - 1  # the size that a live recording states
        position += id_bytes + size_bytes
        if not is_open and position + size > end:
            return None
        if name == _SEGMENT and not is_open:
            end = position + size
        elif name == _TRACK_NUMBER and not has_blocks:
            tracks.add(int.from_bytes(body[:size]))
        elif name in _BLOCKS:
            has_blocks = True
            if _ebml_number(body)[0] not in tracks:
                return None
        elif has_blocks and name not in _AMONG_BLOCKS and name not in _ENTERED:
            return None
        position += 0 if name in _ENTERED else size
    return end if position == end else None


def _ebml_number(data: bytes) -> tuple[int, int]:
    """The number that `data` starts with, and its length."""
    count = 9 - data[0].bit_length()
    return int.from_bytes(data[:count]) & (1 << 7 * count) - 1, count


def _avi(file: BinaryIO, length: int) -> int | None:
    position = end = 0
    movie = range(0)  # where the frames lie
    while True:
        name, size, kind = struct.unpack("<4sI4s", _read(file, position, 12))
        if position + 8 > end:  # a large file is a row of RIFF chunks
            if name != b"RIFF":
                return end
            end = length if size in (0, 2**32 - 1) else position + 8 + size  # one written to a pipe states none
        elif name == b"LIST":
            movie = range(position + 12, position + 8 + size) if kind == b"movi" else movie
        elif position + 8 + size > end or (position in movie and not name.replace(b"_", b"").isalnum()):
            return None
        if end > length:
            return None
        position += 12 if name in (b"RIFF", b"LIST") else 8 + size + size % 2


def _flv(file: BinaryIO, length: int) -> int | None:
    """Adobe's FLV specification 10.1, annex E: sound, video and script tags, each followed by its own size."""
    head = _read(file, 0, _HEAD_BYTES)
    if (stated := re.search(rb"\0\x08filesize\0(.{8})", head, re.S)) and struct.unpack(">d", stated[1])[0] > length:
        return None
    position = int.from_bytes(head[5:9]) + 4
    while position + 4 <= length:
        tag = _read(file, position, 4)
        if tag[0] not in (8, 9, 18):
            return None
        position += 11 + int.from_bytes(tag[1:]) + 4
    return length if position in (length, length + 4) else None  # some writers leave out the last size


def _transport_stream(file: BinaryIO, length: int) -> int | None:
    """ISO/IEC 13818-1, 2.4.3: packets of one size, each with a sync byte. A capture may begin within one."""
    head = _read(file, 0, min(length, 16 * 204))
    for size, prefix in (188, 0), (192, 4), (204, 0):
        for start in range(size):
            if set(head[start::size]) == {0x47}:
                file.seek(start)
                while block := file.read(size * 4096):
                    if block[::size].strip(b"\x47"):
                        return None
                return None if (length - start + prefix) % size else length
    return None


def _program_stream(file: BinaryIO, length: int) -> int | None:
    """ISO/IEC 13818-1, 2.5.3: packs and packets, each behind a start code. Zeros may pad them, as on a Video CD."""
    position = _read(file, 0, _HEAD_BYTES).find(b"\0\0\1\xba")
    if position < 0 or _read(file, 0, 4) == b"RIFF":  # bare packets, or a Video CD's raw sectors
        return length
    while position < length:
        head = _read(file, position, 16)
        if head[:3] == b"\0\0\0":
            position += 1
        elif head[:3] != b"\0\0\1" or head[3] < 0xB9:
            return None
        elif head[3] == 0xBA:
            position += 14 + (head[13] & 7) if head[4] >> 6 == 1 else 12
        else:
            position += 4 if head[3] == 0xB9 else 6 + int.from_bytes(head[4:6])
    return length if position == length else None


def _mxf(file: BinaryIO, length: int) -> int | None:
    """SMPTE 377-1: keys of 16 bytes, each with a length. A finished file's last partition is its footer."""
    position = _read(file, 0, _HEAD_BYTES).find(_MXF_PARTITION)
    is_closed, has_footer = _read(file, max(position, 0) + 14, 1) in b"\2\4", False
    while 0 <= position < length:
        head = _read(file, position, 25)
        if not head.startswith(_MXF_KEY):
            return position if has_footer else None
        has_footer |= head.startswith(_MXF_PARTITION + b"\4")
        count = head[16] & 0x7F if head[16] & 0x80 else 0
        position += 17 + count + (int.from_bytes(head[17 : 17 + count]) if count else head[16])
    return length if position == length and (has_footer or not is_closed) else None


_WALKS: dict[str, Callable[[BinaryIO, int], int | None]] = {
    "mov": _quicktime,
    "matroska": _matroska,
    "avi": _avi,
    "flv": _flv,
    "asf": asf.end_of_video,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "mxf": _mxf,
}
# Not playlists and the like, which would have FFmpeg read other files or the network.
DEMUXERS = ",".join(_WALKS)
