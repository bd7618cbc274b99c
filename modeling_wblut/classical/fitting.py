"""Statistics from pictures whose illuminants are known."""

from collections.abc import Iterable

import numpy as np

from modeling_wblut.errors import WBLUTError

from .estimators import gray_world, usable
from .statistics import Statistics, cell_shares, chroma, is_occupied, lit

CANONICAL_ILLUMINANTS = 64
MIN_PICTURES = 10
_KEPT_COLORS = 1024  # of each picture, so that thousands fit in memory
_MIN_NEIGHBORS = 200


def fit_statistics(pictures: Iterable[tuple[np.ndarray, np.ndarray]]) -> Statistics:
    """Fit on pairs of (..., 3) float colours in 0..1 and their RGB illuminant, both in the values to be corrected.

    The canonical illuminants are the labels, clustered if there are more than 64. Each learns from the pictures with
    the nearest labels, relit to it by von Kries gains, so that a rare light has as many scenes as a common one.

    Args:
        pictures: ten or more (colours, illuminant) pairs. An illuminant is three positive numbers, at any scale.

    Returns:
        What `ClassicalMethod` takes as `statistics`.

    >>> colors = np.asarray(Image.open("photo.jpg")) / 255
    >>> lights = [(1, 1, blue) for blue in np.linspace(0.5, 1, 10)]
    >>> fit_statistics((colors * light, light) for light in lights).illuminants.shape
    (10, 3)
    """
    rng, kept, labels = np.random.default_rng(0), [], []
    for thumbnail, illuminant in pictures:
        label = np.asarray(illuminant, float)
        if label.shape != (3,) or not np.isfinite(label).all() or label.min() <= 0:
            raise ValueError(f"an illuminant is three positive numbers, not {illuminant}")
        if thumbnail.dtype.kind != "f" or thumbnail.shape[-1] != 3:
            raise ValueError(f"a picture must be (..., 3) floats in 0..1, not {thumbnail.shape} {thumbnail.dtype}")
        if len(colors := usable(thumbnail)):
            kept.append(rng.choice(lit(colors), _KEPT_COLORS))
            labels.append(label / label.sum())
    if len(kept) < MIN_PICTURES:
        raise WBLUTError(f"fitting needs {MIN_PICTURES} pictures that are not all black or clipped, not {len(kept)}")

    scenes, lights = np.array(kept, np.float32), np.array(labels, np.float32)
    illuminants, counts = _cluster(lights, rng)
    bounds = np.quantile(chroma(scenes[:, :64]).reshape(-1, 2), [0.01, 0.99], axis=0) + np.array([[-1e-3], [1e-3]])
    scene_means = np.array([gray_world(scene) for scene in scenes])
    occupancy, means, covariances = [], [], []
    for illuminant, count in zip(illuminants, counts, strict=True):
        near = np.square(lights - illuminant).sum(1).argsort(kind="stable")[: max(count, _MIN_NEIGHBORS)]
        gains = illuminant / lights[near]
        occupancy.append(is_occupied(cell_shares(scenes[near] * gains[:, None], bounds)).mean(0))
        centers = chroma(scene_means[near] * gains)
        means.append(centers.mean(0))
        covariances.append(np.cov(centers.T) + 1e-7 * np.eye(2))
    parts = illuminants, counts / len(lights), bounds, occupancy, means, covariances
    return Statistics(*(np.array(part, np.float32) for part in parts))


def illuminant_between(thumbnail: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The label that a pair implies: the gains from the truth's mean colour to the miscoloured picture's."""
    seen = (truth.max(-1) > 0) & (thumbnail.max(-1) > 0)
    return (thumbnail[seen].sum(0, dtype=float) + 1e-3) / (truth[seen].sum(0, dtype=float) + 1e-3)


def _cluster(lights: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """k-means: the centres, and how many lights each stands for."""
    centers = rng.permutation(np.unique(lights, axis=0))[:CANONICAL_ILLUMINANTS]
    for _ in range(20):
        nearest = np.square(lights[:, None] - centers).sum(-1).argmin(1)
        clusters, counts = np.unique(nearest, return_counts=True)
        centers = np.array([lights[nearest == cluster].mean(0) for cluster in clusters])
    return centers, counts
