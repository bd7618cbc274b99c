"""The triplet data set of section 3.2: an anchor, a positive with its cast, and a negative with its scene."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from modeling_wblut.lookup import apply_lut
from modeling_wblut.thumbnail import make_thumbnail
from training.augment import Flaws, View, soften
from training.pictures import LEFT_ALONE, Pictures
from training.polynomial import transfer_cast
from training.real_life import add_other_light
from training.recipe import Recipe
from training.simulator import Simulator

Sample = tuple[np.ndarray, np.ndarray]  # a thumbnail and its truth, which is black where there is none
ROLES = {"anchor": "truth", "positive": "positive_truth", "negative": "negative_truth"}
_COLLAGE_SHARE = 0.2
_AS_SHOT_SHARE = 0.45  # of the anchors from photos with real casts; the rest are simulated on their truths


class Triplets:
    """Makes triplets on demand. Each depends only on the seed and its place in the run, so a run can resume."""

    def __init__(self, pictures: Pictures, simulator: Simulator, recipe: Recipe, size: int) -> None:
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
            batch["left_alone"].append(self.pictures.kinds[row] == np.array(list(LEFT_ALONE)))
        return batch

    def _triplet(self, rng: np.random.Generator, row: int) -> tuple[Sample, Sample, Sample]:
        if self.pictures.left_alone[row]:
            negative = self._simulate(rng, self._other_scene(rng, row), self.draw_cast(rng))
            return self._as_shot(rng, row), self._as_shot(rng, row), negative
        if self.pictures.kinds[row] == "casts" and rng.random() < _AS_SHOT_SHARE:
            return self._as_shot(rng, row), self._as_shot(rng, row), self._simulate(rng, row, self.draw_cast(rng))
        cast = None
        if self.pictures.paired[row]:
            anchor = self._rendering(rng, row)
            others = [other for other in self.renderings[self.pictures.scenes[row]] if other != row]
            # Where a scene has one rendering, the truth is its only other white balance.
            negative = self._rendering(rng, rng.choice(others)) if others else (anchor[1].copy(), anchor[1])
        else:
            cast = other_cast = self.draw_cast(rng)
            while other_cast == cast:
                other_cast = self.draw_cast(rng)
            anchor = self._simulate(rng, row, cast)
            negative = self._simulate(rng, row, other_cast)

        if self.recipe.positive == "easy":
            positive = self._rendering(rng, row) if cast is None else self._simulate(rng, row, cast)
        elif self.recipe.positive == "same_cast" and cast is not None:
            positive = self._simulate(rng, self._other_scene(rng, row), cast)
        else:
            other_truth = self.truth(rng, self._other_scene(rng, row), warm=True)
            positive = transfer_cast(anchor[1], anchor[0].clip(0, 1), other_truth), other_truth
        return anchor, positive, negative

    def _other_scene(self, rng: np.random.Generator, row: int) -> int:
        rows, scenes = self.scene_rows, self.pictures.scenes
        while scenes[other := rows[rng.integers(len(rows))]] == scenes[row]:
            pass
        return other

    def draw_cast(self, rng: np.random.Generator) -> int:
        """A place in the bank, or -1 for no cast."""
        return -1 if rng.random() < self.recipe.uncast_share else int(rng.integers(len(self.simulator.casts)))

    def _simulate(self, rng: np.random.Generator, row: int, cast: int) -> Sample:
        # A photo without a cast is right as it came and as it was rebalanced, and should be left alone.
        rebalanced, is_everyday = cast >= 0 or rng.random() < 0.4, cast >= self.simulator.preset_count
        truth = self._scene(rng, row, rebalanced, warm=rebalanced and not is_everyday)
        if cast < 0:
            (truth,) = self._shrink(rng, row, truth)
            return truth.copy(), truth
        miscoloured = apply_lut(truth, self.simulator.casts[cast])
        thumbnail, truth = self._shrink(rng, row, miscoloured.clip(0, 1, out=miscoloured), truth)
        if is_everyday:
            add_other_light(rng, thumbnail, truth)
        return thumbnail, truth

    def _as_shot(self, rng: np.random.Generator, row: int) -> Sample:
        """A picture with its own real cast or intended colour, varied a little so that it is not learned by heart."""
        if self.pictures.left_alone[row]:
            (thumbnail,) = self._view(rng, row, self.size, "truth")
            thumbnail, truth = apply_lut(thumbnail, rng.choice(self.simulator.styles)), np.zeros_like(thumbnail)
        else:
            thumbnail, truth = self._view(rng, row, self.size, "truth", "rebalanced")
        if rng.random() < 0.5:
            apply_lut(thumbnail, rng.choice(self.simulator.mild_casts), out=thumbnail)
        thumbnail, truth = self._shrink(rng, row, thumbnail.clip(0, 1, out=thumbnail), truth)
        return thumbnail, truth

    def truth(self, rng: np.random.Generator, row: int, warm: bool) -> np.ndarray:
        """A new correct thumbnail of a row's scene."""
        return self._shrink(rng, row, self._scene(rng, row, rebalanced=True, warm=warm))[0]

    def _view(self, rng: np.random.Generator, row: int, size: int, *columns: str) -> list[np.ndarray]:
        pictures = [self.pictures.read(row, column) for column in columns]
        view = View.draw(rng, pictures[0].shape, self.recipe.patch_size, least_side=self.size * 3 // 5)
        return [view.thumbnail(picture, size) for picture in pictures]

    def _correct_view(self, rng: np.random.Generator, row: int, size: int, rebalanced: bool) -> np.ndarray:
        rebalanced = self.pictures.rebalanced[row] and (rebalanced or self.pictures.kinds[row] == "casts")
        return self._view(rng, row, size, "rebalanced" if rebalanced else "truth")[0]

    def _rendering(self, rng: np.random.Generator, row: int) -> Sample:
        thumbnail, truth = self._view(rng, row, self.size, "input", "truth")
        return thumbnail, truth

    def _scene(self, rng: np.random.Generator, row: int, rebalanced: bool, warm: bool) -> np.ndarray:
        """A correct picture, larger than a thumbnail if it can be: real casts clip before pixels are averaged."""
        if not self.recipe.augment:
            return self._correct_view(rng, row, self.size, rebalanced)
        size = self.size * (2 if min(self.pictures.shapes[row]) >= 2 * self.size else 1)
        truth = self._correct_view(rng, row, size, rebalanced)
        if rng.random() < _COLLAGE_SHARE:  # two correct photos side by side are a correct photo never seen before
            other = self._correct_view(rng, self._other_scene(rng, row), size, rebalanced)
            cut = rng.integers(size // 4, size // 2)
            part = (np.s_[:cut], np.s_[-cut:], np.s_[:, :cut], np.s_[:, -cut:])[rng.integers(4)]
            truth[part] = other[part]
        styles = self.simulator.warm_styles if warm and self.pictures.kinds[row] == "photos" else self.simulator.styles
        return apply_lut(truth, styles[rng.integers(len(styles))], out=truth)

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
    """All anchors, then all positives, then all negatives: (3B, S, S, 3) `thumbnails` and `truths`, and `left_alone`.

    The pictures are uint8, as a GPU would otherwise wait for them. `unpack` makes them what the model takes.
    """
    batch = {}
    for name, columns in (("thumbnails", ROLES.keys()), ("truths", ROLES.values())):
        levels = np.empty((len(columns) * len(rows), *rows[0]["anchor"].shape), np.uint8)
        for place, picture in zip(levels, (row[column] for column in columns for row in rows), strict=True):
            np.clip(picture * 255 + 0.5, 0, 255, out=place, casting="unsafe")
        batch[name] = torch.from_numpy(levels)
    left_alone = torch.from_numpy(np.stack([row["left_alone"] for row in rows])).float()
    return batch | {"left_alone": torch.cat([left_alone, left_alone, torch.zeros_like(left_alone)])}


def unpack(batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """A batch from `collate`, with its pictures as (3B, 3, S, S) floats in 0..1."""
    return batch | {name: batch[name].movedim(-1, 1).contiguous() / 255 for name in ("thumbnails", "truths")}
