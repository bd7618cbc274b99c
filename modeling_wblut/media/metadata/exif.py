"""The few EXIF fields that bear on colour and display. A block that cannot be read counts as saying nothing."""

import re
import struct
from contextlib import suppress

import numpy as np

from .ifd import Entry, Structure

PREFIX = b"Exif\0\0"
ORIENTATION, EXIF_IFD, GPS_IFD, INTEROP_IFD, MAKER_NOTE = 0x0112, 0x8769, 0x8825, 0xA005, 0x927C
_COLOR_SPACE, _WIDTH, _HEIGHT, _INTEROP_INDEX = 0xA001, 0xA002, 0xA003, 0x0001
_BITS, _COMPRESSION, _PHOTOMETRIC = 0x0102, 0x0103, 0x0106
_JPEG_TAGS, _STRIP_TAGS = (0x0201, 0x0202), (0x0111, 0x0117)  # Offsets and lengths.
UNREADABLE = (LookupError, struct.error)


def find(exif: bytes | None, *path: int) -> Entry | None:
    """The entry at the end of a path of tags, such as (EXIF_IFD, MAKER_NOTE)."""
    with suppress(*UNREADABLE):
        structure, entry = Structure(exif or b""), None
        for tag in path:
            directory = structure.follow(entry.value.start if entry else structure.root)
            entry = (directory.entries if directory else {})[tag]
        return entry
    return None


def _integer(exif: bytes | None, *path: int) -> int | None:
    with suppress(*UNREADABLE):
        if exif and (entry := find(exif, *path)):
            return Structure(exif).integers(entry)[0]
    return None


def orientation(exif: bytes | None) -> int:
    """The orientation, 1 to 8."""
    value = _integer(exif, ORIENTATION)
    return value if value and value <= 8 else 1


def is_adobe_rgb(exif: bytes | None) -> bool:
    """Whether a camera marked the picture as Adobe RGB: DCF's option file "R03", or the unofficial colour space 2."""
    index, space = find(exif, EXIF_IFD, INTEROP_IFD, _INTEROP_INDEX), _integer(exif, EXIF_IFD, _COLOR_SPACE)
    return space == 2 or bool(exif and index and space != 1 and exif[index.value].startswith(b"R03"))


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A view of stored pixels as they are displayed."""
    pixels = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    return upright(shown, {6: 8, 8: 6}.get(orientation, orientation))


def marked_upright(exif: bytes, width: int, height: int) -> bytes:
    """The block for a picture whose pixels have been turned upright, and now have this size."""
    for path, value in (((ORIENTATION,), 1), ((EXIF_IFD, _WIDTH), width), ((EXIF_IFD, _HEIGHT), height)):
        with suppress(*UNREADABLE):
            if entry := find(exif, *path):
                structure = Structure(exif)
                structure.put(entry.value.start, structure.pack(entry.type, [value]))
                exif = structure.output.getvalue()
    return exif


def xmp_marked_upright(xmp: bytes) -> bytes:
    """The same for XMP's copy of the orientation."""
    return re.sub(rb"(tiff:Orientation(?:>|=[\"']))[2-8]", rb"\g<1>1", xmp)


def _thumbnail_tags(exif: bytes, *tags: int) -> list[tuple[int, ...]]:
    """The values of these tags in the thumbnail's directory, or nothing unless it has them all."""
    with suppress(*UNREADABLE):
        structure = Structure(exif)
        if (main := structure.follow(structure.root)) and (second := structure.follow(main.link)):
            return [structure.integers(second.entries[tag]) for tag in tags]
    return []


def thumbnail_spans(exif: bytes) -> list[slice]:
    """Where the thumbnail lies, as a JPEG or in strips."""
    places = _thumbnail_tags(exif, *_JPEG_TAGS) or _thumbnail_tags(exif, *_STRIP_TAGS)
    return [slice(start, start + size) for start, size in zip(*places, strict=False)]


def has_rgb_thumbnail(exif: bytes) -> bool:
    """Whether the thumbnail is uncompressed RGB, as some scanners and early cameras write it."""
    return _thumbnail_tags(exif, _BITS, _COMPRESSION, _PHOTOMETRIC) == [(8, 8, 8), (1,), (2,)]


def without_thumbnail(exif: bytes) -> bytes:
    """The block, at the same length, with its thumbnail blanked and unlinked."""
    if not (spans := thumbnail_spans(exif)):
        return exif
    structure = Structure(exif)
    if main := structure.follow(structure.root):
        structure.point(main.link, 0)
    for span in spans:
        structure.put(span.start, bytes(len(exif[span])))
    return structure.output.getvalue()


def thumbnail(exif: bytes) -> bytes:
    """The thumbnail's bytes, or nothing."""
    return b"".join(exif[span] for span in thumbnail_spans(exif))
