"""PNG and APNG, chunk by chunk: only the palette or the pixel data is replaced."""

import binascii
import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import count, groupby
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from modeling_wblut import spaces
from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.codec import (
    CREDENTIALS,
    Capacity,
    Codec,
    Holding,
    Metadata,
    as_rgb,
    check_size,
    is_neutral,
    packed,
    present,
)
from modeling_wblut.media.metadata import exif, photoshop
from modeling_wblut.media.recolor import Recolor, from_float, full_scale

from .jpeg import holdings, previews

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GRAY, _RGB, _PALETTE, _GRAY_ALPHA = 0, 2, 3, 4
_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_XMP, _RAW_PROFILE = b"XML:com.adobe.xmp", b"Raw profile type "
# These describe the old samples: Apple's offsets into them, and how many of their bits count.
_STALE = (b"iDOT", b"sBIT")
_MAX_INFLATED = 1 << 26


class Chunk(NamedTuple):
    name: bytes
    body: bytes | memoryview


class Png(Codec, format="png"):
    capacity = Capacity(("uint8", "uint16"), 1_000_000, gray=True, iptc=True, hdr=True)

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.width, self.height = struct.unpack_from(">II", data, 16)
        check_size(self.width, self.height)
        self.chunks, self._end = _parse(data)
        self._single = single = {name: bytes(body) for name, body in self.chunks if name not in (b"IDAT", b"fdAT")}
        if b"CgBI" in single:
            raise WBLUTError("this is Xcode's private variant of PNG, which is not supported")
        self._color_type = single[b"IHDR"][9]
        self.is_gray = self._color_type in (_GRAY, _GRAY_ALPHA) or (
            self._color_type == _PALETTE and is_neutral(np.frombuffer(single[b"PLTE"], np.uint8).reshape(-1, 3))
        )
        texts = {_keyword(chunk): chunk for chunk in self.chunks if chunk.name in _TEXTS}
        blocks = {kind: _block(chunk) for chunk in texts.values() if (kind := _kind(chunk))}
        iptc = blocks.get("iptc") or blocks.get("8bim")
        self.metadata = Metadata(
            exif=single.get(b"eXIf", blocks.get("exif", b"")).removeprefix(exif.PREFIX) or None,
            xmp=blocks.get("xmp"),
            iptc=photoshop.read_iptc(iptc) if iptc and iptc.startswith(b"8BIM") else iptc,
        )
        self.orientation, self.space = exif.orientation(self.metadata.exif), self._read_space()
        self.takes_map = self._color_type != _PALETTE and b"fcTL" not in single
        self._is_narrow = single.get(b"cICP", b"")[3:] == b"\0"  # Video's range: black is 16 and white 235, of 256.
        self.dropped += present({CREDENTIALS: b"caBX" in single})
        self.extras += present(
            {
                "all frames but the first": b"fcTL" in single,
                "the PNG text fields": any(not blocks.get(_kind(chunk) or "") for chunk in texts.values()),
                "the gain map": b"gdAT" in single,
                "the data after the picture": self._end < len(data),
            }
        )

    def _read_space(self) -> spaces.ColorSpace:
        """By the precedence of the PNG specification, third edition, section 4.3."""
        single = self._single
        if b"cICP" in single:
            self.metadata.cicp = (single[b"cICP"][0], single[b"cICP"][1])
        elif b"iCCP" in single:
            self.metadata.icc = _inflate(single[b"iCCP"].partition(b"\0")[2][1:])
        elif b"sRGB" not in single and (b"gAMA" in single or b"cHRM" in single):
            gamma = int.from_bytes(single.get(b"gAMA", b""))
            # Many programs write 1/2.2 for sRGB.
            curves = spaces.gamma_curves(1e5 / gamma) if gamma and abs(gamma - 45455) > 100 else spaces.SRGB_CURVES
            points = np.frombuffer(single.get(b"cHRM", b""), ">u4") / 1e5
            primaries = tuple(np.roll(points, -2)) if points.any() else spaces.PRIMARIES[1]
            return spaces.matrix_space(curves, spaces.primaries_to_xyz(primaries))
        return self.metadata.space()

    def holdings(self) -> Iterator[Holding]:
        yield "the data after the picture", self.data[self._end :]
        for chunk in self.chunks:
            name, body = f"the {holdings.label(chunk.name)} chunk", chunk.body
            if chunk.name == b"IHDR":
                yield "the bit depth or transparency", bytes(body[8:10])
            elif chunk.name == b"fcTL":
                yield "frames or their timing", bytes(body[4:])
            elif chunk.name == b"PLTE":
                yield name, len(body)
            elif chunk.name == b"eXIf":
                yield from holdings.of_exif(bytes(body))
            elif chunk.name in _TEXTS and (kind := _kind(chunk)) and (block := _block(chunk)):
                yield from holdings.of_exif(block) if kind == "exif" else [(name, holdings.of_block(block))]
            elif chunk.name not in (b"IDAT", b"fdAT", *_STALE):
                yield name, bytes(body)

    def claims(self) -> list[int]:
        frames = (struct.unpack_from(">II", body, 4) for name, body in self.chunks if name == b"fcTL")
        return [width * height for width, height in [(self.width, self.height), *frames]]

    def decode(self) -> np.ndarray:
        pixels = self._decode_first()
        if self._is_narrow:
            pixels[..., :3] = _to_full_range(pixels[..., :3])
        return pixels

    def _decode_first(self) -> np.ndarray:
        return self._decode(self.width, self.height, [body for name, body in self.chunks if name == b"IDAT"])

    def _decode(self, width: int, height: int, parts: list[bytes | memoryview]) -> np.ndarray:
        check_size(width, height)
        chunks = [Chunk(b"IHDR", struct.pack(">II", width, height) + self._single[b"IHDR"][8:])]
        chunks += [Chunk(name, self._single[name]) for name in (b"PLTE", b"tRNS") if name in self._single]
        chunks += [*(Chunk(b"IDAT", part) for part in parts), Chunk(b"IEND", b"")]
        return as_rgb(imagecodecs.apng_decode(_assemble(chunks)))

    def rewrite(self, pixels: np.ndarray, recolor: Recolor) -> bytes:
        pixels = self._decode_first() if self._is_narrow else pixels
        chunks = self.chunks if self._color_type == _PALETTE else self._recolored_frames(pixels, recolor)
        del pixels  # before the new file takes as much again
        return _assemble((self._refreshed(c, recolor) for c in chunks if c.name not in _STALE), self.data[self._end :])

    def _recolored_frames(self, first: np.ndarray, recolor: Recolor) -> list[Chunk]:
        chunks, sequence, size = [], count(), (self.width, self.height)
        for name, run in groupby(self.chunks, lambda chunk: chunk.name):
            bodies = [chunk.body for chunk in run]
            if name == b"IHDR":
                bodies = [bytes(bodies[0][:12]) + b"\0"]  # The encoder does not interlace.
            elif name == b"IDAT":
                bodies = self._encode(first, recolor)
            elif name == b"fdAT":
                bodies = self._encode(self._decode(*size, [body[4:] for body in bodies]), recolor)
            elif name == b"fcTL":
                size, bodies = struct.unpack_from(">II", bodies[0], 4), [bodies[0][4:]]
            numbered = name in (b"fcTL", b"fdAT")
            chunks += [Chunk(name, next(sequence).to_bytes(4) + body if numbered else body) for body in bodies]
        return chunks

    def _encode(self, pixels: np.ndarray, recolor: Recolor) -> list[bytes | memoryview]:
        self._recolor(pixels, recolor)
        if self._color_type == _RGB and pixels.shape[2] == 4:
            # One colour stands for transparent: those pixels keep it, and no other may land on it.
            key = np.frombuffer(self._single[b"tRNS"], ">u2").astype(pixels.dtype)
            transparent, pixels = pixels[..., 3] == 0, pixels[..., :3].copy()
            pixels[(pixels == key).all(-1), 2] ^= 1
            pixels[transparent] = key
        return [body for name, body in _encoded_chunks(pixels) if name == b"IDAT"]

    def _recolor(self, stored: np.ndarray, recolor: Recolor) -> np.ndarray:
        if not self._is_narrow:
            return recolor(stored, self.space)
        # As a difference, so that what lies below black or above white is not clipped.
        before, peak = _to_full_range(stored[..., :3]), full_scale(stored.dtype)
        change = np.subtract(recolor(before.copy(), self.space), before, dtype=np.float32)
        stored[..., :3] = np.rint(stored[..., :3] + change * (219 * (peak + 1) / 256 / peak)).clip(0, peak)
        return stored

    def _refreshed(self, chunk: Chunk, recolor: Recolor) -> Chunk:
        if chunk.name == b"PLTE":
            entries = np.frombuffer(chunk.body, np.uint8).reshape(1, -1, 3).copy()
            return Chunk(chunk.name, self._recolor(entries, recolor.overall).tobytes())
        if chunk.name == b"eXIf":
            return Chunk(chunk.name, previews.refresh_exif(bytes(chunk.body), recolor, self.space))
        if chunk.name in _TEXTS and _kind(chunk):
            old, refresh = _block(chunk), previews.refresh_xmp if _kind(chunk) == "xmp" else previews.refresh_exif
            if (new := refresh(old, recolor, self.space)) != old:
                return _text_chunk(_keyword(chunk), new)
        return chunk

    @classmethod
    def write(cls, pixels: np.ndarray, metadata: Metadata) -> bytes:
        header, *rest = _encoded_chunks(pixels)
        del pixels
        chunks = [header]
        chunks += [Chunk(b"cICP", bytes([*metadata.cicp, 0, 1]))] if metadata.cicp else []
        chunks += [Chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc))] if metadata.icc else []
        chunks += [Chunk(b"eXIf", metadata.exif)] if metadata.exif else []
        chunks += [_text_chunk(_XMP, metadata.xmp)] if metadata.xmp else []
        chunks += [_text_chunk(_RAW_PROFILE + b"iptc", photoshop.wrap_iptc(metadata.iptc))] if metadata.iptc else []
        return _assemble(chunks + [chunk for chunk in rest if chunk.name in (b"IDAT", b"IEND")])


def _parse(data: bytes | bytearray | memoryview) -> tuple[list[Chunk], int]:
    """The chunks, and where they end."""
    chunks: list[Chunk] = []
    position = len(_SIGNATURE)
    while not chunks or chunks[-1].name != b"IEND":
        end = position + 12 + int.from_bytes(data[position : position + 4])
        if end > len(data):
            raise WBLUTError("the PNG is truncated")
        chunk = Chunk(bytes(data[position + 4 : position + 8]), memoryview(data)[position + 8 : end - 4])
        if chunk.name[:1].isupper() and _checksum(chunk) != data[end - 4 : end]:
            raise WBLUTError("the PNG is damaged: a checksum is wrong")
        chunks.append(chunk)
        position = end
    return chunks, position


def _to_full_range(samples: np.ndarray) -> np.ndarray:
    peak = full_scale(samples.dtype)
    levels = (np.arange(peak + 1) * 256 / (peak + 1) - 16) / 219
    return from_float(levels, samples.dtype)[samples]


def _checksum(chunk: Chunk) -> bytes:
    return zlib.crc32(chunk.body, zlib.crc32(chunk.name)).to_bytes(4)


def _assemble(chunks: Iterable[Chunk], trailer: bytes = b"") -> bytes:
    pieces = (piece for chunk in chunks for piece in (len(chunk.body).to_bytes(4), *chunk, _checksum(chunk)))
    return b"".join([_SIGNATURE, *pieces, trailer])


def _encoded_chunks(pixels: np.ndarray) -> list[Chunk]:
    # On a large photo, run-length matching is five times as fast as a full search, for 4% more bytes.
    fast = {"strategy": imagecodecs.PNG.STRATEGY.RLE, "filter": imagecodecs.PNG.FILTER.PAETH}
    # Room for what will not compress costs nothing until it is written. The encoder's own buffer would be copied.
    room: Any = np.empty((pixels.nbytes + len(pixels)) * 9 // 8 + 4096, np.uint8).data
    return _parse(imagecodecs.png_encode(packed(pixels), out=room, **fast if pixels.size > 1 << 22 else {}))[0]


def _inflate(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    block = inflater.decompress(data, _MAX_INFLATED)
    if inflater.unconsumed_tail:
        raise WBLUTError(f"a block of its metadata is over the limit of {_MAX_INFLATED >> 20} MiB")
    return block


def _keyword(chunk: Chunk) -> bytes:
    return bytes(chunk.body[:80]).partition(b"\0")[0]


def _kind(chunk: Chunk) -> str | None:
    """Which block of metadata a text chunk holds, if any. ImageMagick writes them in hex, as "raw profiles"."""
    kinds = {b"exif": "exif", b"app1": "exif", b"xmp": "xmp", b"iptc": "iptc", b"8bim": "8bim"}
    keyword = _keyword(chunk)
    return (
        "xmp" if keyword == _XMP else kinds.get(keyword[len(_RAW_PROFILE) :].lower() * keyword.startswith(_RAW_PROFILE))
    )


def _block(chunk: Chunk) -> bytes:
    """A text chunk's block of metadata. A damaged one is no reason to refuse the picture: it counts as plain text."""
    try:
        return _decode_text(chunk)
    except (ValueError, LookupError, zlib.error):
        return b""


def _decode_text(chunk: Chunk) -> bytes:
    keyword, _, text = bytes(chunk.body).partition(b"\0")
    if chunk.name == b"zTXt":
        text = _inflate(text[1:])
    elif chunk.name == b"iTXt":
        compressed, text = text[0], text[2:].split(b"\0", 2)[2]
        text = _inflate(text) if compressed else text
    if keyword == _XMP:
        return text
    _, _, size, digits = text.split(b"\n", 3)
    return binascii.unhexlify(b"".join(digits.split())[: 2 * int(size)])


def _text_chunk(keyword: bytes, block: bytes) -> Chunk:
    if keyword == _XMP:
        return Chunk(b"iTXt", keyword + bytes(5) + block)
    text = b"\n%b\n%8d\n%b\n" % (keyword[len(_RAW_PROFILE) :], len(block), block.hex("\n", -36).encode())
    return Chunk(b"zTXt", keyword + bytes(2) + zlib.compress(text))
