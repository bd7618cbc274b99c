"""A decoded frame: what the methods see of it, and the lookup on its own planes."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import av
import numpy as np
from PIL import Image

from modeling_wblut.kernels.cpu.planes import lookup_planes
from modeling_wblut.media.metadata.exif import upright
from modeling_wblut.spaces import ColorSpace
from modeling_wblut.thumbnail import block_means, make_thumbnail, spot_window

from .ycbcr import RGB, UNSPECIFIED, codes_to_rgb, guess_matrix

FULL_RANGE, LIMITED_RANGE = 2, 1
_PLANAR = re.compile(r"(yuv[aj]?4[0-4]{2}|gbra?)p(\d+le)?")
_SKETCH_SIDE = 256  # a thumbnail's cell still averages dozens of pixels


@dataclass(frozen=True)
class Display:
    """How a clip's frames are shown. `orientation` is as in EXIF."""

    space: ColorSpace
    orientation: int


class Frame:
    """A `Picture`, upright and in sRGB, of one of PyAV's frames."""

    def __init__(self, decoded: av.VideoFrame, display: Display) -> None:
        self.decoded = frame = decoded if _PLANAR.fullmatch(decoded.format.name) else _planar(decoded)
        self.display, format = display, frame.format
        self.size = (frame.height, frame.width) if display.orientation > 4 else (frame.width, frame.height)
        self._bits = format.components[0].bits
        self._block = 64 // format.chroma_height(64), 64 // format.chroma_width(64)
        self.matrix = RGB if format.is_rgb else frame.colorspace
        if not format.is_rgb and self.matrix in (RGB, UNSPECIFIED, 3):  # 3 is reserved
            self.matrix = guess_matrix(frame.color_primaries, frame.width, frame.height)
        is_full = frame.color_range != LIMITED_RANGE if format.is_rgb else is_full_range(frame)
        self._to_rgb = codes_to_rgb(self.matrix, self._bits, is_full)

    def thumbnail(self, size: int) -> np.ndarray:
        return self._shown(make_thumbnail(self._sketch, size))

    def block_means(self, block: int) -> np.ndarray:
        return self._shown(block_means(self._sampled(1), block))

    def color_at(self, x: int, y: int) -> np.ndarray:
        patch = upright(self._sampled(1), self.display.orientation)[spot_window(self.size, x, y)]
        return self._shown(make_thumbnail(patch, 1))[0, 0]

    def preview(self, max_side: int) -> np.ndarray:
        """As (H, W, 3) uint8, no larger than the frame."""
        scale = min(1, max_side / max(self.size))
        image = Image.fromarray((255 * self.thumbnail(max_side)).round().astype(np.uint8))
        return np.array(image.resize((max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale)))))

    def apply(self, lut: np.ndarray) -> None:
        """Change `decoded` by a LUT of its own colour space."""
        self.decoded.make_writable()  # the decoder predicts later frames from this one
        planes = self._planes()
        # In interlaced 4:2:0, rows of chroma belong to the two fields in turn.
        fields = 2 if self.decoded.interlaced_frame and self.decoded.height % (2 * self._block[0]) == 0 else 1
        for field in range(fields):
            lookup_planes([plane[field::fields] for plane in planes], self._block, self._to_rgb, 2**self._bits - 1, lut)

    def _planes(self) -> list[np.ndarray]:
        dtype = np.dtype(np.uint8 if self._bits == 8 else np.uint16)
        planes: tuple[Any, ...] = self.decoded.planes[:3]
        return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in planes]

    @cached_property
    def _sketch(self) -> np.ndarray:
        return self._sampled(1 << max(min(self.size) // _SKETCH_SIDE, 1).bit_length() - 1)

    def _sampled(self, step: int) -> np.ndarray:
        """The codes of every `step`-th pixel, as (H, W, 3). `step` is a power of two."""
        luma, *chroma = self._planes()
        luma = luma[::step, ::step]
        codes = np.empty((3, *luma.shape), luma.dtype)
        codes[0] = luma
        for channel, plane in enumerate(chroma, 1):
            plane = plane[:: max(step // self._block[0], 1), :: max(step // self._block[1], 1)]
            for axis, side in enumerate(self._block):
                plane = plane.repeat(side // step, axis) if side > step else plane
            codes[channel] = plane[: luma.shape[0], : luma.shape[1]]
        return codes.transpose(1, 2, 0)

    def _shown(self, means: np.ndarray) -> np.ndarray:
        """From means of codes, as fractions of their integer type's range."""
        matrix = (self._to_rgb[:, :3].T * (255 if self._bits == 8 else 65535)).astype(np.float32)
        values = (means @ matrix + self._to_rgb[:, 3].astype(np.float32)).clip(0, 1)
        return np.ascontiguousarray(upright(self.display.space.to_srgb(values), self.display.orientation))


def is_full_range(frame: av.VideoFrame) -> bool:
    """Whether a frame is YCbCr with black at 0, which a player knows only if the file says so."""
    name = frame.format.name
    return name.startswith("yuvj") or (frame.color_range == FULL_RANGE and name.startswith(("yu", "uy", "nv")))


def has_alpha(format: av.VideoFormat) -> bool:
    return any(component.is_alpha for component in format.components)


def _planar(frame: av.VideoFrame) -> av.VideoFrame:
    """The same codes in separate planes, for packed, palette and gray formats."""
    format = frame.format
    if format.is_rgb or format.has_palette:
        name = "gbra" if has_alpha(format) or format.has_palette else "gbr"
    else:
        sampling = "420" if format.chroma_height(2) == 1 else "422" if format.chroma_width(2) == 1 else "444"
        name = ("yuva" if has_alpha(format) else "yuv") + sampling
    bits = max(component.bits for component in format.components)
    depth = "" if bits <= 8 else "10le" if bits <= 10 else "16le"
    return frame.reformat(format=f"{name}p{depth}", dst_color_range=frame.color_range)
