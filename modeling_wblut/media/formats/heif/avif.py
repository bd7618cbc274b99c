"""AVIF: AV1 pictures in a HEIF container, coded by libavif."""

from io import BytesIO

import imagecodecs
import numpy as np

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.codec import Capacity, first_faithful, packed
from modeling_wblut.media.formats.jpeg import previews
from modeling_wblut.media.metadata.icc import to_icc
from modeling_wblut.media.recolor import Recolor
from modeling_wblut.spaces import SRGB

from . import tracks
from .bitstreams import av1_header
from .codec import Coding, Heif
from .container import Item

_SPEED = 8


class Avif(Heif, format="avif"):
    capacity = Capacity(("uint8", "uint16"), 16384, hdr=True, integer_bits=10)
    item_type = b"av01"
    qualities = (85, 92, 98)
    _header = staticmethod(av1_header)

    @staticmethod
    def _decode_file(data: bytes) -> np.ndarray:
        return imagecodecs.avif_decode(data)

    @staticmethod
    def _encode_file(samples: np.ndarray, coding: Coding) -> bytes:
        data = imagecodecs.avif_encode(
            packed(samples),
            coding.quality or 100,
            speed=_SPEED,
            bitspersample=coding.bits,
            pixelformat=f"yuv{coding.chroma}",
            primaries=coding.primaries,
            transfer=coding.transfer,
            matrix=coding.matrix,
        )
        return bytes(data)

    @staticmethod
    def _bits_and_chroma(item: Item) -> tuple[int, str]:
        flags = (item.find(b"av1C") or b"")[2]
        bits = 8 if not flags & 0x40 else 12 if flags & 0x20 else 10
        return bits, "400" if flags & 0x10 else "420" if flags & 0x04 else "422" if flags & 0x08 else "444"

    def _rewrite_sequence(self, recolor: Recolor) -> bytes:
        """An animation is a video track rather than items, so Pillow writes it afresh."""
        from PIL import AvifImagePlugin, Image, ImageSequence

        if self.bits > 8 or self.space.hdr:
            raise WBLUTError("animated AVIF is supported only in 8-bit SDR")
        source = AvifImagePlugin.AvifImageFile(BytesIO(self.data))
        frames, durations = [], []
        for frame in ImageSequence.Iterator(source):
            frames.append(recolor(np.array(frame), self.space))
            durations.append(frame.info["duration"])
        first, *rest = map(Image.fromarray, frames)

        def attempt(coding: Coding) -> bytes:
            file = BytesIO()
            first.save(
                file,
                "AVIF",
                save_all=True,
                append_images=rest,
                duration=durations,
                quality=coding.quality or 100,
                subsampling=":".join(coding.chroma),
                speed=_SPEED,
                advanced={"alpha:lossless": "1"},
                icc_profile=self.metadata.icc or (None if self.space is SRGB else to_icc(self.space)),
                exif=previews.refresh_exif(source.info.get("exif", b""), recolor, self.space),
                xmp=previews.refresh_xmp(self.metadata.xmp or b"", recolor, self.space),
            )
            return tracks.playing_as(self.container.boxes, file.getvalue())

        attempts = map(attempt, self._codings(self._coding(self._main)))
        return first_faithful(np.concatenate(frames), attempts, lambda data: np.concatenate(self._decode_file(data)))
