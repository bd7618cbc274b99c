"""WebP, chunk by chunk: each frame's colour is coded anew, and lossy frames keep their alpha chunk as it is."""

import struct
from collections.abc import Iterator

import imagecodecs
import numpy as np

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.codec import (
    CREDENTIALS,
    Capacity,
    Codec,
    Holding,
    Metadata,
    check_size,
    first_faithful,
    packed,
    present,
)
from modeling_wblut.media.metadata import exif
from modeling_wblut.media.recolor import Recolor

from .jpeg import holdings, previews

Chunk = tuple[bytes, bytes]
_PICTURE = (b"ALPH", b"VP8 ", b"VP8L")
_FRAME_HEADER = 16
_FLAGS = {b"ICCP": 0x20, b"ALPH": 0x10, b"EXIF": 0x08, b"XMP ": 0x04}


class Webp(Codec, format="webp"):
    capacity = Capacity(("uint8",), 16383)

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._end = 8 + int.from_bytes(data[4:8], "little")
        self.chunks = _parse(data[12 : self._end])
        single = dict(self.chunks)
        if b"VP8X" in single:
            self.width, self.height = (1 + _uint24(single[b"VP8X"], at) for at in (4, 7))
        else:
            self.width, self.height = _size(self.chunks)
        block = single.get(b"EXIF", b"").removeprefix(exif.PREFIX)
        self.metadata = Metadata(exif=block or None, xmp=single.get(b"XMP "), icc=single.get(b"ICCP"))
        self.orientation, self.space = exif.orientation(block), self.metadata.space()
        self.takes_map = b"ANMF" not in single
        self.dropped += present({CREDENTIALS: b"C2PA" in single})
        self.extras += present(
            {
                "all frames but the first": b"ANMF" in single,
                "vendor chunks": single.keys() - {*_PICTURE, *_FLAGS, b"VP8X", b"ANIM", b"ANMF", b"C2PA"},
            }
        )

    def holdings(self) -> Iterator[Holding]:
        yield "the data after the picture", self.data[self._end :]
        yield from _holdings(self.chunks)

    def claims(self) -> list[int]:
        frames = [_parse(body[_FRAME_HEADER:]) for name, body in self.chunks if name == b"ANMF"] or [self.chunks]
        return [width * height for width, height in [(self.width, self.height), *map(_size, frames)]]

    def decode(self) -> np.ndarray:
        frame = next((body for name, body in self.chunks if name == b"ANMF"), None)
        if frame is None:
            return _decode(self.chunks)
        pixels, left, top = _decode(_parse(frame[_FRAME_HEADER:])), 2 * _uint24(frame, 0), 2 * _uint24(frame, 3)
        canvas = np.zeros((self.height, self.width, 4), np.uint8)
        window = canvas[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        window[..., 3], window[..., : pixels.shape[2]] = 255, pixels
        return canvas

    def rewrite(self, pixels: np.ndarray, recolor: Recolor) -> bytes:
        chunks = []
        for name, body in self.chunks:
            if name == b"ANMF":
                frame = _parse(body[_FRAME_HEADER:])
                body = body[:_FRAME_HEADER] + _join(_with_picture(frame, recolor(_decode(frame), self.space)))
            elif name == b"EXIF":
                body = previews.refresh_exif(body, recolor, self.space)
            elif name == b"XMP ":
                body = previews.refresh_xmp(body, recolor, self.space)
            chunks.append((name, body))
        if b"ANMF" not in dict(chunks):
            chunks = _with_picture(chunks, recolor(pixels, self.space))
        return _riff(chunks) + self.data[self._end :]

    @classmethod
    def write(cls, pixels: np.ndarray, metadata: Metadata) -> bytes:
        alpha = [chunk for chunk in _encode(pixels, quality=0) if chunk[0] == b"ALPH"] if pixels.shape[2] == 4 else []
        optional = [(b"ICCP", metadata.icc), *_lossy(pixels, alpha), (b"EXIF", metadata.exif), (b"XMP ", metadata.xmp)]
        chunks = [(name, body) for name, body in optional if body]
        return _riff([_extended_header(chunks + alpha, *pixels.shape[1::-1]), *chunks])


def _holdings(chunks: list[Chunk]) -> Iterator[Holding]:
    for name, body in chunks:
        if name == b"ANMF":
            yield "frames or their timing", body[:_FRAME_HEADER]
            yield from _holdings(_parse(body[_FRAME_HEADER:]))
        elif name == b"EXIF":
            yield from holdings.of_exif(body)
        elif name == b"VP8L":
            yield "lossless coding", None
        elif name not in _PICTURE:
            yield f"the {holdings.label(name)} chunk", holdings.of_block(body)


def _uint24(data: bytes, position: int) -> int:
    return int.from_bytes(data[position : position + 3], "little")


def _parse(data: bytes) -> list[Chunk]:
    chunks, position = [], 0
    while position + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, position)
        if position + 8 + size > len(data):
            raise WBLUTError("the WebP is truncated")
        chunks.append((name, data[position + 8 : position + 8 + size]))
        position += 8 + size + size % 2
    return chunks


def _join(chunks: list[Chunk]) -> bytes:
    return b"".join(struct.pack("<4sI", name, len(body)) + body + bytes(len(body) % 2) for name, body in chunks)


def _riff(chunks: list[Chunk]) -> bytes:
    return _join([(b"RIFF", b"WEBP" + _join(chunks))])


def _size(chunks: list[Chunk]) -> tuple[int, int]:
    """The width and height in a picture's own header."""
    single = dict(chunks)
    if b"VP8L" in single:
        bits = int.from_bytes(single[b"VP8L"][1:5], "little")
        return 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
    width, height = struct.unpack_from("<HH", single[b"VP8 "], 6)
    return width & 0x3FFF, height & 0x3FFF


def _extended_header(chunks: list[Chunk], width: int, height: int) -> Chunk:
    flags = sum(_FLAGS.get(name, 0) for name in dict(chunks))
    return b"VP8X", struct.pack("<I", flags) + (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")


def _decode(chunks: list[Chunk]) -> np.ndarray:
    picture = [chunk for chunk in chunks if chunk[0] in _PICTURE]
    check_size(*_size(picture))
    header = [_extended_header(picture, *_size(picture))] if len(picture) > 1 else []
    return imagecodecs.webp_decode(_riff(header + picture))


def _encode(pixels: np.ndarray, quality: int | None = None) -> list[Chunk]:
    """A picture's chunks; lossless without a quality."""
    # Effort 3 takes twice as long as 2. It makes a picture of web size a tenth smaller, but gains little on a photo.
    effort = 2 if quality is not None and pixels[..., 0].size > 2_000_000 else 3
    data = imagecodecs.webp_encode(packed(pixels), quality or 25, lossless=quality is None, method=effort)
    return [chunk for chunk in _parse(bytes(data[12:])) if chunk[0] in _PICTURE]


def _lossy(pixels: np.ndarray, alpha: list[Chunk]) -> list[Chunk]:
    """Lossy WebP always halves the chroma, so a picture with sharp colour edges ends up lossless."""

    def attempts() -> Iterator[bytes]:
        for quality in (92, 97, 100):
            yield _join(alpha + _encode(pixels[..., :3], quality))
        yield _join(_encode(pixels))

    return _parse(first_faithful(pixels, attempts(), lambda encoded: _decode(_parse(encoded))))


def _with_picture(chunks: list[Chunk], pixels: np.ndarray) -> list[Chunk]:
    first = next(index for index, (name, _) in enumerate(chunks) if name in _PICTURE)
    alpha = [chunk for chunk in chunks if chunk[0] == b"ALPH"]
    picture = _encode(pixels) if b"VP8L" in dict(chunks) else _lossy(pixels, alpha)
    return chunks[:first] + picture + [chunk for chunk in chunks[first:] if chunk[0] not in _PICTURE]
