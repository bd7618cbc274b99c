"""Train a wblut model: accelerate launch training/train.py --help"""

import math
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

# Run as a script, Python looks in training/ for modules; the package `training` is one level up.
if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device, set_seed
from torch.utils.data import DataLoader
from transformers.utils import logging

from modeling_wblut import WBLUTModel
from modeling_wblut.errors import WBLUTError
from training.checkpoints import resume, save_checkpoint, save_model
from training.initialize import build_model
from training.losses import compute_losses
from training.pictures import Pictures
from training.recipe import Recipe, parse_recipe
from training.simulator import Simulator
from training.triplets import Triplets, collate
from training.validation import Validation

_WARMUP_SHARE = 0.03
_MAX_GRADIENT_NORM = 5.0
# The basis LUTs' entries are small and a pretrained backbone has much to forget, so both learn more slowly.
_RATE_SHARES = {"bases.": 0.2, "encoder.backbone.": 0.5}


def build_optimizer(model: WBLUTModel, recipe: Recipe) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    shares = _RATE_SHARES if model.config.fusion == "residual" else {}
    for name, parameter in model.named_parameters():
        share = next((share for prefix, share in shares.items() if name.startswith(prefix)), 1.0)
        decay = recipe.weight_decay if name.endswith("weight") and parameter.ndim > 1 else 0.0
        groups.setdefault((share, decay), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": group, "share": share, "weight_decay": decay} for (share, decay), group in groups.items()],
        fused=True,
    )


def learning_rate(recipe: Recipe, progress: float) -> float:
    if recipe.schedule == "constant":
        return recipe.learning_rate
    return recipe.learning_rate * min(1, progress / _WARMUP_SHARE) * (1 + math.cos(math.pi * progress)) / 2


def batches(accelerator: Accelerator, triplets: Triplets, steps_per_epoch: int, first_step: int) -> Iterator[dict]:
    """This process's batches from a step on. Each process makes only its own triplets."""
    recipe = triplets.recipe
    step_size = recipe.batch_size * recipe.gradient_accumulation_steps * accelerator.num_processes
    length = steps_per_epoch * step_size
    for epoch in range(first_step // steps_per_epoch, recipe.epochs):
        done = max(0, first_step * step_size - epoch * length)
        loader = DataLoader(
            triplets.epoch(epoch, length),
            batch_size=recipe.batch_size,
            sampler=range(done + accelerator.process_index, length, accelerator.num_processes),
            collate_fn=collate,
            num_workers=recipe.num_workers,
            pin_memory=accelerator.device.type == "cuda",
            generator=torch.Generator(),  # leaves the global generator as a checkpoint restored it
        )
        yield from (send_to_device(batch, accelerator.device, non_blocking=True) for batch in loader)


def selection_score(scores: dict[str, float]) -> float:
    """What "best on validation" minimises. Harm to correct photos counts, or a bolder model would always win."""
    return scores["cast_delta_e"] + scores["correct_delta_e"] / 4


def train(recipe: Recipe) -> dict[str, float]:
    """Train or resume a run, leave its best model in the output folder, and return that model's validation scores."""
    logging.disable_progress_bar()
    folder = Path(recipe.output_dir)
    accelerator = Accelerator(
        mixed_precision=None if recipe.mixed_precision == "auto" else recipe.mixed_precision,
        gradient_accumulation_steps=recipe.gradient_accumulation_steps,
        log_with=list(recipe.report_to) or None,
        project_dir=folder,
    )
    with accelerator.main_process_first():
        pictures = Pictures(recipe)
    simulator = Simulator(recipe.cast_count, recipe.seed, recipe.warmth)
    set_seed(recipe.seed)
    model = build_model(recipe, simulator).train()
    set_seed(recipe.seed, device_specific=True)
    triplets = Triplets(pictures, simulator, recipe, model.thumbnail_size)
    validation = Validation(pictures, model.thumbnail_size)
    wrapped, optimizer = accelerator.prepare(model, build_optimizer(model, recipe))
    progress = resume(accelerator, recipe)
    accelerator.init_trackers("wblut", {name: str(value) for name, value in asdict(recipe).items()})

    step_size = recipe.batch_size * recipe.gradient_accumulation_steps * accelerator.num_processes
    steps_per_epoch = math.ceil(len(pictures.training) / step_size)
    steps = steps_per_epoch * recipe.epochs
    accelerator.print(
        f"{len(pictures.training)} anchors, {len(pictures.validation)} held out; step {progress.step} of {steps}"
    )
    totals: dict[str, torch.Tensor] = {}
    count, data_seconds = 0, 0.0
    started = waiting_since = time.perf_counter()
    for batch in batches(accelerator, triplets, steps_per_epoch, progress.step):
        data_seconds += time.perf_counter() - waiting_since
        share_done = (progress.step + 0.5) / steps
        with accelerator.accumulate(wrapped):
            losses = compute_losses(wrapped, batch, recipe, share_done)
            accelerator.backward(sum(losses.values()))
            if accelerator.sync_gradients and recipe.schedule == "cosine":
                accelerator.clip_grad_norm_(wrapped.parameters(), _MAX_GRADIENT_NORM)
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(recipe, share_done) * group["share"]
            optimizer.step()
            optimizer.zero_grad()
        totals = {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
        count += 1
        progress.step += accelerator.sync_gradients

        if accelerator.sync_gradients and (progress.step % recipe.checkpoint_steps == 0 or progress.step == steps):
            seconds = time.perf_counter() - started
            report = {"step": progress.step, **validation.score(model.eval())}
            report |= {f"{name}_loss": total.item() / count for name, total in totals.items()}
            report |= {"batch_ms": 1000 * seconds / count, "data_share": data_seconds / seconds}
            accelerator.log(report, step=progress.step)
            accelerator.print("  ".join(f"{name} {round(value, 3)}" for name, value in report.items()), flush=True)
            if not math.isfinite(report["pixel_loss"]):
                raise WBLUTError("the loss is no longer finite: lower --learning_rate, in a new --output_dir")
            progress.history.append(report)
            if accelerator.is_main_process and min(progress.history, key=selection_score) is report:
                save_model(model, folder, report)
            save_checkpoint(accelerator, folder, progress)
            model.train()
            totals, count, data_seconds, started = {}, 0, 0.0, time.perf_counter()
        waiting_since = time.perf_counter()
    accelerator.end_training()
    return min(progress.history, key=selection_score)


def main() -> None:
    try:
        recipe = parse_recipe(sys.argv[1:])
        best = train(recipe)
    except WBLUTError as error:
        sys.exit(f"train.py: {error}")
    print(f"The best model, from step {best['step']}, is in {recipe.output_dir}")


if __name__ == "__main__":
    main()
