"""A correction for mixed light: a ladder of LUTs from cooler to warmer, and a map that gives each pixel its rung."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .adjust import map_colors, resample, shift_white
from .color import Colors, transform
from .images import as_batch, from_pixels, is_tensor, peak_of, to_pixels
from .lookup import apply_lut, cpu

_DARK_OFFSET = 0.06  # keeps the chroma of near-black pixels from being noise
_TO_GUIDES = np.array([[1, 0, -1], [0.5, -1, 0.5], [1 / 3, 1 / 3, 1 / 3]])
_LATTICE = 17
_RUNG_MIREDS = 60  # a blend of rungs this far apart is within a level of the exact shift
MAX_MIREDS = 240
_LIFT_PER_MIRED = 0.003  # cooling a lamp's pool of light mostly adds blue, rather than taking red away
_STRIP_PIXELS = 1 << 20


def guide_values(srgb: Colors) -> Colors:
    """(..., 3) in -1..1: how warm, how magenta and how bright sRGB colours are. Arrays or tensors."""
    brightness = transform(srgb, _TO_GUIDES[2:])
    chroma = transform(srgb, _TO_GUIDES * [[3], [6], [0]]) / (brightness + _DARK_OFFSET)
    # Strong colours belong to surfaces rather than to lights, so they level off.
    return chroma / (1 + chroma * chroma) ** 0.5 + transform(2 * srgb - 1, _TO_GUIDES * [[0], [0], [1]])


@dataclass(frozen=True, eq=False)
class LocalLut:
    """A pixel's rung is an affine function of its guide values, so the map follows edges at any resolution.

    Args:
        overall: (N, N, N, 3), the one LUT for where there is no room for a map, such as a palette.
        ladder: (K, M, M, M, 3) with K of 2 or more. A pixel gets a blend of the two LUTs around its rung.
        guide: (M, M, M, 3), a LUT from a pixel's colour to its three guide values.
        grid: (h, w, 4), the factors of the guide values and of 1, at the centres of cells that tile the picture.
    """

    overall: np.ndarray
    ladder: np.ndarray
    guide: np.ndarray
    grid: np.ndarray

    @classmethod
    def around(cls, lut: np.ndarray, corrected: np.ndarray, grid: np.ndarray, tint: np.ndarray) -> "LocalLut":
        """From a global LUT, the thumbnail that it gives, and the `LightMap` for that thumbnail."""
        # No pixel goes further than some part of the thumbnail does.
        mireds = _evaluate(grid, guide_values(corrected), 0, len(corrected)).clip(-MAX_MIREDS, MAX_MIREDS)
        low, span = float(mireds.min()), max(float(np.ptp(mireds)), 1.0)
        steps = int(np.ceil(span / _RUNG_MIREDS))
        fine = resample(lut, max(len(lut), _LATTICE))
        ladder = [
            shift_white(fine, shift, float(tint[0] + tint[1] * shift), np.exp(_LIFT_PER_MIRED * max(-shift, 0)))
            for shift in np.linspace(low, low + span, steps + 1).tolist()
        ]
        rungs = (grid - np.array([0, 0, 0, low], np.float32)) * np.float32(steps / span)
        return cls(lut, np.stack(ladder), guide_values(fine), rungs)

    def __post_init__(self) -> None:
        shapes = self.ladder.shape[1:], self.grid.shape[2:]
        if len(self.ladder) < 2 or not self.grid.size or shapes != ((*(max(len(self.guide), 2),) * 3, 3), (4,)):
            raise ValueError("a LocalLut needs two or more LUTs on its guide's lattice, and an (h, w, 4) grid")

    def changed(self, change: Callable[[np.ndarray], np.ndarray]) -> "LocalLut":
        """With one operation done on every LUT. The ladder's lattice must stay."""
        return replace(self, overall=change(self.overall), ladder=np.stack([change(lut) for lut in self.ladder]))

    def lut_at(self, color: np.ndarray, x: int, y: int, size: tuple[int, int]) -> np.ndarray:
        """The LUT that a pixel of this colour gets, in a picture of this width and height."""
        factors = _shares(self.grid.shape[1], size[0], x, 1)[0] @ _along_rows(self.grid, size[1], y, 1)[0]
        rung = factors @ np.append(map_colors(self.guide, color), 1)
        count = len(self.ladder)
        return np.tensordot(_nearness(rung, np.arange(count), count), self.ladder, 1).astype(np.float32)

    def blend(self, guides: Colors, top: int, height: int, look_up: Callable[[np.ndarray], Colors]) -> Colors:
        """Correct the rows from `top` on. `guides` is (rows, W, 3), and `look_up` applies one LUT to them."""
        rungs = _evaluate(self.grid, guides, top, height)[..., None]
        parts = (_nearness(rungs, index, len(self.ladder)) * look_up(lut) for index, lut in enumerate(self.ladder))
        return sum(parts)  # type: ignore[return-value]


Correction = np.ndarray | LocalLut


def overall_lut(correction: Correction) -> np.ndarray:
    return correction.overall if isinstance(correction, LocalLut) else correction


def apply_correction(image: Any, correction: Correction, *, in_place: bool = False) -> Any:
    """`apply_lut` for one image and either kind of correction. `in_place` is for what `to_pixels` returns."""
    if not isinstance(correction, LocalLut):
        return apply_lut(image, correction, out=image if in_place else None)
    if is_tensor(image):
        return _apply_to_tensor(as_batch(image)[0], correction).reshape(image.shape)
    pixels = to_pixels(image)
    out = pixels if in_place or pixels is not image else np.empty(pixels.shape, pixels.dtype)
    if cpu is None:
        import torch

        out[...] = _apply_to_tensor(torch.from_numpy(pixels.copy()).permute(2, 0, 1), correction).permute(1, 2, 0)
    else:
        rows = _along_rows(correction.grid, len(pixels), 0, len(pixels))
        cpu.lookup_local(pixels, correction.guide, correction.ladder, rows, out)
    return from_pixels(out, image)


def _apply_to_tensor(image: Any, local: LocalLut) -> Any:
    """(C, H, W). What the CPU kernel cannot take is blended from ordinary lookups, a strip at a time."""
    import torch

    if cpu is not None and image.is_cpu and not image.requires_grad and image.dtype != torch.bfloat16:
        return torch.from_numpy(apply_correction(image.permute(1, 2, 0).numpy(), local)).permute(2, 0, 1)
    peak, rows = peak_of(image), max(1, _STRIP_PIXELS // image.shape[2])

    def correct(top: int) -> Any:
        strip = image[:, top : top + rows]
        values = strip[:3].to(torch.float64 if image.dtype == torch.float64 else torch.float32) / peak

        def look_up(lut: np.ndarray) -> Any:
            return apply_lut(values, lut).permute(1, 2, 0)

        colors = local.blend(look_up(local.guide), top, image.shape[1], look_up).permute(2, 0, 1)
        colors = colors if image.is_floating_point() else (colors.clamp(0, 1) * peak + 0.5).floor()
        return torch.cat([colors.to(image.dtype), strip[3:]])

    return torch.cat([correct(top) for top in range(0, image.shape[1], rows)], 1)


def _nearness(rungs: Any, index: Any, count: int) -> Any:
    """The weight of node `index`, of `count`, in a linear interpolation at these places."""
    return (1 - abs(rungs.clip(0, count - 1) - index)).clip(min=0)


def _shares(cells: int, side: int, first: int, count: int) -> np.ndarray:
    """(count, cells): linear interpolation between the cells' centres, for pixels along one side."""
    places = (np.arange(first, first + count) + 0.5) * cells / side - 0.5
    return _nearness(places[:, None], np.arange(cells), cells)


def _along_rows(grid: np.ndarray, height: int, top: int, count: int) -> np.ndarray:
    """(count, w, 4): the grid, interpolated down to a picture's rows from `top` on."""
    return np.einsum("yh,hwc->ywc", _shares(len(grid), height, top, count), grid)


def _evaluate(grid: np.ndarray, guides: Colors, top: int, height: int) -> Colors:
    """The grid's affine functions on (rows, W, 3) guide values, which are a picture's rows from `top` on."""
    rows, width = guides.shape[:2]
    along_rows = _along_rows(grid, height, top, rows).transpose(2, 0, 1)
    along_rows = guides.new_tensor(along_rows) if is_tensor(guides) else along_rows.astype(guides.dtype)
    factors = transform(along_rows, _shares(grid.shape[1], width, 0, width))
    return factors[3] + sum(factors[channel] * guides[..., channel] for channel in range(3))
