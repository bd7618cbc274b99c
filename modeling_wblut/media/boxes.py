"""The boxes of ISO/IEC 14496-12, which HEIC, AVIF, MP4 and MOV files are made of."""

import os
import struct
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO, NamedTuple


class Box(NamedTuple):
    name: bytes
    body: bytes
    start: int = 0  # Of the body, in what it was read from.

    def __bytes__(self) -> bytes:
        return struct.pack(">I4s", 8 + len(self.body), self.name) + self.body


def walk_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Each whole box's name, and where its body starts and ends."""
    position, length = 0, file.seek(0, os.SEEK_END)
    while position + 8 <= length:
        file.seek(position)
        size, name, large = struct.unpack(">I4sQ", file.read(16).ljust(16))
        header, size = (16, large) if size == 1 else (8, size or length - position)
        if not header <= size <= length - position:
            return
        yield name, position + header, position + size
        position += size


def split_boxes(data: bytes) -> tuple[list[Box], bytes]:
    """The whole boxes at the start of `data`, and the remaining bytes."""
    boxes, position = [], 0
    for name, start, end in walk_boxes(BytesIO(data)):
        if not name.replace(b" ", b"").isalnum():
            break
        boxes.append(Box(name, data[start:end], start))
        position = end
    return boxes, data[position:]
