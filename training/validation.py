"""Scoring a model on the held-out scenes."""

import numpy as np

from modeling_wblut.estimation import Method
from modeling_wblut.evaluation.metrics import MASK_LEVEL, pixel_errors
from modeling_wblut.lookup import apply_lut
from modeling_wblut.thumbnail import make_thumbnail
from training.pictures import Pictures
from training.simulator import draw_cast

_MAX_SCENES = 1000
_SCORED_SIDE = 16
_BATCH = 32


class Validation:
    """Whole held-out pictures with their real cast or a simulated one, the same in every run, and without a cast."""

    def __init__(self, pictures: Pictures, size: int) -> None:
        rng = np.random.default_rng(2**32)  # apart from any training seed
        self.thumbnails: dict[str, list[np.ndarray]] = {"cast": [], "correct": []}
        self.samples: dict[str, list[np.ndarray]] = {"cast": [], "correct": []}
        for row in rng.permutation(pictures.validation)[:_MAX_SCENES]:
            truth, cast = pictures.read(row, "truth"), pictures.read(row, "input")
            if cast is None:
                cast = apply_lut(truth, draw_cast(np.random.default_rng([2**32, pictures.scenes[row]])))
            grid = np.ix_(*((np.arange(_SCORED_SIDE) * 2 + 1) * side // (2 * _SCORED_SIDE) for side in truth.shape[:2]))
            for kind, picture in (("cast", cast), ("correct", truth)):
                self.thumbnails[kind].append(make_thumbnail(picture, size))
                self.samples[kind].append(picture[grid] / np.float32(255))

    def score(self, method: Method) -> dict[str, float]:
        """Mean ΔE2000 and angular error, after correcting the cast pictures and the correct ones."""
        truths = np.stack(self.samples["correct"])
        visible = truths.max(-1) > MASK_LEVEL
        shares = visible / visible.sum((1, 2), keepdims=True).clip(1) / len(truths)
        scores: dict[str, float] = {}
        for kind, thumbnails in self.thumbnails.items():
            batches = (np.stack(thumbnails[start : start + _BATCH]) for start in range(0, len(thumbnails), _BATCH))
            luts = (lut for batch in batches for lut in method.predict_luts(batch))
            errors = pixel_errors(np.stack(list(map(apply_lut, self.samples[kind], luts))), truths)
            scores |= {f"{kind}_{name}": float((errors[name] * shares).sum()) for name in ("delta_e", "angle")}
        return scores
