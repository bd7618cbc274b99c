"""JPEG and MPO. The picture is coded anew; every metadata segment and the trailer stay around it."""

import re
from collections.abc import Callable

import numpy as np

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.codec import MOTION_NOTE, Capacity, Codec, Metadata, first_faithful, is_neutral, present
from modeling_wblut.media.metadata import exif, photoshop
from modeling_wblut.media.metadata.icc import cmyk_to_srgb, to_icc
from modeling_wblut.media.recolor import Recolor
from modeling_wblut.media.spaces import SRGB

from . import dct, libjpeg, previews
from .segments import (
    APP0,
    APP1,
    APP2,
    APP11,
    APP13,
    APP14,
    COM,
    MAX_PAYLOAD,
    MpfEntry,
    Segment,
    parse,
    transplant,
    with_metadata,
)

_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_ICC, _PHOTOSHOP, _JFIF, _FLASHPIX = b"ICC_PROFILE\0", b"Photoshop 3.0\0", b"JFIF\0", b"FPXR\0"
_VIDEO = re.compile(rb"\0\0\0.ftyp", re.DOTALL)
# MP type codes: large thumbnails are 0x01xxxx, and the frames of panoramas, stereo pairs and so on 0x02xxxx.
_LARGE_THUMBNAIL, _MULTI_FRAME, _PRIMARY = 1, 2, 3


class Jpeg(Codec, format="jpeg"):
    capacity = Capacity(("uint8",), 65500, alpha=False, gray=True, iptc=True, max_block=MAX_PAYLOAD - len(_XMP))
    has_alpha = False

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.jpeg = jpeg = parse(data)
        self.width, self.height = jpeg.frame.width, jpeg.frame.height
        self.is_gray, self.is_cmyk = (len(jpeg.frame.components) == count for count in (1, 4))
        self._profile = b"".join(part[2:] for part in sorted(jpeg.payloads(APP2, _ICC), key=lambda part: part[:1]))
        self.metadata = Metadata(
            exif=b"".join(jpeg.payloads(APP1, exif.PREFIX)) or None,
            xmp=next(iter(jpeg.payloads(APP1, _XMP)), None),
            iptc=photoshop.read_iptc(b"".join(jpeg.payloads(APP13, _PHOTOSHOP))),
            icc=to_icc(SRGB) if self.is_cmyk else self._profile or None,
        )
        self.orientation, self.space = exif.orientation(self.metadata.exif), self.metadata.space()
        if self.is_cmyk:
            self.dropped.append("the CMYK colours (now sRGB)")
        self._list_extras()

    def _list_extras(self) -> None:
        jpeg, pictures = self.jpeg, self.jpeg.pictures()
        rest = pictures[-1].start + pictures[-1].size if pictures else jpeg.end
        video = _VIDEO.search(self.data, rest)
        if video:
            self.notes.append(MOTION_NOTE)
        if any(b"c2pa" in payload for payload in jpeg.payloads(APP11)):
            self.notes.append("its Content Credentials are kept, but no longer match the picture")
        known = (APP0, APP1, APP2, APP13, APP14, COM)
        found: dict[str, object] = {
            "the gain map or further pictures": any(picture.type >> 16 != _LARGE_THUMBNAIL for picture in pictures),
            "the motion video": video,
            "the data after the picture": not video and self.data[rest:].strip(b"\0\xff"),
            "the extended XMP": jpeg.payloads(APP1, _EXTENDED_XMP),
            "the JPEG comment": jpeg.payloads(COM),
            "the clipping paths": photoshop.has_paths(b"".join(jpeg.payloads(APP13, _PHOTOSHOP))),
            "vendor segments": any(s.marker not in known or s.is_a(APP2, _FLASHPIX) for s in jpeg.metadata),
        }
        self.extras = present(found) + self.dropped

    @property
    def takes_map(self) -> bool:  # type: ignore[override]
        frames = (picture for picture in self.jpeg.pictures() if picture.type >> 16 in (0, _MULTI_FRAME, _PRIMARY))
        return all(previews.is_map(parse(self.data, frame.start)) for frame in frames)

    def decode(self) -> np.ndarray:
        pixels = libjpeg.decode(self.jpeg)
        return cmyk_to_srgb(~pixels, self._profile) if self.is_cmyk else pixels  # JPEG stores inks inverted.

    def rewrite(self, pixels: np.ndarray, recolor: Recolor) -> bytes:
        return self.wrap(libjpeg.encode_like(recolor(pixels, self.space), self.jpeg), recolor)

    def block_means(self, block: int) -> np.ndarray | None:
        return dct.read_means(self.jpeg, block)

    def rewrite_losslessly(self, recolor: Recolor) -> bytes:
        return self.wrap(dct.shift_dc(self.jpeg, recolor, self.space), recolor, lossless=True)

    def wrap(self, stream: bytes, recolor: Recolor, lossless: bool = False) -> bytes:
        """The whole file around `stream`, its corrected main picture. Previews and further frames get `recolor`."""

        def replace_picture(picture: MpfEntry, data: bytes) -> bytes:
            if len(data) < picture.size and not parse(data).complete:
                raise WBLUTError("the JPEG is truncated: its gain map or last frame is cut short")
            if picture.type >> 16 > _PRIMARY or previews.is_map(parse(data)):
                return data
            if b"Item:Length" in (self.metadata.xmp or b""):  # XMP lists the trailer's parts by their lengths.
                return replace_rest(data)
            frame = Jpeg(data)
            frame.space = frame.space if frame.metadata.icc else self.space
            pixels = frame.decode()
            if is_neutral(pixels):
                return data
            return frame.rewrite_losslessly(recolor) if lossless else frame.rewrite(pixels, recolor)

        def replace_rest(data: bytes) -> bytes:
            end = video.start() if (video := _VIDEO.search(data)) else len(data)
            return previews.refresh_jpegs(data[:end], recolor, self.space, self.width * self.height - 1) + data[end:]

        return transplant(self.jpeg, stream, self._refreshed_segments(recolor), replace_picture, replace_rest)

    def _refreshed_segments(self, recolor: Recolor) -> list[Segment]:
        def refresh_jpegs(block: bytes) -> bytes:
            return previews.refresh_jpegs(block, recolor, self.space)

        segments = self.jpeg.metadata
        # Blocks that may run over several segments, with the length of the header that each segment repeats.
        blocks: list[tuple[int, bytes, int, Callable[[bytes], bytes]]] = [
            (APP1, exif.PREFIX, 6, lambda block: previews.refresh_exif(block, recolor, self.space)),
            (APP1, _XMP, len(_XMP), previews.refresh_xmp),
            (APP1, _EXTENDED_XMP, len(_EXTENDED_XMP) + 40, previews.refresh_xmp),
            (APP2, _FLASHPIX, 13, refresh_jpegs),
            (APP13, _PHOTOSHOP, len(_PHOTOSHOP), refresh_jpegs),
        ]
        for index, segment in enumerate(segments):
            if segment.is_a(APP0, _JFIF) and len(segment.payload) > 14:  # It ends in an uncompressed thumbnail.
                segments[index] = segment._replace(payload=segment.payload[:12] + bytes(2))
            elif segment.marker != APP11 and not any(segment.is_a(*block[:2]) for block in blocks):
                segments[index] = segment._replace(payload=refresh_jpegs(segment.payload))
        for marker, prefix, header, refresh in blocks:
            parts = {index: segment for index, segment in enumerate(segments) if segment.is_a(marker, prefix)}
            block = refresh(b"".join(part.payload[header:] for part in parts.values()))
            for index, part in parts.items():
                size = len(part.payload[header:])
                segments[index], block = part._replace(payload=part.payload[:header] + block[:size]), block[size:]
        if self.is_cmyk:
            segments = [s for s in segments if not s.is_a(APP2, _ICC) and not s.is_a(APP14, b"Adobe")]
            segments += _segments(Metadata(icc=self.metadata.icc))
        return segments

    @classmethod
    def write(cls, pixels: np.ndarray, metadata: Metadata) -> bytes:
        attempts = (libjpeg.encode(pixels, quality=quality, subsampling="4:4:4") for quality in (95, 98, 100))
        stream = first_faithful(pixels, attempts, lambda stream: libjpeg.decode(parse(stream)))
        first = [] if metadata.exif else parse(stream).metadata  # Either EXIF or JFIF opens the file.
        return b"".join(with_metadata(stream, first + _segments(metadata)))


def _segments(metadata: Metadata) -> list[Segment]:
    def split(block: bytes, room: int) -> list[bytes]:
        return [block[start : start + room] for start in range(0, len(block), room)]

    segments = [Segment(APP1, exif.PREFIX + metadata.exif)] if metadata.exif else []
    segments += [Segment(APP1, _XMP + metadata.xmp)] if metadata.xmp else []
    parts = split(metadata.icc or b"", MAX_PAYLOAD - len(_ICC) - 2)
    segments += [Segment(APP2, _ICC + bytes([number, len(parts)]) + part) for number, part in enumerate(parts, 1)]
    resources = photoshop.wrap_iptc(metadata.iptc) if metadata.iptc else b""
    return segments + [Segment(APP13, _PHOTOSHOP + part) for part in split(resources, MAX_PAYLOAD - len(_PHOTOSHOP))]
