"""A photo's pixels as a screen shows them: smaller, in 8-bit sRGB."""

import numpy as np
from PIL import Image

from modeling_wblut.color import identity_lut
from modeling_wblut.lookup import apply_lut
from modeling_wblut.spaces import SRGB

from .codec import Codec
from .recolor import from_float, strips, suits_lattice, to_float

_UINT8 = np.dtype(np.uint8)
_EXACT_PIXELS = 1 << 19  # Larger ones go through a LUT, which is quick but some levels off at the edge of sRGB.


def rendition(codec: Codec, pixels: np.ndarray, size: tuple[int, int], keep_alpha: bool) -> np.ndarray:
    """`codec`'s decoded pixels at this width and height, as RGB on black or, if asked and it has alpha, as RGBA."""
    has_alpha = codec.has_alpha and pixels.shape[2] == 4
    if pixels.dtype == _UINT8 and not has_alpha:
        pixels = _resized(pixels, "RGBX"[: pixels.shape[2]], size, "RGB")
        if codec.space is SRGB:
            return pixels
        if size[0] * size[1] > _EXACT_PIXELS and suits_lattice(pixels, codec.space) and not codec.space.hdr:
            return apply_lut(pixels, codec.space.to_srgb(identity_lut(33)), out=pixels)
    step = max(1, pixels.shape[1] // (2 * size[0]))  # Floats are slow, and four samples a pixel are enough.
    pixels = pixels[::step, ::step, : 3 + has_alpha]
    shown = np.empty(pixels.shape, _UINT8)
    for rows in strips(pixels):
        values = np.nan_to_num(to_float(pixels[rows]))
        color, alpha = values[..., :3], values[..., 3:]
        color = color / np.where(alpha > 0, alpha, 1) if codec.premultiplied else color
        shown[rows] = from_float(np.dstack([codec.space.to_srgb(color), alpha]), _UINT8)
    if not has_alpha:
        return _resized(shown, "RGB", size, "RGB")
    return _resized(shown, "RGBA", size, "RGBA") if keep_alpha else _resized(shown, "RGBA", size, "RGBa")[..., :3]


def _resized(pixels: np.ndarray, mode: str, size: tuple[int, int], new_mode: str) -> np.ndarray:
    image = Image.frombuffer(mode, pixels.shape[1::-1], np.ascontiguousarray(pixels), "raw", mode, 0, 1)
    return np.array(image.resize(size, Image.Resampling.HAMMING, reducing_gap=1.5).convert(new_mode))
