"""Carry over what FFmpeg drops between MOV and MP4 files: the camera's metadata, and tracks that it does not know.

FFmpeg writes the new file with its `moov` box last, the source's track ids and, if tracks are added, the source's time
scale. So boxes can move into it unchanged, and only the offsets of chunks need mending (ISO/IEC 14496-12).
"""

import os
import struct
from collections.abc import Callable, Collection
from io import BytesIO
from typing import BinaryIO

import numpy as np

from modeling_wblut.media.boxes import Box, split_boxes, walk_boxes

_FILE_BOXES = (b"uuid", b"meta", b"udta", b"sefd")  # XMP, Sony's XML, Samsung's trailer
_METADATA = (b"udta", b"meta", b"uuid", b"tapt", b"tref")  # of the movie or a track
_PICTURE_BOXES = (b"amve", b"mdcv", b"clli", b"sv3d", b"st3d", b"clap", b"gama", b"logs")
# What a new file has of its own, or FFmpeg reads as tags: of the file, the movie, a track, its user data and pictures.
_LAYOUT = b"""ftyp moov mdat free skip wide moof mfra sidx ssix styp pdin  mvhd trak iods mvex udta meta
tkhd edts mdia tapt tref load  name chpl loci hnti hinf hdlr titl auth perf gnre dscp albm cprt yrrc
avcC hvcC av1C vpcC esds glbl d263 SMI ACLR ARES ADHR btrt pasp colr fiel chrm clap mdcv clli gama""".split()
_UUIDS = {"d8fec3d6": "C2PA", "be7acfcb": "XMP"}
_SAMPLE_TABLE = (b"mdia", b"minf", b"stbl")
_ENTRY_HEADER = 78  # a visual sample entry's fields, before its boxes
_COPY_BYTES = 1 << 20


class Movie:
    """The header of a source file, which must stay open."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._places = file, list(walk_boxes(file))
        self._boxes = _children(_read(file, next(place for place in self._places if place[0] == b"moov")))
        header = _find(self._boxes, b"mvhd")
        self.timescale: int = struct.unpack_from(">I", header, 20 if header[0] else 12)[0]
        names = [place[0] for place in self._places]
        self.is_faststart = b"mdat" not in names[: names.index(b"moov")]
        self.is_fragmented = any(box.name == b"mvex" for box in self._boxes)  # its tables are elsewhere
        self._tracks = {_track_id(box): box for box in self._boxes if box.name == b"trak"}

    def extra_boxes(self, video: int) -> list[str]:
        """The names of the boxes that are not layout, down to those that describe the track `video`."""
        boxes = [self._start_of(place) for place in self._places]
        boxes += self._boxes + _children(self._tracks[video].body)
        boxes += [child for box in boxes if box.name == b"udta" for child in _all_children(box.body)]
        boxes += _picture_boxes(self._tracks[video])
        return [_name_of(box) for box in boxes if box.name.strip() not in _LAYOUT and box.name[0] != 0xA9]

    def graft(self, file: BinaryIO, video: int, tracks: Collection[int]) -> None:
        """Add the metadata, and these tracks, to a finished file whose track `video` was encoded anew."""
        *_, place = walk_boxes(file)
        boxes = _children(_read(file, place))
        file.truncate(file.seek(place[1] - 8))
        boxes = [self._annotated(box, video) if box.name == b"trak" else box for box in boxes]
        boxes = [box for box in boxes if box.name not in _METADATA]
        boxes += [self._with_samples(self._tracks[track], file) for track in tracks]
        order = list(self._tracks)
        boxes.sort(key=lambda box: order.index(track) if (track := _track_id(box)) in order else -1)
        boxes += [box for box in self._boxes if box.name in _METADATA]
        next_id = struct.pack(">I", max(filter(None, map(_track_id, boxes))) + 1)
        old = _find(self._boxes, b"mvhd")
        header = _edited(Box(b"moov", _joined(boxes)), (b"mvhd",), lambda body: _dated(body, old)[:-4] + next_id)
        if self.is_faststart:
            _insert_first(header, file)
        else:
            file.write(bytes(header))
        for place in self._places:
            # Content Credentials sign the old frames, and would now brand the file as tampered with.
            if place[0] in _FILE_BOXES and _name_of(self._start_of(place)) != "C2PA":
                file.write(struct.pack(">I4s", 8 + place[2] - place[1], place[0]))
                self._copy(place[1], place[2] - place[1], file)

    def _start_of(self, place: tuple[bytes, int, int]) -> Box:
        """A box of the file, with enough of its body to name it."""
        return Box(place[0], _read(self._file, (*place[:2], min(place[2], place[1] + 4))))

    def _annotated(self, track: Box, video: int) -> Box:
        if (source := self._tracks.get(_track_id(track))) is None:
            return track
        boxes = [box for box in _children(track.body) if box.name not in _METADATA]
        track = Box(b"trak", _joined(boxes + [box for box in _children(source.body) if box.name in _METADATA]))
        media = _descend(source, (b"mdia", b"mdhd"))
        track = _edited(track, (b"mdia", b"mdhd"), lambda body: _dated(body, media)[:-4] + media[-4:])  # the language
        track = _edited(track, (b"tkhd",), lambda body: _dated(body, _descend(source, (b"tkhd",))))
        if _track_id(track) != video:
            return track
        wanted = [box for box in _picture_boxes(source) if box.name in _PICTURE_BOXES]
        kept = [box for box in _picture_boxes(track) if box.name not in {one.name for one in wanted}]

        def describe(body: bytes) -> bytes:
            entry = _children(body[8:])[0]
            return body[:8] + bytes(Box(entry.name, entry.body[:_ENTRY_HEADER] + _joined(kept + wanted)))

        return _edited(track, (*_SAMPLE_TABLE, b"stsd"), describe)

    def _with_samples(self, track: Box, file: BinaryIO) -> Box:
        """Append a track's chunks to the file, and give the track that points at them."""
        table = _children(_descend(track, _SAMPLE_TABLE))
        offsets, sizes = _chunks(table)
        file.write(struct.pack(">I4sQ", 1, b"mdat", 16 + int(sizes.sum())))
        starts = file.tell() + np.cumsum(sizes) - sizes
        for offset, size in zip(offsets.tolist(), sizes.tolist(), strict=True):
            self._copy(offset, size, file)
        return _edited(track, _SAMPLE_TABLE, lambda _: _joined(_with_offsets(table, starts)))

    def _copy(self, offset: int, size: int, file: BinaryIO) -> None:
        self._file.seek(offset)
        while size:
            if not (data := self._file.read(min(size, _COPY_BYTES))):
                raise ValueError("a track's data is missing")
            size -= file.write(data)


def _name_of(box: Box) -> str:
    if box.name == b"uuid":
        return _UUIDS.get(box.body[:4].hex(), f"uuid {box.body[:4].hex()}")
    return box.name.decode("latin-1").strip("_")


def _dated(header: bytes, source: bytes) -> bytes:
    """A movie's, track's or medium's header with the source's times of creation and change. Version 1 has 64 bits."""
    times, layout = struct.unpack_from(">2Q" if source[0] else ">2I", source, 4), ">2Q" if header[0] else ">2I"
    if not header[0] and max(times) >= 2**32:
        return header
    return header[:4] + struct.pack(layout, *times) + header[4 + struct.calcsize(layout) :]


def _insert_first(header: Box, file: BinaryIO) -> None:
    """Put the `moov` box before the frames, so that the file plays while it downloads. They move up to make room."""
    start, end = next(walk_boxes(file))[2], file.seek(0, os.SEEK_END)
    is_large = end + 2 * len(header.body) >= 2**32

    def moved(distance: int) -> bytes:
        def table(body: bytes) -> bytes:
            boxes = _children(body)
            offsets = _chunk_offsets({box.name: box.body for box in boxes}) + distance
            return _joined(_with_offsets(boxes, offsets, is_large))

        return bytes(_edited(header, (b"trak", *_SAMPLE_TABLE), table))

    data = moved(len(moved(0)))
    for stop in range(end, start, -_COPY_BYTES):
        first = file.seek(max(start, stop - _COPY_BYTES))
        block = file.read(stop - first)
        file.seek(first + len(data))
        file.write(block)
    file.seek(start)
    file.write(data)
    file.seek(0, os.SEEK_END)


def _with_offsets(table: list[Box], offsets: np.ndarray, is_large: bool = True) -> list[Box]:
    body = struct.pack(">4xI", len(offsets)) + offsets.astype(">u8" if is_large else ">u4").tobytes()
    return [box for box in table if box.name not in (b"stco", b"co64")] + [Box(b"co64" if is_large else b"stco", body)]


def _read(file: BinaryIO, place: tuple[bytes, int, int]) -> bytes:
    file.seek(place[1])
    return file.read(place[2] - place[1])


def _children(body: bytes) -> list[Box]:
    return split_boxes(body)[0]


def _all_children(body: bytes) -> list[Box]:
    """Also those of user data, whose names need not be letters."""
    return [Box(name, body[start:end]) for name, start, end in walk_boxes(BytesIO(body))]


def _joined(boxes: list[Box]) -> bytes:
    return b"".join(map(bytes, boxes))


def _find(boxes: list[Box], name: bytes) -> bytes:
    return {box.name: box.body for box in boxes}[name]


def _descend(box: Box, path: tuple[bytes, ...]) -> bytes:
    return _descend(Box(path[0], _find(_children(box.body), path[0])), path[1:]) if path else box.body


def _edited(box: Box, path: tuple[bytes, ...], edit: Callable[[bytes], bytes]) -> Box:
    """The box with a change to the body of its descendant at `path`."""
    if not path:
        return Box(box.name, edit(box.body))
    boxes = [_edited(child, path[1:], edit) if child.name == path[0] else child for child in _children(box.body)]
    return Box(box.name, _joined(boxes))


def _track_id(box: Box) -> int:
    """0 for a box that is no track."""
    if box.name != b"trak":
        return 0
    header = _descend(box, (b"tkhd",))
    return struct.unpack_from(">I", header, 20 if header[0] else 12)[0]


def _picture_boxes(track: Box) -> list[Box]:
    return _children(_children(_descend(track, (*_SAMPLE_TABLE, b"stsd"))[8:])[0].body[_ENTRY_HEADER:])


def _entries(body: bytes, dtype: str, fields: int = 1) -> np.ndarray:
    return np.frombuffer(body, dtype, fields * struct.unpack_from(">4xI", body)[0], 8).astype(np.int64)


def _chunk_offsets(boxes: dict[bytes, bytes]) -> np.ndarray:
    return _entries(boxes[b"co64"], ">u8") if b"co64" in boxes else _entries(boxes[b"stco"], ">u4")


def _chunks(table: list[Box]) -> tuple[np.ndarray, np.ndarray]:
    """The offset and size of each chunk in a sample table."""
    boxes = {box.name: box.body for box in table}
    offsets = _chunk_offsets(boxes)
    runs = _entries(boxes[b"stsc"], ">u4", 3).reshape(-1, 3)
    counts = runs[np.searchsorted(runs[:, 0], np.arange(len(offsets)) + 1, side="right") - 1, 1]
    if common_size := struct.unpack_from(">4xI", boxes[b"stsz"])[0]:
        return offsets, counts * common_size
    ends = np.append(0, np.cumsum(_entries(boxes[b"stsz"][4:], ">u4")))
    return offsets, np.diff(ends[np.append(0, np.cumsum(counts))])
