"""Check that a Matroska or AVI file is whole. FFmpeg would skip a damaged stretch, or stop early, without a word."""

from pathlib import Path
from typing import BinaryIO

_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"


def is_whole(path: Path, demuxer: str) -> bool:
    """Whether each element ends where the next begins, up to the stated end. Other containers pass."""
    walk = {"matroska,webm": _matroska, "avi": _avi}.get(demuxer)
    with path.open("rb") as file:
        return walk is None or walk(file, path.stat().st_size)


def _matroska(file: BinaryIO, end: int) -> bool:
    """RFC 8794: an element starts with an id and a size, each as long as its first byte's leading zeros say."""
    position = 0
    while position < end:
        file.seek(position)
        head = file.read(12).ljust(12, b"\0")
        id_bytes = 9 - head[0].bit_length()
        size_bytes = 9 - head[id_bytes].bit_length()
        if id_bytes > 4 or size_bytes > 8:
            return False
        unknown = (1 << 7 * size_bytes) - 1  # the size that a live recording states
        size = int.from_bytes(head[id_bytes : id_bytes + size_bytes]) & unknown
        position += id_bytes + size_bytes
        if size != unknown and position + size > end:
            return False
        if head.startswith(_SEGMENT):
            end = end if size == unknown else position + size
        elif not head.startswith(_CLUSTER):
            position += size
    return position == end


def _avi(file: BinaryIO, length: int) -> bool:
    position = end = 0
    while True:
        file.seek(position)
        name, size = file.read(4), int.from_bytes(file.read(4), "little")
        if position + 8 > end:  # a large file is a row of RIFF chunks
            if name != b"RIFF":
                return True
            end = length if size in (0, 2**32 - 1) else position + 8 + size  # one written to a pipe states none
        elif name != b"LIST" and position + 8 + size > end:
            return False
        if end > length:
            return False
        position += 12 if name in (b"RIFF", b"LIST") else 8 + size + size % 2
