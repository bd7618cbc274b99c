"""The one training loop, with its validation, its checkpoints and its resuming."""

import math
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Protocol

import datasets
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from accelerate.utils import set_seed
from filelock import FileLock
from torch import Tensor, nn

from modeling_wblut.errors import WBLUTError
from modeling_wblut.modeling_wblut import WBLUTModel
from modeling_wblut.simulation.simulator import Simulator

from .checkpoints import save_checkpoint, save_model
from .initialize import build_model
from .judge import JudgeTask
from .light import LightMapTask
from .model_task import KeepingTask, ModelTask
from .optimizer import build_optimizer, set_learning_rate
from .pictures import Pictures
from .precision import mixed_precision
from .progress import VERSION, RunRecord, find_checkpoints, start_or_resume
from .recipe import TrainingRecipe
from .triplets import Triplets


class Task(Protocol):
    """What is trained, on what, and how it is judged."""

    @property
    def model(self) -> WBLUTModel:
        """What the output folder gets."""

    @property
    def network(self) -> nn.Module:
        """The part of it that learns."""

    steps: int

    def batches(self, step: int) -> Iterator[dict[str, Tensor]]:
        """This process's batches after `step`, the same whether or not the run was broken there."""

    def losses(self, network: nn.Module, batch: dict[str, Tensor], share_done: float) -> dict[str, Tensor]:
        """The weighted terms of the loss. `network` is as accelerate has wrapped it."""

    def validate(self) -> dict[str, float]:
        """Scores on the held-out scenes."""

    def rank(self, scores: dict[str, float]) -> float:
        """What the best model has least of."""


def run(recipe: TrainingRecipe) -> dict[str, float]:
    """Train or resume a run, leave a model in the output folder, and return that model's validation scores."""
    folder = Path(recipe.output_dir)
    AcceleratorState._reset_state()  # or a second run in one process would have to keep the first one's precision
    accelerator = Accelerator(
        mixed_precision=mixed_precision(recipe),
        gradient_accumulation_steps=recipe.gradient_accumulation_steps,
        log_with=list(recipe.report_to) or None,
        project_dir=folder,
    )
    progress = start_or_resume(recipe, accelerator.num_processes)
    checkpoints = find_checkpoints(folder)
    accelerator.wait_for_everyone()  # all have read the folder before any writes to it
    task = _prepare(recipe, accelerator, resumes=progress.step > 0)
    network, optimizer = accelerator.prepare(task.network, build_optimizer(task.network, recipe))
    accelerator.init_trackers("wblut", {name: str(value) for name, value in asdict(recipe).items()})

    def chosen() -> dict[str, float]:
        return min(progress.history, key=task.rank) if recipe.save == "best" else progress.history[-1]

    def judge(measures: dict[str, float]) -> None:
        task.network.eval()
        report = {"step": progress.step, **task.validate(), **measures}
        task.network.train()
        accelerator.log(report, step=progress.step)
        accelerator.print("  ".join(f"{name} {round(value, 3)}" for name, value in report.items()), flush=True)
        if not math.isfinite(sum(measures.values())):
            raise WBLUTError("the loss is no longer finite: lower --learning_rate, in a new --output_dir")
        progress.history.append(report)
        if accelerator.is_main_process and chosen() is report:
            save_model(task.model, folder, report)

    if not checkpoints:
        save_checkpoint(accelerator, folder, progress)
    if progress.step:
        if progress.version < VERSION:  # its scores were taken on other casts
            task.network.eval()
            progress.history = [chosen() | task.validate()]
        accelerator.load_state(str(checkpoints[-1]))
    accelerator.print(f"step {progress.step} of {task.steps}", flush=True)
    if not progress.step and recipe.purpose == "tune":
        judge({})

    task.network.train()
    totals: dict[str, Tensor] = {}
    count, data_seconds = 0, 0.0
    started = waiting_since = time.perf_counter()
    for batch in task.batches(progress.step):
        data_seconds += time.perf_counter() - waiting_since
        share_done = (progress.step + 0.5) / task.steps
        with accelerator.accumulate(network):
            losses = task.losses(network, batch, share_done)
            accelerator.backward(sum(losses.values()))
            if accelerator.sync_gradients and recipe.max_gradient_norm:
                accelerator.clip_grad_norm_(network.parameters(), recipe.max_gradient_norm)
            set_learning_rate(optimizer, recipe, share_done)
            optimizer.step()
            optimizer.zero_grad()
        totals = {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
        count += 1
        progress.step += accelerator.sync_gradients

        if accelerator.sync_gradients and (progress.step % recipe.checkpoint_steps == 0 or progress.step == task.steps):
            seconds = time.perf_counter() - started
            measures = {f"{name}_loss": total.item() / count for name, total in totals.items()}
            judge(measures | {"batch_ms": 1000 * seconds / count, "data_share": data_seconds / seconds})
            save_checkpoint(accelerator, folder, progress)
            totals, count, data_seconds, started = {}, 0, 0.0, time.perf_counter()
        waiting_since = time.perf_counter()
    accelerator.print(_summary(progress, chosen(), recipe))
    accelerator.end_training()
    return chosen()


def _prepare(recipe: TrainingRecipe, accelerator: Accelerator, resumes: bool) -> Task:
    simulator = Simulator(recipe.cast_count, recipe.seed, recipe.warmth, recipe.everyday_share)
    # One process fills the caches while the others wait. Unlike a barrier, a lock has no time limit.
    key = zlib.crc32(bytes(Path(recipe.output_dir).absolute()))
    with FileLock(Path(datasets.config.HF_DATASETS_CACHE, f"wblut-{key:08x}.lock")):
        set_seed(recipe.seed)
        model = build_model(recipe, simulator, resumes)
        pictures = Pictures(recipe, accelerator.device)
    accelerator.print(f"{len(pictures.training)} anchors, {len(pictures.validation)} held out")
    if pictures.unmasked_charts:
        accelerator.print(f"{pictures.unmasked_charts} pairs have no mask file, so any colour chart in them shows")
    set_seed(recipe.seed, device_specific=True)
    tuning = KeepingTask if recipe.keep_weight else ModelTask
    tasks: dict[str, Callable[..., Task]] = {
        "new": ModelTask,
        "tune": tuning,
        "judge": JudgeTask,
        "light_map": LightMapTask,
    }
    return tasks[recipe.purpose](model, Triplets(pictures, simulator, recipe, model.thumbnail_size), accelerator)


def _summary(progress: RunRecord, saved: dict[str, float], recipe: TrainingRecipe) -> str:
    folder = Path(recipe.output_dir)
    if not saved["step"]:
        return f"No step did better on the held-out scenes than the start, so {folder} holds the model unchanged"
    first = progress.history[0]
    scores = [] if first["step"] else [name for name in first if name != "step"]
    table = [f"{name:20}{first[name]:8.2f}{saved[name]:8.2f}" for name in scores]
    heading = [f"{'held out':20}{'before':>8}{'after':>8}"] if table else []
    return "\n".join([*heading, *table, f"The {recipe.save} model, from step {saved['step']}, is in {folder}"])
