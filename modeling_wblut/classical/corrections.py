"""Three ways to take a known illuminant out of (..., 3) colours, as the chapter gives them, and as a LUT for photos."""

import numpy as np

from modeling_wblut.color import RGB_TO_YCBCR, YCBCR_TO_RGB, identity_lut, transform
from modeling_wblut.luts import protect_highlights

LUT_SIZE = 17
_SHADOWS = 2 / 16  # below this, a LUT fades to the identity


def diagonal(rgb: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Eq. 4.16: von Kries gains from the `source` to the `target` illuminant, and a factor that keeps R + G + B."""
    scaled = rgb * (target / source)
    return scaled * _ratio(rgb.sum(-1), scaled.sum(-1))


def diagonal_ycbcr(ycbcr: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Theorem 4.2: `diagonal` on YCbCr colours, with RGB illuminants.

    Eq. 4.17's rounded constants are for studio range, so they are derived here from JPEG's full-range matrix.
    """
    scaled = transform(ycbcr, RGB_TO_YCBCR @ np.diag(target / source) @ YCBCR_TO_RGB)
    brightness = YCBCR_TO_RGB.sum(0)
    return scaled * _ratio(ycbcr @ brightness, scaled @ brightness)


def chromatic_shift(ycbcr: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Eq. 4.18: move Cb and Cr by the difference between two RGB illuminants, and keep Y."""
    return ycbcr + RGB_TO_YCBCR @ (target - source) * [0, 1, 1]


def correction_lut(correction: str, illuminant: np.ndarray) -> np.ndarray:
    """The LUT that turns `illuminant` gray. Unlike the formulas, it leaves black and blown white as they are."""
    nodes, gray = identity_lut(LUT_SIZE), np.full(3, illuminant.mean())
    if correction == "diagonal":
        lut = diagonal(nodes, illuminant, gray)
    else:
        formula = {"diagonal-ycbcr": diagonal_ycbcr, "shift": chromatic_shift}[correction]
        lut = transform(formula(transform(nodes, RGB_TO_YCBCR), illuminant, gray), YCBCR_TO_RGB)
    if correction == "shift":  # gains leave black alone by themselves
        lut = nodes + (lut - nodes) * (nodes.max(-1, keepdims=True) / _SHADOWS).clip(max=1)
    return protect_highlights(lut.clip(0, 1), nodes).astype(np.float32)


def _ratio(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.divide(before, after, out=np.ones_like(after), where=after != 0)[..., None]
