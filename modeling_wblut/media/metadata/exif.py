"""The few EXIF fields that bear on colour and display. A block that cannot be read counts as saying nothing."""

import re
import struct
from contextlib import suppress

import numpy as np

from .ifd import Entry, Structure

PREFIX = b"Exif\0\0"
ORIENTATION, EXIF_IFD, GPS_IFD, INTEROP_IFD, MAKER_NOTE = 0x0112, 0x8769, 0x8825, 0xA005, 0x927C
_COLOR_SPACE, _WIDTH, _HEIGHT, _INTEROP_INDEX = 0xA001, 0xA002, 0xA003, 0x0001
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


def without_thumbnail(exif: bytes) -> bytes:
    """The block, at the same length, with its thumbnail blanked and unlinked."""
    with suppress(*UNREADABLE):
        structure = Structure(exif)
        if (main := structure.follow(structure.root)) and (thumbnail := structure.follow(main.link)):
            for tags in ((0x0201, 0x0202), (0x0111, 0x0117)):  # The offsets and lengths of a JPEG, and of strips.
                if set(tags) <= set(thumbnail.entries):
                    structure.point(main.link, 0)
                    for start, size in zip(*(structure.integers(thumbnail.entries[t]) for t in tags), strict=False):
                        structure.put(start, bytes(len(exif[start : start + size])))
            return structure.output.getvalue()
    return exif


def thumbnail(exif: bytes) -> bytes:
    """The JPEG thumbnail, or nothing."""
    with suppress(*UNREADABLE):
        structure = Structure(exif)
        if (main := structure.follow(structure.root)) and (second := structure.follow(main.link)):
            start, size = (structure.integers(second.entries[tag])[0] for tag in (0x0201, 0x0202))
            return exif[start : start + size]
    return b""
