"""The illuminant estimators. Each takes the (N, 3) colours from `usable`, and returns an RGB colour of any scale."""

import numpy as np

from modeling_wblut.color import RGB_TO_YCBCR

from .statistics import Statistics, chroma, occupied_cells

CLIPPED = 245 / 255  # compression scatters a clipped 255 this far

# Chosen on simulated pictures.
_GAMUT_SHARE = 0.1  # a gamut is the cells that this share of an illuminant's pictures occupy
_GAMUT_TIE = 0.9  # gamuts overlap, so all that hold this much of the best one's count are as good
_INDEPENDENT_CELLS = 10  # neighbouring cells tell the same story, so a picture counts as this many observations
_UNSEEN = 0.005  # a colour that the fit never met makes an illuminant unlikely, not impossible


def usable(thumbnail: np.ndarray) -> np.ndarray:
    """The (N, 3) colours among (..., 3) that are neither masked (black) nor clipped in any channel."""
    colors = thumbnail.reshape(-1, 3)
    peak = np.maximum(np.maximum(colors[:, 0], colors[:, 1]), colors[:, 2])
    return colors.compress((peak > 0) & (peak < CLIPPED), axis=0)


def gray_world(colors: np.ndarray) -> np.ndarray:
    """The mean colour."""
    return np.array([channel.mean() for channel in colors.T])  # far quicker than `mean(0)`, and summed pairwise


def white_world(colors: np.ndarray) -> np.ndarray:
    """Each channel's maximum."""
    return np.array([channel.max() for channel in colors.T])


def white_world_by_luma(colors: np.ndarray) -> np.ndarray:
    """The colour with the greatest Y."""
    return colors[(colors @ RGB_TO_YCBCR[0].astype(colors.dtype)).argmax()]


def color_by_correlation(colors: np.ndarray, statistics: Statistics) -> np.ndarray:
    """The canonical illuminants, weighted by the likelihood of the CbCr cells that the picture occupies."""
    chances = statistics.occupancy + _UNSEEN
    chances /= chances.sum(1, keepdims=True)
    scores = np.log(chances[:, occupied_cells(colors, statistics.bounds)]).mean(1)
    return statistics.blend(np.exp(_INDEPENDENT_CELLS * (scores - scores.max())))


def gamut_mapping(colors: np.ndarray, statistics: Statistics) -> np.ndarray:
    """The mean of the canonical illuminants whose gamuts hold the most of the picture's CbCr cells."""
    inside = (statistics.occupancy[:, occupied_cells(colors, statistics.bounds)] > _GAMUT_SHARE).sum(1)
    return statistics.blend(inside >= _GAMUT_TIE * inside.max())


def nearest_neighbor(colors: np.ndarray, statistics: Statistics) -> np.ndarray:
    """Eq. 4.13: the canonical illuminant at the least Mahalanobis distance from the picture's mean CbCr."""
    offsets = chroma(gray_world(colors)) - statistics.means
    distances = np.einsum("ki,kij,kj->k", offsets, np.linalg.inv(statistics.covariances), offsets)
    return statistics.illuminants[distances.argmin()]
