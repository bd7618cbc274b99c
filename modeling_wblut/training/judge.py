"""Training the judge alone, around a finished model. It then sees far more rare pictures than beside the rest."""

from collections.abc import Iterator

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional as F

from modeling_wblut.errors import WBLUTError
from modeling_wblut.lookup import apply_lut
from modeling_wblut.losses import colour_errors
from modeling_wblut.modeling_wblut import WBLUTModel

from .lookalikes import draw_lookalike, draw_miscoloured_subject, draw_subject
from .losses import judge_loss, random_crops
from .triplets import Triplets

_SHARES = {"intended": 0.135, "graphics": 0.2}  # of the pictures; the rest have a truth
_LOOKALIKE_SHARE = 0.25  # of the photos
_SUBJECT_SHARE = 0.48  # of the intended ones
_MISCOLOURED_SHARE = 0.2  # of the outdoor photos
_DEEPENED_SHARE = 0.35  # of the indoor photos
_REUSES = 12  # the encoder reads each picture once, and the judge learns from it this often
_CHUNK = 32
_DROPOUT = {"subject": 0.5, "features": 0.3}  # a few hundred intended photos are easily learned by heart


class JudgeTask:
    """A `Task` that trains only `model.judge`, on the encoder's stored readings."""

    def __init__(self, model: WBLUTModel, triplets: Triplets, accelerator: Accelerator) -> None:
        if model.judge is None:
            raise WBLUTError(f"a model with the {model.config.encoder} encoder has no judge")
        self.model, self.network = model.to(accelerator.device).eval(), model.judge
        self.triplets, self.recipe, self.accelerator = triplets, triplets.recipe, accelerator
        pictures, recipe = triplets.pictures, self.recipe
        self.count = len(pictures.training) * recipe.epochs // accelerator.num_processes + 1
        self.steps = self.count * _REUSES // (recipe.batch_size * recipe.gradient_accumulation_steps) + 1
        self.held_out = self._readings(pictures.validation, 2 * len(pictures.validation), [2**32])

    def _rows(self, rng: np.random.Generator, rows: np.ndarray, count: int) -> np.ndarray:
        pictures = self.triplets.pictures
        groups = [(rows[pictures.kinds[rows] == kind], share) for kind, share in _SHARES.items()]
        groups.append((rows[~pictures.left_alone[rows]], 1 - sum(_SHARES.values())))
        return np.concatenate([pictures.draw(rng, some, int(count * share) + 1) for some, share in groups if len(some)])

    def _picture(self, rng: np.random.Generator, row: int, outdoor_rows: np.ndarray) -> np.ndarray:
        """(2, S, S, 3): a thumbnail and its truth. `outdoor_rows` are on the same side of the split."""
        triplets, is_photo = self.triplets, not self.triplets.pictures.left_alone[row]
        is_plain = is_photo and rng.random() < _LOOKALIKE_SHARE
        pair = np.stack(draw_lookalike(rng, triplets, row) if is_plain else triplets.sample(rng, row)).clip(0, 1)
        if triplets.pictures.kinds[row] == "intended" and len(outdoor_rows) and rng.random() < _SUBJECT_SHARE:
            pair[0] = draw_subject(rng, triplets, outdoor_rows)
        if triplets.pictures.outdoors[row] and rng.random() < _MISCOLOURED_SHARE:
            pair = np.stack(draw_miscoloured_subject(rng, triplets, outdoor_rows))
        is_indoors = is_photo and not (is_plain or triplets.pictures.outdoors[row])
        if is_indoors and rng.random() < _DEEPENED_SHARE:  # a dark room with a deep cast is still a mistake
            top = np.quantile(pair[0], 0.99) + 0.01
            pair = (top * (pair / top) ** np.float32(rng.uniform(1.2, 2.2))).clip(0, 1)
        triplets.flaws.spoil(rng, *pair)
        return pair.clip(0, 1)

    @torch.no_grad()
    def _readings(self, rows: np.ndarray, count: int, seed: list[int]) -> dict[str, Tensor]:
        """What the judge gets for about `count` pictures, and what it should say. The seed alone decides them."""
        rng, model = np.random.default_rng(seed), self.model
        outdoor_rows = rows[self.triplets.pictures.outdoors[rows]]
        rows, chunks = self._rows(rng, rows, count), []
        generator = torch.Generator(model.device).manual_seed(int(rng.integers(2**63)))
        for start in range(0, len(rows), _CHUNK):
            pairs = np.stack([self._picture(rng, row, outdoor_rows) for row in rows[start : start + _CHUNK]], 1)
            thumbnails, truths = torch.from_numpy(pairs).movedim(-1, 2).contiguous().to(model.device)
            chunk = self._read(thumbnails)
            weights, _ = model.weigh(chunk["features"])
            results = apply_lut(thumbnails[..., 3::7, 3::7], model.bases(weights)[1])
            chunk["errors"] = colour_errors(results, truths[..., 3::7, 3::7])
            if self.recipe.steadiness_weight:
                crops = self._read(random_crops(thumbnails, generator))
                chunk |= {f"crop_{name}": part for name, part in crops.items()}
            chunks.append(chunk)
        readings = {name: torch.cat([chunk[name] for chunk in chunks]) for name in chunks[0]}
        left_alone = self.triplets.pictures.marks(rows)
        return readings | {"left_alone": torch.from_numpy(left_alone).float().to(model.device)}

    def _read(self, thumbnails: Tensor) -> dict[str, Tensor]:
        with self.accelerator.autocast():
            reading = self.model.encoder.read(thumbnails)
        return {"subject": reading.subject.float(), "features": reading.features.float()}

    def batches(self, step: int) -> Iterator[dict[str, Tensor]]:
        recipe, seed = self.recipe, [self.recipe.seed, self.accelerator.process_index]
        pool = self._readings(self.triplets.pictures.training, self.count, seed)
        means = {name: pool[name].mean(0) for name in _DROPOUT}
        for number in range(step * recipe.gradient_accumulation_steps, self.steps * recipe.gradient_accumulation_steps):
            chosen = np.random.default_rng([*seed, number]).integers(len(pool["errors"]), size=recipe.batch_size)
            batch = {name: part[chosen] for name, part in pool.items()}
            for name, mean in means.items():
                # A dropped value becomes its mean. Zero is far from that, and the noise would drown the rest.
                kept = F.dropout(torch.ones_like(batch[name]), _DROPOUT[name])
                batch |= {key: mean.lerp(batch[key], kept) for key in (name, f"crop_{name}") if key in batch}
            yield batch

    def losses(self, network: nn.Module, batch: dict[str, Tensor], share_done: float) -> dict[str, Tensor]:
        views = ["", "crop_"] if self.recipe.steadiness_weight else [""]
        inputs = (torch.cat([batch[view + name] for view in views]) for name in ("subject", "features"))
        judgement, *of_crops = network.eval()(*inputs).chunk(len(views))  # the batches have their dropout
        losses = {"judge": judge_loss(judgement, batch["left_alone"], batch["errors"])}
        for of_crop in of_crops:
            steps = judgement[:, :2].sigmoid() - of_crop[:, :2].sigmoid()
            losses["steadiness"] = self.recipe.steadiness_weight * steps.square().mean()
        return losses

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        return {"held_out_loss": self.losses(self.network, self.held_out, 1)["judge"].item()}

    def rank(self, scores: dict[str, float]) -> float:
        return scores["held_out_loss"]
