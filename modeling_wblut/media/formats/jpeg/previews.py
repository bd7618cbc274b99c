"""Previews embedded in metadata. Each is corrected or blanked within its own bytes, so that no offset moves."""

import base64
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress

import numpy as np

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.codec import is_neutral
from modeling_wblut.media.metadata import exif
from modeling_wblut.media.recolor import Recolor
from modeling_wblut.spaces import ColorSpace

from . import libjpeg
from .segments import APP0, APP14, SOI, ParsedJpeg, parse, with_metadata

_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xdd\xe0-\xef\xfe]")
_XMP_IMAGE = re.compile(rb"""(?<=GImg:image)(>|=["'])([^<"']+)""")
_XMP_LINE_BREAK = re.compile(rb"(&#\w+;|\s)")
_UNREADABLE = (WBLUTError, ValueError, RuntimeError, *exif.UNREADABLE)
_MAP_SIGNS = (b"hdrgm:", b"urn:iso:std:iso:ts:21496", b"AuxiliaryImageType", b"HDRGainMap", b"depthData")


def is_map(jpeg: ParsedJpeg) -> bool:
    """Whether a secondary JPEG holds data, such as gains or depths, rather than colours."""
    labelled = any(sign in segment.payload for segment in jpeg.metadata for sign in _MAP_SIGNS)
    return labelled or len(jpeg.frame.components) != 3


def _jpegs_in(block: bytes) -> Iterator[ParsedJpeg]:
    searched = 0
    while match := _JPEG_START.search(block, searched):
        searched = match.end()
        with suppress(*_UNREADABLE):  # These bytes only looked like a JPEG.
            if (jpeg := parse(block, match.start())).complete:
                searched = jpeg.end
                yield jpeg


def outline(block: bytes) -> Hashable:
    """All of a block that refreshing leaves as it is: previews stand as their sizes."""
    block = _XMP_IMAGE.sub(lambda match: b"%d" % len(match[2].strip()), block)
    parts: list[Hashable] = []
    position = 0
    for jpeg in _jpegs_in(block):
        parts += [block[position : jpeg.start], (jpeg.frame.width, jpeg.frame.height)]
        position = jpeg.end
    return (*parts, block[position:])


def refresh_jpegs(block: bytes, recolor: Recolor, space: ColorSpace, max_pixels: int = 1 << 24) -> bytes:
    """Correct every JPEG of up to `max_pixels` within `block`, whichever vendor's structure holds it."""
    pieces, position = [], 0
    for jpeg in _jpegs_in(block):
        if jpeg.frame.width * jpeg.frame.height <= max_pixels and not is_map(jpeg):
            with suppress(*_UNREADABLE):  # No viewer could show it either.
                if not is_neutral(pixels := libjpeg.decode(jpeg)):  # or else it may be a map without a label
                    pieces += [block[position : jpeg.start], _refreshed(jpeg, recolor(pixels, space))]
                    position = jpeg.end
    return b"".join([*pieces, block[position:]])


def _refreshed_thumbnail(data: bytes, recolor: Recolor, space: ColorSpace) -> bytes:
    """A JPEG that is known to show the picture, corrected at the same length. Empty if that cannot be done."""
    with suppress(*_UNREADABLE):
        jpeg = parse(data)
        if len(jpeg.frame.components) == 1:
            return data
        stream = _refreshed(jpeg, recolor(libjpeg.decode(jpeg), space))
        return stream + data[jpeg.end :] if stream.startswith(SOI) else b""
    return b""


def _refreshed(jpeg: ParsedJpeg, pixels: np.ndarray) -> bytes:
    room = jpeg.end - jpeg.start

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
    spans, old = exif.thumbnail_spans(block), exif.thumbnail(block)
    if exif.has_rgb_thumbnail(block) and old and len(old) % 3 == 0:
        new = recolor.palette(old, space)
    else:
        new = _refreshed_thumbnail(old, recolor, space)
    blank = exif.without_thumbnail(block)
    if not new:
        return refresh_jpegs(blank, recolor, space)
    refreshed = bytearray(block)
    for span in spans:  # so that it is not corrected twice
        refreshed[span] = blank[span]
    refreshed = bytearray(refresh_jpegs(bytes(refreshed), recolor, space))
    for span in spans:
        size = len(block[span])
        refreshed[span], new = new[:size], new[size:]
    return bytes(refreshed)


def refresh_xmp(block: bytes, recolor: Recolor, space: ColorSpace) -> bytes:
    """Correct XMP's thumbnails, which are JPEGs in lines of Base64. One that cannot be corrected becomes spaces."""

    def refreshed(match: re.Match[bytes]) -> bytes:
        parts = _XMP_LINE_BREAK.split(match[2])
        old, new = b"".join(parts[::2]), b""
        with suppress(ValueError):
            new = base64.b64encode(_refreshed_thumbnail(base64.b64decode(old), recolor, space))
        if len(new) != len(old):
            return match[1] + b" " * len(match[2])
        for index in range(0, len(parts), 2):
            parts[index], new = new[: len(parts[index])], new[len(parts[index]) :]
        return match[1] + b"".join(parts)

    return _XMP_IMAGE.sub(refreshed, block)
