"""Previews embedded in metadata. Each is corrected or blanked within its own bytes, so that no offset moves."""

import re
from collections.abc import Iterator

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.codec import is_neutral
from modeling_wblut.media.metadata import exif
from modeling_wblut.media.recolor import Recolor
from modeling_wblut.media.spaces import ColorSpace

from . import libjpeg
from .segments import APP0, APP14, SOI, ParsedJpeg, parse, with_metadata

_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xdd\xe0-\xef\xfe]")
_XMP_THUMBNAILS = re.compile(rb"<(xmp|xap):Thumbnails\b[^>]*(?<!/)>.*?</\1:Thumbnails>", re.DOTALL)
_MAP_SIGNS = (b"hdrgm:", b"urn:iso:std:iso:ts:21496", b"AuxiliaryImageType", b"HDRGainMap", b"depthData")


def is_map(jpeg: ParsedJpeg) -> bool:
    """Whether a secondary JPEG holds data, such as gains or depths, rather than colours."""
    labelled = any(sign in segment.payload for segment in jpeg.metadata for sign in _MAP_SIGNS)
    return labelled or len(jpeg.frame.components) != 3


def refresh_jpegs(block: bytes, recolor: Recolor, space: ColorSpace, max_pixels: int = 1 << 24) -> bytes:
    """Correct every JPEG of up to `max_pixels` within `block`, whichever vendor's structure holds it."""
    pieces, position, searched = [], 0, 0
    while match := _JPEG_START.search(block, searched):
        searched = match.end()
        try:
            jpeg = parse(block, match.start())
            if jpeg.complete:
                searched = jpeg.end
                if jpeg.frame.width * jpeg.frame.height <= max_pixels and not is_map(jpeg):
                    pieces += [block[position : jpeg.start], _refreshed(jpeg, recolor, space)]
                    position = jpeg.end
        except (WBLUTError, ValueError, RuntimeError, *exif.UNREADABLE):
            continue  # These bytes only looked like a JPEG, or no viewer could show it either.
    return b"".join([*pieces, block[position:]])


def _refreshed(jpeg: ParsedJpeg, recolor: Recolor, space: ColorSpace) -> bytes:
    pixels, room = libjpeg.decode(jpeg), jpeg.end - jpeg.start
    if is_neutral(pixels):
        return jpeg.data[jpeg.start : jpeg.end]
    recolor(pixels, space)

    def attempts() -> Iterator[bytes]:
        yield b"".join(with_metadata(libjpeg.encode_like(pixels, jpeg), jpeg.metadata))
        # These two markers could say that the components are RGB.
        kept = [segment for segment in jpeg.metadata if segment.marker not in (APP0, APP14)]
        for quality in (95, 90, 85, 80, 70, 60, 45, 30, 15, 1):
            yield b"".join(with_metadata(libjpeg.encode(pixels, quality=quality, optimize=True), kept))

    return next((_padded(stream, room) for stream in attempts() if len(stream) <= room), bytes(room))


def _padded(stream: bytes, size: int) -> bytes:
    """Fill bytes may precede any marker (T.81, B.1.1.2)."""
    return stream[:-2] + b"\xff" * (size - len(stream)) + stream[-2:]


def refresh_exif(block: bytes, recolor: Recolor, space: ColorSpace) -> bytes:
    """Correct the thumbnail and any maker note's previews. A thumbnail that cannot be corrected is removed."""
    if block.startswith(exif.PREFIX):
        return exif.PREFIX + refresh_exif(block.removeprefix(exif.PREFIX), recolor, space)
    refreshed = refresh_jpegs(block, recolor, space)
    thumbnail = exif.thumbnail(refreshed)
    return (
        refreshed
        if thumbnail.startswith(SOI) and thumbnail != exif.thumbnail(block)
        else exif.without_thumbnail(refreshed)
    )


def refresh_xmp(block: bytes) -> bytes:
    """Replace XMP's thumbnails with white space."""
    return _XMP_THUMBNAILS.sub(lambda match: b" " * len(match[0]), block)
