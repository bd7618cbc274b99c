"""The triplet data set of section 3.2: an anchor, a positive with its cast, and a negative with its scene."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from modeling_wblut.lookup import apply_lut
from modeling_wblut.simulation.augment import Flaws, View, dim, paint, recolour, repaint, soften
from modeling_wblut.simulation.real_life import add_other_light
from modeling_wblut.simulation.simulator import Simulator
from modeling_wblut.thumbnail import make_thumbnail

from .pictures import Pictures
from .polynomial import transfer_cast
from .recipe import TrainingRecipe

Sample = tuple[np.ndarray, np.ndarray]  # a thumbnail and its truth, which is black where there is none
ROLES = {"anchor": "truth", "positive": "positive_truth", "negative": "negative_truth"}
_MARKS = ("left_alone", "had_cast")
_COLLAGE_SHARE = 0.22
_PAINTED_SHARE = 0.25  # of collages
_REPAINTED_SHARE = 0.35  # of scenes that are outdoors, or have no cast or a daylight preset's
_DIM_SHARE = 0.1  # of the other indoor scenes
_CONVERTER_ODDS = {"none": 2.6, "common": 3.0, "preset": 0.6, "mild": 0.3}  # by cast, for a scene of usual colours
_USUAL_SPREAD = 0.095  # of those colours. Duller scenes are likelier to be a raw converter's.
_AS_SHOT_SHARE = 0.55  # of the anchors from photos with real casts; the rest are simulated on their truths


class Triplets:
    """Makes triplets on demand. Each depends only on the seed and its place in the run, so a run can resume."""

    def __init__(self, pictures: Pictures, simulator: Simulator, recipe: TrainingRecipe, size: int) -> None:
        self.pictures, self.simulator, self.recipe, self.size = pictures, simulator, recipe, size
        self.flaws = Flaws(size)
        self.renderings: dict[int, list[int]] = defaultdict(list)
        for row in pictures.training[pictures.paired[pictures.training]]:
            self.renderings[pictures.scenes[row]].append(row)
        rows = pictures.training[~pictures.left_alone[pictures.training]]
        self.scene_rows = pictures.draw(np.random.default_rng(recipe.seed), rows, 16 * len(rows))

    def dataset(self, length: int, epochs: int = 1) -> Dataset:
        """Epochs of `length` shuffled triplets. A row has the (S, S, 3) float32 thumbnails that `ROLES` names.

        Its `left_alone` says, for each kind in `LEFT_ALONE`, whether the anchor and the positive are of that kind.
        `had_cast` says whether the anchor's photo came with a real cast.
        """
        rngs = (np.random.default_rng([self.recipe.seed, epoch]) for epoch in range(epochs))
        rows = np.concatenate([self.pictures.draw(rng, self.pictures.training, length) for rng in rngs])
        return Dataset.from_dict({"row": rows, "draw": np.arange(len(rows))}).with_transform(self._make_batch)

    def _make_batch(self, plan: dict[str, list[int]]) -> dict[str, list[np.ndarray]]:
        batch = defaultdict(list)
        for row, draw in zip(plan["row"], plan["draw"], strict=True):
            rng = np.random.default_rng([self.recipe.seed, draw, 1])
            for (role, truth_role), (thumbnail, truth) in zip(ROLES.items(), self._triplet(rng, row), strict=True):
                if self.recipe.augment:
                    truth = truth.copy()
                    self.flaws.spoil(rng, thumbnail, truth)
                batch[role].append(thumbnail.clip(0, 1, out=thumbnail))
                batch[truth_role].append(truth)
            batch["left_alone"].append(self.pictures.marks(row))
            batch["had_cast"].append(self.pictures.kinds[row] == "casts")
        return batch

    def sample(self, rng: np.random.Generator, row: int) -> Sample:
        """One picture of a row, of any kind, before its last flaws."""
        if self.pictures.paired[row]:
            return self._rendering(rng, row)
        if self.pictures.left_alone[row] or (self.pictures.kinds[row] == "casts" and rng.random() < _AS_SHOT_SHARE):
            return self._as_shot(rng, row)
        return self._simulate(rng, row, self.draw_cast(rng, row))

    def _triplet(self, rng: np.random.Generator, row: int) -> tuple[Sample, Sample, Sample]:
        if self.pictures.left_alone[row]:
            other = self._other_scene(rng, row)
            return (
                self._as_shot(rng, row),
                self._as_shot(rng, row),
                self._simulate(rng, other, self.draw_cast(rng, other)),
            )
        if self.pictures.kinds[row] == "casts" and rng.random() < _AS_SHOT_SHARE:
            return self._as_shot(rng, row), self._as_shot(rng, row), self._simulate(rng, row, self.draw_cast(rng, row))
        cast = None
        if self.pictures.paired[row]:
            anchor = self._rendering(rng, row)
            others = [other for other in self.renderings[self.pictures.scenes[row]] if other != row]
            # Where a scene has one rendering, the truth is its only other white balance. Fine-tuning needs some truths
            # as inputs too, or it learns that every picture has a cast.
            is_truth = not others or (self.recipe.purpose == "tune" and rng.random() < 3 * self.recipe.uncast_share)
            negative = (anchor[1].copy(), anchor[1]) if is_truth else self._rendering(rng, rng.choice(others))
        else:
            cast = other_cast = self.draw_cast(rng, row)
            while other_cast == cast:
                other_cast = self.draw_cast(rng, row)
            anchor = self._simulate(rng, row, cast)
            negative = self._simulate(rng, row, other_cast)

        if self.recipe.positive == "easy":
            positive = self._rendering(rng, row) if cast is None else self._simulate(rng, row, cast)
        elif self.recipe.positive == "same_cast" and cast is not None:
            positive = self._simulate(rng, self._other_scene(rng, row), cast)
        else:
            other_truth = self.truth(rng, self._other_scene(rng, row))
            positive = transfer_cast(anchor[1], anchor[0].clip(0, 1), other_truth), other_truth
        return anchor, positive, negative

    def _other_scene(self, rng: np.random.Generator, row: int) -> int:
        """Outdoors if `row` is and indoors if not, where there is such a one."""
        scenes, outdoors = self.pictures.scenes, self.pictures.outdoors
        while True:
            others = rng.choice(self.scene_rows, 16)
            if len(others := others[scenes[others] != scenes[row]]):
                return others[np.argmax(outdoors[others] == outdoors[row])]

    def draw_cast(self, rng: np.random.Generator, row: int) -> int:
        """A place in the bank, or -1 for no cast."""
        if rng.random() < self.recipe.uncast_share:
            return -1
        outdoors = {"daylight": self.simulator.daylight_casts, "scenery": self.simulator.scenery_casts}
        return int(rng.choice(outdoors.get(self.pictures.kinds[row], self.simulator.indoor_casts)))

    def _simulate(self, rng: np.random.Generator, row: int, cast: int) -> Sample:
        if cast < 0:  # a photo is right as it came and as it was rebalanced, and should be left alone
            (truth,) = self._shrink(rng, row, self._scene(rng, row, "none", rebalanced=rng.random() < 0.45))
            return truth.copy(), truth
        kind = self.simulator.kinds[cast]
        truth = self._scene(rng, row, kind)
        miscoloured = apply_lut(truth, self.simulator.casts[cast])
        thumbnail, truth = self._shrink(rng, row, miscoloured.clip(0, 1, out=miscoloured), truth)
        if kind == "lamp" or (kind == "mild" and not self.pictures.outdoors[row]):
            add_other_light(rng, thumbnail, truth)
        return thumbnail, truth

    def _as_shot(self, rng: np.random.Generator, row: int) -> Sample:
        """A picture with its own real cast or intended colour, varied a little so that it is not learned by heart."""
        if self.pictures.left_alone[row]:
            (thumbnail,) = self._view(rng, row, self.size, "truth")
            truth = np.zeros_like(thumbnail)
            if self.pictures.kinds[row] == "intended":
                thumbnail = apply_lut(thumbnail, rng.choice(self.simulator.styles))
            else:
                thumbnail = recolour(rng, thumbnail)
        else:
            thumbnail, truth = self._view(rng, row, self.size, "truth", "rebalanced")
        if rng.random() < 0.5:
            apply_lut(thumbnail, rng.choice(self.simulator.mild_casts), out=thumbnail)
        thumbnail, truth = self._shrink(rng, row, thumbnail.clip(0, 1, out=thumbnail), truth)
        return thumbnail, truth

    def truth(self, rng: np.random.Generator, row: int) -> np.ndarray:
        """A new correct thumbnail of a row's scene."""
        return self._shrink(rng, row, self._scene(rng, row, "mild"))[0]

    def _view(self, rng: np.random.Generator, row: int, size: int, *columns: str) -> list[np.ndarray]:
        pictures = [self.pictures.read(row, column) for column in columns]
        # Colour is meant only while the candle or the sunset is in the picture.
        least_side = (
            min(pictures[0].shape[:2]) * 3 // 4 if self.pictures.kinds[row] == "intended" else self.size * 3 // 5
        )
        view = View.draw(rng, pictures[0].shape, self.recipe.patch_size, least_side)
        return [view.thumbnail(picture, size) for picture in pictures]

    def _correct_view(self, rng: np.random.Generator, row: int, size: int, rebalanced: bool) -> np.ndarray:
        rebalanced = self.pictures.rebalanced[row] and (rebalanced or self.pictures.kinds[row] == "casts")
        return self._view(rng, row, size, "rebalanced" if rebalanced else "truth")[0]

    def _rendering(self, rng: np.random.Generator, row: int) -> Sample:
        thumbnail, truth = self._view(rng, row, self.size, "input", "truth")
        return thumbnail, truth

    def _scene(self, rng: np.random.Generator, row: int, cast_kind: str, rebalanced: bool = True) -> np.ndarray:
        """The truth for a kind of cast, or for "none".

        It is larger than a thumbnail if it can be: real casts clip before pixels are averaged.
        """
        if not self.recipe.augment:
            return self._correct_view(rng, row, self.size, rebalanced)
        size = self.size * (2 if min(self.pictures.shapes[row]) >= 2 * self.size else 1)
        truth = self._correct_view(rng, row, size, rebalanced)
        if rng.random() < _COLLAGE_SHARE:  # two correct photos side by side are a correct photo never seen before
            other = self._correct_view(rng, self._other_scene(rng, row), size, rebalanced)
            cut = rng.integers(size // 4, size // 2)
            if rng.random() < _PAINTED_SHARE:  # a colour that fills most of the frame need not be a cast
                other, cut = paint(rng, other), rng.integers(size * 2 // 5, size * 5 // 6)
            part = (np.s_[:cut], np.s_[-cut:], np.s_[:, :cut], np.s_[:, -cut:])[rng.integers(4)]
            truth[part] = other[part]
        is_outdoors = self.pictures.outdoors[row]
        if (is_outdoors or cast_kind in ("none", "common")) and rng.random() < _REPAINTED_SHARE:
            truth = repaint(rng, truth)
        elif not is_outdoors and rng.random() < _DIM_SHARE:
            truth = dim(rng, truth)
        return apply_lut(truth, rng.choice(self._styles(rng, row, truth, cast_kind, rebalanced)), out=truth)

    def _styles(
        self, rng: np.random.Generator, row: int, scene: np.ndarray, cast_kind: str, rebalanced: bool
    ) -> np.ndarray:
        """The bank of looks that a scene's is drawn from."""
        kind, simulator = self.pictures.kinds[row], self.simulator
        if kind == "scenery":
            colours = scene[::8, ::8].reshape(-1, 3)
            spread = np.linalg.norm((colours - colours.mean(1, keepdims=True)).std(0))
            odds = _CONVERTER_ODDS.get(cast_kind, 0) * (_USUAL_SPREAD / (spread + 1e-3)) ** 2
            if rng.random() < odds / (1 + odds):
                return simulator.converter_styles
        if self.pictures.outdoors[row]:
            return simulator.camera_styles
        is_warmed = rebalanced and kind == "photos" and cast_kind in ("none", "common", "preset")
        return simulator.warm_styles if is_warmed else simulator.styles

    def _shrink(self, rng: np.random.Generator, row: int, *pictures: np.ndarray) -> np.ndarray:
        """Thumbnails of renderings of one scene, with the same flaws in each."""
        is_large = len(pictures[0]) > self.size
        thumbnails = np.stack([make_thumbnail(picture, self.size) for picture in pictures] if is_large else pictures)
        if not self.recipe.augment:
            return thumbnails
        # Sharpness must not tell the network which source a picture is from: tiny ones are blocky or aliased.
        if min(self.pictures.shapes[row]) <= self.size:
            soften(thumbnails, rng.uniform(0.05, 0.28))
        elif rng.random() < 0.35:
            soften(thumbnails, rng.uniform(-0.2, 0.2))
        return self.flaws.light_unevenly(rng, thumbnails)


def collate(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
    """All anchors, then all positives, then all negatives: (3B, S, S, 3) `thumbnails` and `truths`, and their marks.

    The pictures are uint8, as a GPU would otherwise wait for them. `unpack` makes them what the model takes.
    """
    batch = {}
    for name, columns in (("thumbnails", ROLES.keys()), ("truths", ROLES.values())):
        levels = np.empty((len(columns) * len(rows), *rows[0]["anchor"].shape), np.uint8)
        for place, picture in zip(levels, (row[column] for column in columns for row in rows), strict=True):
            np.clip(picture * 255 + 0.5, 0, 255, out=place, casting="unsafe")
        batch[name] = torch.from_numpy(levels)
    left_alone, had_cast = (torch.tensor(np.stack([row[name] for row in rows])).float() for name in _MARKS)
    left_alone = torch.cat([left_alone, left_alone, torch.zeros_like(left_alone)])
    return batch | {"left_alone": left_alone, "had_cast": had_cast}


def unpack(batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """A batch from `collate`, with its pictures as (3B, 3, S, S) floats in 0..1."""
    return batch | {name: batch[name].movedim(-1, 1).contiguous() / 255 for name in ("thumbnails", "truths")}
