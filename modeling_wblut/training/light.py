"""Add a light map for `--local` to a trained model: python training/train_local.py --help"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

# Run as a script, Python looks in training/ for modules; the package `training` is one level up.
if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from torch import Tensor
from torch.nn import functional as F
from transformers.utils import logging

from modeling_wblut.color import linear_to_srgb, srgb_to_linear
from modeling_wblut.errors import WBLUTError
from modeling_wblut.light_map import LightMap, LightMapper, describe
from modeling_wblut.luts import MAX_MIREDS, guide_values, shift_light
from training.checkpoints import save_model
from training.initialize import build_model
from training.losses import GATE_WEIGHT, delta_e_loss
from training.optimizer import build_optimizer, set_learning_rate
from training.pictures import Pictures
from training.recipe import CONFIGS, Recipe, parse_recipe
from training.rooms import uniform
from training.simulator import Simulator
from training.triplets import Triplets
from training.two_lights import TwoLights

_LOSS_SIDE = 16
_SCENE_BATCH = 32
_REUSES = 4  # a scene costs more to make than to learn from
_POOL_SIZE = 16384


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


def _batches(scenes: Iterator[list[Tensor]], batch_size: int) -> Iterator[list[Tensor]]:
    """Random draws from the latest scenes: the network's input, sampled pixels, their truths, and `is_mixed`."""
    pool: list[Tensor] = []
    made = used = 0
    for corrected, truths, is_mixed in scenes:
        parts = [describe(corrected), _sampled(corrected), _sampled(truths), is_mixed]
        pool = pool or [part.new_empty(_POOL_SIZE, *part.shape[1:], dtype=torch.half) for part in parts]
        for stored, part in zip(pool, parts, strict=True):
            stored[torch.arange(made, made + len(part)) % _POOL_SIZE] = part.half()
        made += len(corrected)
        while used + batch_size <= made * _REUSES:
            used += batch_size
            chosen = torch.randint(min(made, _POOL_SIZE), (batch_size,))
            *pictures, mixed = (stored[chosen].float() for stored in pool)
            yield [*(part.flip(3) if used // batch_size % 2 else part for part in pictures), mixed]


def _losses(light_map: LightMap, pixels: Tensor, truths: Tensor, is_mixed: Tensor) -> dict[str, Tensor]:
    """The map learns from mixed light alone, and the gate keeps it away from the rest."""
    losses = {"gate": GATE_WEIGHT * F.binary_cross_entropy_with_logits(light_map.mixed_logit, is_mixed)}
    mixed = is_mixed > 0
    mixed[0] = True  # a small batch may have none
    results = relight(pixels[mixed], LightMap(*(part[mixed] for part in light_map)))
    return losses | {"pixel": delta_e_loss(results, truths[mixed])}


@torch.no_grad()
def _validate(mapper: LightMapper, scenes: Iterator[list[Tensor]]) -> dict[str, float]:
    """The pixel loss without and with the map, under two lights and under one."""
    rows = [(_sampled(c), relight(_sampled(c), mapper(c)), _sampled(truths), mixed) for c, truths, mixed in scenes]
    before, after, truths, is_mixed = map(torch.cat, zip(*rows, strict=True))
    return {
        f"{lights}_{mode}": delta_e_loss(pixels[chosen], truths[chosen]).item()
        for lights, chosen in (("two_lights", is_mixed), ("one_light", ~is_mixed))
        for mode, pixels in (("global", before), ("local", after))
        if chosen.any()
    }


def train_local(recipe: Recipe) -> dict[str, float]:
    """Train a new light map in one process, leave the whole model in the output folder, and return its scores."""
    logging.disable_progress_bar()
    folder = Path(recipe.output_dir)
    if (folder / "model.safetensors").exists():
        raise WBLUTError(f"{folder} already holds a model: choose another --output_dir")
    if not recipe.init_from:
        raise WBLUTError("a light map is added to a trained model: pass --init_from")
    accelerator = Accelerator(mixed_precision=None if recipe.mixed_precision == "auto" else recipe.mixed_precision)
    if accelerator.num_processes > 1:
        raise WBLUTError("the light map trains in one process")
    folder.mkdir(parents=True, exist_ok=True)
    pictures, simulator = Pictures(recipe), Simulator(recipe.cast_count, recipe.seed)
    set_seed(recipe.seed)
    model = build_model(recipe, simulator).to(accelerator.device).eval()
    mapper = LightMapper().to(accelerator.device)
    optimizer = accelerator.prepare(build_optimizer(mapper, recipe))
    lights = TwoLights(Triplets(pictures, simulator, recipe, model.thumbnail_size))

    def scenes(rows: np.ndarray) -> Iterator[list[Tensor]]:
        for start in range(0, len(rows), _SCENE_BATCH):
            thumbnails, truths, is_mixed = lights.draw(rows[start : start + _SCENE_BATCH])
            # Other global weights are more timid or bolder, and the map should suit them too.
            strengths = uniform(0.6, 1.4, len(thumbnails), 1, 1, 1).clamp(max=1.05)
            with torch.no_grad(), accelerator.autocast():
                corrected = thumbnails.lerp(model(thumbnails.to(model.device)).reconstruction.cpu(), strengths)
            yield [part.to(model.device) for part in (corrected.clamp(0, 1), truths, is_mixed)]

    rows = np.concatenate([lights.rng.permutation(pictures.training) for _ in range(recipe.epochs)])
    steps = len(rows) * _REUSES // recipe.batch_size
    for step, (planes, *targets) in enumerate(_batches(scenes(rows), recipe.batch_size), 1):
        with accelerator.autocast():
            light_map = mapper.from_planes(planes)
        losses = _losses(light_map, *targets)
        accelerator.backward(sum(losses.values()))
        if recipe.max_gradient_norm:
            accelerator.clip_grad_norm_(mapper.parameters(), recipe.max_gradient_norm)
        set_learning_rate(optimizer, recipe, (step - 0.5) / steps)
        optimizer.step()
        optimizer.zero_grad()
        if step % recipe.checkpoint_steps == 0 or step == steps:
            print(f"step {step} of {steps}", *(f"{name}_loss {x.item():.3f}" for name, x in losses.items()), flush=True)
            if not math.isfinite(losses["pixel"].item()):
                raise WBLUTError("the loss is no longer finite: lower --learning_rate")

    scores = _validate(mapper.eval(), scenes(pictures.validation))
    model.light_mapper, model.config.maps_light = mapper, True
    save_model(model, folder, scores)
    return scores


def main() -> None:
    try:
        recipe = parse_recipe(["--config", str(CONFIGS / "local.yaml"), *sys.argv[1:]])
        scores = train_local(recipe)
    except WBLUTError as error:
        sys.exit(f"train_local.py: {error}")
    print(*(f"{name} {score:.3f}" for name, score in scores.items()), f"\nThe model is in {recipe.output_dir}")


if __name__ == "__main__":
    main()
