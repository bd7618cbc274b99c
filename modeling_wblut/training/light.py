"""Training the light map for `--local`, around a finished model that stays as it is."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional as F

from modeling_wblut.color import linear_to_srgb, srgb_to_linear
from modeling_wblut.light_map import LightMap, LightMapper, describe
from modeling_wblut.losses import GATE_WEIGHT, delta_e_loss
from modeling_wblut.luts import MAX_MIREDS, guide_values, shift_light
from modeling_wblut.modeling_wblut import WBLUTModel

from .rooms import uniform
from .triplets import Triplets
from .two_lights import TwoLights

_LOSS_SIDE = 16
_SCENE_BATCH = 32
_REUSES = 4  # a scene costs more to make than to learn from
_POOL_SIZE = 16384
_MAX_HELD_OUT = 1000


def relight(pixels: Tensor, light_map: LightMap) -> Tensor:
    """What a `LocalGrade` does to globally corrected (B, 3, H, W) pixels, as a formula, and without its lift."""
    colors = pixels.movedim(1, -1)
    factors = F.interpolate(light_map.grid.movedim(-1, 1), size=pixels.shape[2:], mode="bilinear").movedim(1, -1)
    mireds = ((factors[..., :3] * guide_values(colors)).sum(-1) + factors[..., 3]).clamp(-MAX_MIREDS, MAX_MIREDS)
    tints = light_map.tint[:, :1, None] + light_map.tint[:, 1:, None] * mireds
    light = shift_light(srgb_to_linear(colors), torch.stack([mireds, tints], -1))
    return linear_to_srgb(light).clamp(0, 1).movedim(-1, 1)


def _sampled(pictures: Tensor) -> Tensor:
    step = pictures.shape[-1] // _LOSS_SIDE
    return pictures[..., step // 2 :: step, step // 2 :: step]


class _Ungated(nn.Module):
    """`from_planes` as a `forward`, which is the only call that distributed training follows."""

    def __init__(self, mapper: LightMapper) -> None:
        super().__init__()
        self.mapper = mapper

    def forward(self, planes: Tensor) -> LightMap:
        return self.mapper.from_planes(planes)


class LightMapTask:
    """A `Task` that gives a model a new light map, from scenes under two lights."""

    def __init__(self, model: WBLUTModel, triplets: Triplets, accelerator: Accelerator) -> None:
        self.model, self.recipe, self.accelerator = model.to(accelerator.device).eval(), triplets.recipe, accelerator
        self.mapper = LightMapper().to(accelerator.device)
        model.light_mapper, model.config.maps_light = self.mapper, True
        self.network = _Ungated(self.mapper)
        self.lights = TwoLights(triplets)
        pictures, recipe = triplets.pictures, self.recipe
        self.step_size = recipe.batch_size * recipe.gradient_accumulation_steps  # on each process
        scenes = len(pictures.training) * recipe.epochs / accelerator.num_processes
        self.steps = math.ceil(scenes * _REUSES / self.step_size)
        rng = np.random.default_rng([recipe.seed, accelerator.process_index])
        self.rows = pictures.draw(rng, pictures.training, self._scenes_for(self.steps * self.step_size))
        rows = pictures.validation[:_MAX_HELD_OUT]
        starts = range(0, len(rows), _SCENE_BATCH)
        self.held_out = [self._scenes(rows[start : start + _SCENE_BATCH], [2**32, start]) for start in starts]

    @staticmethod
    def _scenes_for(samples: int) -> int:
        return math.ceil(samples / _REUSES / _SCENE_BATCH) * _SCENE_BATCH

    def _scenes(self, rows: np.ndarray, seed: list[int]) -> list[Tensor]:
        """Globally corrected thumbnails, their truths, and which have two lights. The seed alone decides them."""
        rng, device = np.random.default_rng(seed), self.accelerator.device
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            thumbnails, truths, is_mixed = self.lights.draw(rng, rows)
            # Other global weights are more timid or bolder, and the map should suit them too.
            strengths = uniform(0.6, 1.4, len(thumbnails), 1, 1, 1).clamp(max=1.05)
            with self.accelerator.autocast():
                corrected = thumbnails.lerp(self.model(thumbnails.to(device)).reconstruction.cpu(), strengths)
        return [part.to(device) for part in (corrected.clamp(0, 1), truths, is_mixed)]

    def batches(self, step: int) -> Iterator[dict[str, Tensor]]:
        """Random draws from the latest scenes. A run that resumes makes those scenes again."""
        size, seed = self.recipe.batch_size, [self.recipe.seed, self.accelerator.process_index]
        pool: dict[str, Tensor] = {}
        made = max(0, self._scenes_for(step * self.step_size) - _POOL_SIZE)
        for used in range(step * self.step_size + size, self.steps * self.step_size + 1, size):
            while made < self._scenes_for(used):
                corrected, truths, is_mixed = self._scenes(self.rows[made : made + _SCENE_BATCH], [*seed, made, 1])
                parts = {"planes": describe(corrected), "pixels": _sampled(corrected), "truths": _sampled(truths)}
                for name, part in (parts | {"is_mixed": is_mixed}).items():
                    if name not in pool:
                        pool[name] = part.new_empty(_POOL_SIZE, *part.shape[1:], dtype=torch.half)
                    pool[name][made % _POOL_SIZE :][:_SCENE_BATCH] = part
                made += _SCENE_BATCH
            chosen = torch.from_numpy(
                np.random.default_rng([*seed, used, 2]).integers(min(made, _POOL_SIZE), size=size)
            )
            batch = {name: stored[chosen].float() for name, stored in pool.items()}
            yield {name: part.flip(3) if used // size % 2 and part.ndim == 4 else part for name, part in batch.items()}

    def losses(self, network: nn.Module, batch: dict[str, Tensor], share_done: float) -> dict[str, Tensor]:
        """The map learns from mixed light alone, and the gate keeps it away from the rest."""
        light_map = LightMap(*network(batch["planes"]))
        gate = GATE_WEIGHT * F.binary_cross_entropy_with_logits(light_map.mixed_logit, batch["is_mixed"])
        mixed = batch["is_mixed"] > 0
        mixed[0] = True  # a small batch may have none
        results = relight(batch["pixels"][mixed], LightMap(*(part[mixed] for part in light_map)))
        return {"gate": gate, "pixel": delta_e_loss(results, batch["truths"][mixed])}

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """The pixel loss without and with the map, under two lights and under one."""
        rows = [
            (_sampled(corrected), relight(_sampled(corrected), self.mapper(corrected)), _sampled(truths), is_mixed)
            for corrected, truths, is_mixed in self.held_out
        ]
        before, after, truths, is_mixed = map(torch.cat, zip(*rows, strict=True))
        return {
            f"{lights}_{mode}": delta_e_loss(pixels[chosen], truths[chosen]).item()
            for lights, chosen in (("two_lights", is_mixed), ("one_light", ~is_mixed))
            for mode, pixels in (("global", before), ("local", after))
            if chosen.any()
        }

    def rank(self, scores: dict[str, float]) -> float:
        return scores.get("two_lights_local", 0) + scores.get("one_light_local", 0)
