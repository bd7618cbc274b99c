"""What a run leaves in its output folder. A kill at any moment leaves a whole checkpoint and a whole model."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from accelerate import Accelerator

from modeling_wblut import WBLUTModel
from modeling_wblut.errors import WBLUTError
from training.recipe import Recipe

_FREE_TO_CHANGE = {"output_dir", "checkpoint_steps", "num_workers", "report_to"}


@dataclass
class Progress:
    settings: dict[str, Any]
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)


def _checkpoints(folder: Path) -> list[Path]:
    return sorted(folder.glob("checkpoint-[0-9]*"))


def resume(accelerator: Accelerator, recipe: Recipe) -> Progress:
    """Load the output folder's checkpoint, or start the folder with one."""
    settings = {name: value for name, value in asdict(recipe).items() if name not in _FREE_TO_CHANGE}
    settings = json.loads(json.dumps(settings | {"processes": accelerator.num_processes}))
    folder = Path(recipe.output_dir)
    if not (found := _checkpoints(folder)):
        if (folder / "model.safetensors").exists():
            raise WBLUTError(f"{folder} already holds a model: choose another --output_dir")
        accelerator.wait_for_everyone()
        save_checkpoint(accelerator, folder, Progress(settings))
        return Progress(settings)
    progress = Progress(**json.loads((found[-1] / "progress.json").read_text(encoding="utf-8")))
    if changed := [name for name in settings if settings[name] != progress.settings.get(name)]:
        raise WBLUTError(f"{folder} holds a run with other {', '.join(changed)}: choose another --output_dir")
    accelerator.load_state(str(found[-1]))
    return progress


def save_checkpoint(accelerator: Accelerator, folder: Path, progress: Progress) -> None:
    partial = folder / "checkpoint-partial"
    accelerator.save_state(str(partial))
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        (partial / "progress.json").write_text(json.dumps(asdict(progress), indent=1), encoding="utf-8")
        partial.rename(folder / f"checkpoint-{progress.step:09}")
        for older in _checkpoints(folder)[:-1]:
            shutil.rmtree(older)
    accelerator.wait_for_everyone()


def save_model(model: WBLUTModel, folder: Path, scores: dict[str, float]) -> None:
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        model.save_pretrained(scratch)
        Path(scratch, "validation.json").write_text(json.dumps(scores, indent=1), encoding="utf-8")
        for path in sorted(Path(scratch).iterdir()):
            path.replace(folder / path.name)
