"""Scoring a model on the held-out scenes."""

from collections import defaultdict

import numpy as np

from modeling_wblut.color import MASK_LEVEL
from modeling_wblut.estimation import Method
from modeling_wblut.evaluation.metrics import pixel_errors
from modeling_wblut.lookup import apply_lut
from modeling_wblut.simulation.camera import draw_cast
from modeling_wblut.thumbnail import make_thumbnail

from .pictures import Pictures

_MAX_SCENES = 1000
_SIDE = 16  # pixels scored along each side
_BATCH = 32


def _cases(pictures: Pictures, row: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The groups that a held-out row is scored in, each with its input and its truth."""
    kind, picture, cast = pictures.kinds[row], pictures.read(row, "truth"), pictures.read(row, "input")
    if pictures.left_alone[row]:
        return {kind: (picture, picture)}
    if kind == "casts":
        return {"real": (picture, pictures.read(row, "rebalanced"))}
    if cast is None:
        cast = apply_lut(picture, draw_cast(np.random.default_rng([2**32, pictures.scenes[row]])))
    return {"cast": (cast, picture), "correct": (picture, picture)}


class Validation:
    """Whole held-out pictures with their real cast or a simulated one, the same in every run, and without a cast."""

    def __init__(self, pictures: Pictures, size: int) -> None:
        rng = np.random.default_rng(2**32)  # apart from any training seed
        groups = defaultdict(list)
        for row in rng.permutation(pictures.validation)[:_MAX_SCENES]:
            grid = np.ix_(*((np.arange(_SIDE) * 2 + 1) * side // (2 * _SIDE) for side in pictures.shapes[row]))
            for group, (picture, truth) in _cases(pictures, row).items():
                samples = (pixels[grid] / np.float32(255) for pixels in (picture, truth))
                groups[group].append((make_thumbnail(picture, size), *samples))
        self.groups = {group: list(map(np.stack, zip(*cases, strict=True))) for group, cases in sorted(groups.items())}

    def score(self, method: Method) -> dict[str, float]:
        """Each group's mean ΔE2000 and angular error after correction."""
        scores: dict[str, float] = {}
        for group, (thumbnails, samples, truths) in self.groups.items():
            visible = truths.max(-1) > MASK_LEVEL
            shares = visible / visible.sum((1, 2), keepdims=True).clip(1) / len(truths)
            batches = (thumbnails[start : start + _BATCH] for start in range(0, len(thumbnails), _BATCH))
            luts = (lut for batch in batches for lut in method.predict_luts(batch))
            errors = pixel_errors(np.stack(list(map(apply_lut, samples, luts))), truths)
            scores |= {f"{group}_{name}": float((errors[name] * shares).sum()) for name in ("delta_e", "angle")}
        return scores
