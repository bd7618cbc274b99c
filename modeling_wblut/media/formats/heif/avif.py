"""AVIF: AV1 pictures in a HEIF container, coded by libavif."""

from collections.abc import Callable
from io import BytesIO

import imagecodecs
import numpy as np
from PIL import Image, ImageSequence
from PIL.AvifImagePlugin import AvifImageFile

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.codec import Capacity, first_faithful, packed
from modeling_wblut.media.formats.jpeg import previews
from modeling_wblut.media.metadata import exif
from modeling_wblut.media.metadata.icc import to_icc
from modeling_wblut.media.recolor import Recolor
from modeling_wblut.spaces import SRGB

from . import tracks
from .bitstreams import av1_header
from .codec import Coding, Heif
from .container import Item

_SPEED = 8
_SAMPLE_PIXELS = 1 << 24
_NO_TAGS = b"II*\0\x08" + bytes(9)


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
        if self.bits > 8 or self.space.hdr:
            raise WBLUTError("animated AVIF is supported only in 8-bit SDR")
        source = AvifImageFile(BytesIO(self.data))
        durations = []
        for frame in ImageSequence.Iterator(source):
            frame.load()
            durations.append(frame.info["duration"])
        frames = _Frames(source, lambda pixels: recolor(pixels, self.space))

        # Pillow rewrites an EXIF block that has an orientation, so it gets a blank one, to be swapped afterwards.
        block = previews.refresh_exif(source.info.get("exif", b""), recolor, self.space)
        block = block.removeprefix(exif.PREFIX)
        blank = _NO_TAGS.ljust(len(block), b"\xa5") if len(block) > len(_NO_TAGS) and self.orientation == 1 else block

        def attempt(coding: Coding) -> bytes:
            file = BytesIO()
            frames.save(
                file,
                "AVIF",
                save_all=True,
                duration=durations,
                quality=coding.quality or 100,
                subsampling=":".join(coding.chroma),
                speed=_SPEED,
                advanced={"alpha:lossless": "1"},
                icc_profile=self.metadata.icc or (None if self.space is SRGB else to_icc(self.space)),
                exif=blank,
                xmp=previews.refresh_xmp(self.metadata.xmp or b"", recolor, self.space),
            )
            return tracks.playing_as(self.container.boxes, file.getvalue().replace(blank, block))

        attempts = map(attempt, self._codings(self._coding(self._main)))
        return first_faithful(_sample(frames), attempts, lambda data: _sample(AvifImageFile(BytesIO(data))))


class _Frames(Image.Image):
    """An animation whose frames are changed as they are asked for, so that only one is held at a time."""

    def __init__(self, source: AvifImageFile, change: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__()
        self._source, self._change, self.n_frames = source, change, source.n_frames
        self._mode, self._size, self.is_animated = source.mode, source.size, source.is_animated
        self.seek(0)

    def seek(self, frame: int) -> None:
        self._source.seek(frame)
        self.im = Image.fromarray(self._change(np.array(self._source))).im.copy()

    def tell(self) -> int:
        return self._source.tell()


def _sample(animation: "AvifImageFile | _Frames") -> np.ndarray:
    """Evenly spaced frames, one below the other."""
    frames, step = [], 1 + animation.n_frames * animation.width * animation.height // _SAMPLE_PIXELS
    for index in range(0, animation.n_frames, step):
        animation.seek(index)
        frames.append(np.array(animation))
    return np.concatenate(frames)
