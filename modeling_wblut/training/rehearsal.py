"""Pictures unlike those that a model is tuned on, with its answers from before, so that it does not forget them.

The photos that it first learned from are not at hand. Ray-traced rooms, drawings and the new photos in false colours
or under lamps stand in for them, beside any that `keep` names.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_wblut.errors import naming
from modeling_wblut.evaluation.pairs import find_photos
from modeling_wblut.lookup import apply_lut
from modeling_wblut.losses import delta_e_loss
from modeling_wblut.media.photo import open_photo
from modeling_wblut.modeling_wblut import WBLUTModel
from modeling_wblut.simulation.augment import View
from modeling_wblut.simulation.graphics import draw_graphic
from modeling_wblut.simulation.real_life import draw_everyday_cast
from modeling_wblut.thumbnail import make_thumbnail

from .rooms import draw_rooms
from .triplets import Triplets

_MOST_PICTURES = 768
_HELD_OUT_SHARE = 1 / 8
_BATCH = 32
_UNCAST_SHARE = 0.5
_KEPT_SHARE, _GRAPHIC_SHARE, _ROOM_SHARE, _LAMP_SHARE = 0.8, 0.06, 0.3, 0.35  # each of what the ones before leave
_STRIDE = 7  # between the pixels that are compared
_LOGIT_WEIGHTS = {"cast_logit": 1.0, "judgement": 0.5}


def _samples(pictures: Tensor) -> Tensor:
    return pictures[..., ::_STRIDE, ::_STRIDE]


def keep_loss(pictures: Tensor, results: dict[str, Tensor], answers: dict[str, Tensor]) -> Tensor:
    """How far the ungated results, the gate and the judge are from the old ones. In about ΔE."""
    samples = _samples(pictures)
    loss = delta_e_loss(apply_lut(samples, results["lut"]), apply_lut(samples, answers["forced_lut"]))
    for name, weight in _LOGIT_WEIGHTS.items():
        if name in answers:
            loss = loss + weight * F.smooth_l1_loss(results[name], answers[name])
    return loss


def _false_colours(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """Other hues, with gray still gray."""
    gray = picture.mean(-1, keepdims=True)
    return gray + (picture - gray)[..., rng.permutation(3)] * np.float32(rng.choice([-1, 1]) * rng.uniform(0.5, 2))


def _draw_picture(rng: np.random.Generator, triplets: Triplets, kept: list[Path]) -> np.ndarray:
    size, simulator = triplets.size, triplets.simulator
    if kept and rng.random() < _KEPT_SHARE:
        with naming(path := kept[rng.integers(len(kept))]):
            photo = open_photo(path).preview(2 * size)
        picture = View.draw(rng, photo.shape, 0, size).thumbnail(photo, size)
    else:
        picture = triplets.truth(rng, rng.choice(triplets.scene_rows)).clip(0, 1)
        if rng.random() < _GRAPHIC_SHARE:
            return make_thumbnail(draw_graphic(rng, (picture * 255).astype(np.uint8)), size)
        if rng.random() < _ROOM_SHARE:
            picture = draw_rooms(torch.from_numpy(picture).movedim(-1, 0)[None])[0][0].movedim(0, -1).numpy()
        elif rng.random() < _LAMP_SHARE:
            return apply_lut(picture, draw_everyday_cast(rng, mild=False))
        else:
            picture = _false_colours(rng, picture)
    return picture if rng.random() < _UNCAST_SHARE else apply_lut(picture, rng.choice(simulator.casts))


class Rehearsal:
    """The pictures, and what `reference` makes of them. A share is held out, to measure the drift on."""

    def __init__(self, triplets: Triplets, reference: WBLUTModel) -> None:
        recipe = triplets.recipe
        rng = np.random.default_rng([recipe.seed, 2**32])
        kept = [path for folder in recipe.keep for path in find_photos(Path(folder))]
        count = int(np.clip(len(triplets.pictures.training) * recipe.epochs, 8, _MOST_PICTURES))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)  # for the rooms
            pictures = np.stack([_draw_picture(rng, triplets, kept).clip(0, 1) for _ in range(count)], dtype=np.float16)
        self._pictures = torch.from_numpy(pictures).movedim(-1, 1).to(reference.device)
        self._held_out = int(count * _HELD_OUT_SHARE)
        self._answers = _answers(reference, self._pictures)

    def draw(self, count: int) -> tuple[Tensor, dict[str, Tensor]]:
        chosen = torch.randint(self._held_out, len(self._pictures), (count,))
        return self._pictures[chosen].float(), {name: value[chosen] for name, value in self._answers.items()}

    def drift(self, model: WBLUTModel) -> float:
        """The mean colour error between a model's results and the old ones, on the held-out pictures."""
        pictures = self._pictures[: self._held_out]
        luts = _answers(model, pictures)["lut"], self._answers["lut"][: self._held_out]
        new, old = (apply_lut(_samples(pictures).float(), lut) for lut in luts)
        return (delta_e_loss(new, old) - delta_e_loss(old, old)).item()  # the loss has a floor


@torch.no_grad()
def _answers(model: WBLUTModel, pictures: Tensor) -> dict[str, Tensor]:
    outputs = [model.estimate(batch.float()) for batch in pictures.split(_BATCH)]
    answers = {name: torch.cat([output[name] for output in outputs]) for name in outputs[0]}
    forced_lut = model.with_taste(model.bases(answers["forced_weights"])[1], answers.get("taste"))
    return answers | {"forced_lut": forced_lut}
