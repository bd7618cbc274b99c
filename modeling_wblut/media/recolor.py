"""One sRGB grade applied to pictures of any colour space and sample type, in place."""

from functools import partial

import numpy as np

from modeling_wblut.kernels.pool import map_ordered
from modeling_wblut.lookup import apply_lut
from modeling_wblut.luts import Grade
from modeling_wblut.spaces import SRGB, ColorSpace

_STRIP_PIXELS = 1 << 16


def full_scale(dtype: np.dtype) -> float:
    """The sample value of white."""
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


def to_float(pixels: np.ndarray) -> np.ndarray:
    """Samples as floats, with white at 1."""
    return pixels / np.float32(full_scale(pixels.dtype))


def from_float(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The inverse of `to_float`. Integers are rounded and clipped."""
    if dtype.kind == "f":
        return values.astype(dtype)
    return np.rint(np.nan_to_num(values).clip(0, 1) * full_scale(dtype)).astype(dtype)


def strips(pixels: np.ndarray) -> list[slice]:
    """Runs of rows that are small enough to be worked on as floats."""
    rows = max(1, _STRIP_PIXELS // pixels.shape[1])
    return [slice(top, top + rows) for top in range(0, len(pixels), rows)]


class Recolor:
    """Called with (H, W, 3 or 4) pixels and their space, it corrects them in place and returns them.

    `grade` must lie as the stored pixels do, and `shape` is the main picture's height and width.
    """

    def __init__(self, grade: Grade, shape: tuple[int, int] = (0, 0)) -> None:
        self._grade, self._shape = grade, shape
        self._moved: dict[ColorSpace, Grade] = {SRGB: grade}
        self._overall = Recolor(grade.overall) if grade.is_local else None

    def __call__(self, pixels: np.ndarray, space: ColorSpace, premultiplied: bool = False) -> np.ndarray:
        if self._overall and (pixels.shape[0] - pixels.shape[1]) * (self._shape[0] - self._shape[1]) < 0:
            return self._overall(pixels, space, premultiplied)  # a preview that lies the other way
        if premultiplied or not suits_lattice(pixels, space):
            for _ in map_ordered(lambda rows: self._by_formula(pixels, rows, space, premultiplied), strips(pixels)):
                pass
            return pixels
        if space not in self._moved:
            self._moved[space] = self._grade.moved(space.move_lut, space.to_srgb)
        self._moved[space].apply(pixels, in_place=True)
        return pixels

    @property
    def overall(self) -> "Recolor":
        """The same for colours that have no place in the picture."""
        return self._overall or self

    def palette(self, entries: bytes, space: ColorSpace) -> bytes:
        """Correct packed 8-bit RGB triples."""
        return self.overall(np.frombuffer(entries, np.uint8).reshape(1, -1, 3).copy(), space).tobytes()

    def _by_formula(self, picture: np.ndarray, rows: slice, space: ColorSpace, premultiplied: bool) -> None:
        pixels = picture[rows]
        values = to_float(pixels)
        alpha = values[..., 3:] if premultiplied else np.float32(1)
        with np.errstate(all="ignore"):
            colors = values[..., :3] / alpha
            corrected = self._grade.blend(
                rows.start,
                len(picture),
                partial(space.correct, colors),
                lambda lut: apply_lut(space.to_srgb(colors), lut),
            )
            corrected = (corrected if pixels.dtype.kind == "f" else corrected.clip(0, 1)) * alpha
        # NaN, infinite and wholly transparent pixels have no colour to correct.
        has_color = np.isfinite(corrected).all(-1, keepdims=True)
        np.copyto(pixels[..., :3], from_float(corrected, pixels.dtype), where=has_color)


def suits_lattice(pixels: np.ndarray, space: ColorSpace) -> bool:
    """An even lattice over 0..1 misses floats beyond that range, and has too few nodes in linear light's shadows."""
    if pixels.dtype.kind == "f":
        return space is SRGB and bool(pixels.min() >= 0 and pixels.max() <= 1)
    return space is SRGB or bool(space.decode(np.full(3, 1 / 32))[1] < 0.005)
