"""How a video's stored codes stand for RGB (ITU-T H.273, section 8.3)."""

from functools import cache

import numpy as np

from modeling_wblut.color import ycbcr_matrix
from modeling_wblut.errors import WBLUTError

RGB, BT709, UNSPECIFIED, BT601 = 0, 1, 2, 6
# Table 4: the weights of red and blue in luma.
_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}


def guess_matrix(primaries: int, width: int, height: int) -> int:
    """What players take an untagged video for: BT.709 from 720p up, BT.601 below."""
    return 9 if primaries == 9 else BT709 if width >= 1280 or height > 576 else BT601


def luma_weights(matrix: int) -> tuple[float, float] | None:
    """What tells two matrices apart, as BT.601 has two codes."""
    return _WEIGHTS.get(matrix)


@cache
def codes_to_rgb(matrix: int, bits: int, is_full_range: bool) -> np.ndarray:
    """The 3×4 matrix from a pixel's three codes and a 1 to RGB in 0..1. RGB video stores green, blue, red."""
    unit, peak = 2 ** (bits - 8), 2**bits - 1
    black, luma_span, chroma_span = (0, peak, peak) if is_full_range else (16 * unit, 219 * unit, 224 * unit)
    if matrix == RGB:
        forward, zero = luma_span * np.eye(3)[[1, 2, 0]], np.full(3, black)
    elif matrix in _WEIGHTS:
        red, blue = _WEIGHTS[matrix]
        forward = ycbcr_matrix(np.array([red, 1 - red - blue, blue])) * [[luma_span], [chroma_span], [chroma_span]]
        zero = np.array([black, 128 * unit, 128 * unit])
    else:
        raise WBLUTError(f"its colour matrix (H.273 code {matrix}) is not BT.601, BT.709, BT.2020 or RGB")
    inverse = np.linalg.inv(forward)
    return np.column_stack([inverse, -inverse @ zero])
