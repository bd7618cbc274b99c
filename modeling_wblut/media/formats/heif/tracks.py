"""The tracks of an animated AVIF (ISO/IEC 14496-12, section 8)."""

import struct
from collections.abc import Iterator

from modeling_wblut.media.boxes import Box, split_boxes
from modeling_wblut.media.codec import Holding
from modeling_wblut.media.formats.jpeg.holdings import label

_MAX_FRAMES = 1 << 20  # More than libavif reads.
_KINDS = {b"soun": "the sound track", b"pict": "frames", b"vide": "frames", b"auxv": "the transparency or depth track"}


def of(boxes: list[Box]) -> list[bytes]:
    movies = (box.body for box in boxes if box.name == b"moov")
    return [box.body for movie in movies for box in split_boxes(movie)[0] if box.name == b"trak"]


def _find(body: bytes, *path: bytes) -> bytes:
    for name in path:
        body = next((box.body for box in split_boxes(body)[0] if box.name == name), b"")
    return body


def _kind(track: bytes) -> bytes:
    return _find(track, b"mdia", b"hdlr")[8:12]


def _samples(track: bytes) -> int:
    return int.from_bytes(_find(track, b"mdia", b"minf", b"stbl", b"stsz")[8:12])


def claims(track: bytes) -> list[int]:
    """The pixels of each of a track's frames."""
    width, height = struct.unpack(">H2xH2x", _find(track, b"tkhd")[-8:])
    return [width * height] * min(_samples(track), _MAX_FRAMES)


def holdings(track: bytes) -> Iterator[Holding]:
    name = _KINDS.get(_kind(track), f"the {label(_kind(track))} track")
    yield name, _samples(track)
    if name == "frames":
        yield "the number of times that it plays", _plays(track)


def playing_as(original: list[Box], data: bytes) -> bytes:
    """libavif's file `data`, which loops for ever, set to play as often as the original."""
    count = next((_plays(track) for track in of(original) if _KINDS.get(_kind(track)) == "frames"), None)
    if count is None:
        return data
    for track in of(split_boxes(data)[0]):
        edits = _find(track, b"edts", b"elst")
        for header, at in ((_find(track, b"tkhd"), 28), (_find(data, b"moov", b"mvhd"), 24)):
            if edits[:1] == header[:1] == b"\1":  # the version with 64-bit durations
                duration = min(count * int.from_bytes(edits[8:16]), 1 << 62).to_bytes(8)
                data = data.replace(header, header[:at] + duration + header[at + 8 :], 1)
    return data


def _plays(track: bytes) -> int | None:
    """None is for ever, which players also take a track without an edit list to mean."""
    edits, header = _find(track, b"edts", b"elst"), _find(track, b"tkhd")
    if not edits:
        return None
    if not edits[3] & 1:
        return 1
    duration, once = header[28:36] if header[0] else header[20:24], edits[8:16] if edits[0] else edits[8:12]
    if not duration.strip(b"\xff") or duration == b"\x7f" + b"\xff" * 7 or not any(duration) or not any(once):
        return None
    return -(-int.from_bytes(duration) // int.from_bytes(once))
