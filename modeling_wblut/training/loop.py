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
from accelerate import Accelerator, PartialState
from accelerate.utils import send_to_device, set_seed
from torch.utils.data import DataLoader
from transformers.utils import logging

from modeling_wblut.errors import WBLUTError
from training.checkpoints import resume, save_checkpoint, save_model
from training.initialize import build_model
from training.losses import compute_losses
from training.optimizer import build_optimizer, set_learning_rate
from training.pictures import Pictures
from training.recipe import Recipe, parse_recipe
from training.simulator import Simulator
from training.triplets import Triplets, collate, unpack
from training.validation import Validation


def batches(accelerator: Accelerator, triplets: Triplets, length: int, first: int) -> Iterator[dict]:
    """This process's batches, in epochs of `length` triplets, from triplet `first` on. It makes only its own."""
    recipe = triplets.recipe
    loader = DataLoader(
        triplets.dataset(length, recipe.epochs),
        batch_size=recipe.batch_size,
        sampler=range(first + accelerator.process_index, length * recipe.epochs, accelerator.num_processes),
        collate_fn=collate,
        num_workers=recipe.num_workers,
        pin_memory=accelerator.device.type == "cuda",
        generator=torch.Generator(),  # leaves the global generator as a checkpoint restored it
    )
    return (unpack(send_to_device(batch, accelerator.device, non_blocking=True)) for batch in loader)


def selection_score(scores: dict[str, float]) -> float:
    """What "best on validation" minimises. Harm to correct photos counts, or a bolder model would always win."""
    shares = {"cast": 1, "real": 1, "correct": 1 / 4, "intended": 1 / 8, "graphics": 1 / 8}
    return sum(share * scores.get(f"{group}_delta_e", 0) for group, share in shares.items())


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
        pictures = Pictures(recipe, accelerator.device)
    simulator = Simulator(recipe.cast_count, recipe.seed, recipe.warmth, recipe.everyday_share)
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
    for batch in batches(accelerator, triplets, steps_per_epoch * step_size, progress.step * step_size):
        data_seconds += time.perf_counter() - waiting_since
        share_done = (progress.step + 0.5) / steps
        with accelerator.accumulate(wrapped):
            losses = compute_losses(wrapped, batch, recipe, share_done)
            accelerator.backward(sum(losses.values()))
            if accelerator.sync_gradients and recipe.max_gradient_norm:
                accelerator.clip_grad_norm_(wrapped.parameters(), recipe.max_gradient_norm)
            set_learning_rate(optimizer, recipe, share_done)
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
    PartialState().print(f"The best model, from step {best['step']}, is in {recipe.output_dir}")


if __name__ == "__main__":
    main()
