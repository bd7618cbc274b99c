"""Eq. 2: carrying one scene's cast over to another scene, by an 11-term polynomial."""

import numpy as np

from modeling_wblut.color import MASK_LEVEL

_FIT_PIXELS = 1024
_RIDGE = 1e-5


def _terms(colors: np.ndarray) -> np.ndarray:
    r, g, b = colors.reshape(-1, 3).T
    return np.stack([r, g, b, r * g, r * b, g * b, r * r, b * b, g * g, r * g * b, np.ones_like(r)]).T


def transfer_cast(truth: np.ndarray, cast: np.ndarray, other_truth: np.ndarray) -> np.ndarray:
    """Give `other_truth` the cast that turned `truth` into `cast`. All are (..., 3) sRGB in 0..1.

    The fit knows only the first scene's colours, so a ridge pulls it towards the identity, and the result is clipped.
    """
    step = max(1, truth.size // 3 // _FIT_PIXELS) | 1
    truth, cast = truth.reshape(-1, 3)[::step], cast.reshape(-1, 3)[::step]
    visible = truth.max(1) > MASK_LEVEL
    terms = _terms(truth[visible]).astype(np.float64)
    ridge = _RIDGE * max(1, len(terms)) * np.eye(11)
    change = np.linalg.solve(terms.T @ terms + ridge, terms.T @ (cast - truth)[visible])
    return (other_truth + (_terms(other_truth) @ change.astype(np.float32)).reshape(other_truth.shape)).clip(0, 1)
