"""Carry over what FFmpeg drops between AVI files: the recording date, and the camera's own chunks.

They take the place of padding in the new file's header, so no frame moves and its index stays true.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

# What FFmpeg writes anew. A signature (C2PA) cannot hold for other frames.
_LAYOUT = (b"avih", b"strh", b"strf", b"indx", b"vprp", b"odml", b"dmlh", b"movi", b"idx1", b"JUNK", b"JUNQ", b"PAD ")
_NESTED = (b"hdrl", b"strl", b"INFO")
_NOT_GRAFTED = (b"ISFT", b"C2PA")


class Chunk(NamedTuple):
    """A list goes by its own name, such as "hdrl". `path` has the names of the lists around it, and their numbers."""

    path: tuple[tuple[bytes, int], ...]
    name: bytes
    data: bytes  # with its header


def extra_chunks(file: BinaryIO) -> list[Chunk]:
    """The chunks that are not the file's layout."""

    def within(start: int, end: int, path: tuple[tuple[bytes, int], ...]) -> Iterator[Chunk]:
        tracks = 0
        for name, first, last in _walk(file, start, end):
            if name in _NESTED:
                yield from within(first + 12, last, (*path, (name, tracks if name == b"strl" else 0)))
                tracks += name == b"strl"
            elif name not in _LAYOUT:
                file.seek(first)
                yield Chunk(path, name, file.read(last - first).ljust(last - first, b"\0"))

    file.seek(4)
    stated = 8 + int.from_bytes(file.read(4), "little")
    return list(within(12, min(stated, file.seek(0, os.SEEK_END)), ()))


def room_for(chunks: list[Chunk]) -> int:
    """The padding that the new file's header needs."""
    return 1024 + sum(len(chunk.data) for chunk in chunks)


def graft(file: BinaryIO, chunks: list[Chunk]) -> None:
    """Add a source's chunks to a finished file that has `room_for` them, but for those that it has already."""
    present = {(chunk.path, chunk.name) for chunk in extra_chunks(file)}
    wanted = [chunk for chunk in chunks if (chunk.path, chunk.name) not in present and chunk.name not in _NOT_GRAFTED]

    def rebuilt(start: int, end: int, path: tuple[tuple[bytes, int], ...]) -> bytes:
        parts, tracks = [], 0
        for name, first, last in _walk(file, start, end):
            if name in _NESTED:
                inner = rebuilt(first + 12, last, (*path, (name, tracks if name == b"strl" else 0)))
                parts.append(b"LIST" + struct.pack("<I", 4 + len(inner)) + name + inner)
                tracks += name == b"strl"
            elif path or name != b"JUNK":
                file.seek(first)
                parts.append(file.read(last - first))
        return b"".join(parts + [chunk.data for chunk in wanted if chunk.path == path])

    frames = next(first for name, first, _ in _walk(file, 12, file.seek(0, os.SEEK_END)) if name == b"movi")
    header = rebuilt(12, frames, ())
    padding = frames - 12 - len(header) - 8
    file.seek(12)
    file.write(header + struct.pack("<4sI", b"JUNK", padding) + bytes(padding))


def _walk(file: BinaryIO, position: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and where it starts and ends, with its header and its padding byte."""
    while position + 8 <= end:
        file.seek(position)
        name, size, kind = struct.unpack("<4sI4s", file.read(12).ljust(12))
        last = min(position + 8 + size + size % 2, end + end % 2)
        yield kind if name == b"LIST" else name, position, last
        position = last
        if kind == b"movi" and size <= 4:  # written to a pipe: frames follow, up to the end
            return
