"""A run's record, progress.json in its checkpoint: its settings, how far it is, and its scores so far."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from modeling_wblut.errors import UsageError

from .recipe import TrainingRecipe

VERSION = 2
_NAME = "progress.json"
_FREE_TO_CHANGE = {"output_dir", "checkpoint_steps", "num_workers", "report_to"}


@dataclass
class RunRecord:
    settings: dict[str, Any]
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    version: int = 1  # of the release that started the run. 0.1.0 wrote none.

    def write(self, checkpoint: Path) -> None:
        (checkpoint / _NAME).write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")


def find_checkpoints(folder: Path) -> list[Path]:
    """The whole ones, oldest first."""
    return sorted(folder.glob("checkpoint-[0-9]*"))


def read_progress(folder: Path) -> RunRecord | None:
    if not (found := find_checkpoints(folder)):
        return None
    try:
        stored = json.loads((found[-1] / _NAME).read_bytes())
        if stored.get("version", 1) > VERSION:
            raise UsageError(f"{folder} holds a run of a later wblut: upgrade, or choose another --output_dir")
        return RunRecord(**stored)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{found[-1]} is not a checkpoint of wblut train: choose another --output_dir") from error


def _settings(recipe: TrainingRecipe) -> dict[str, Any]:
    return json.loads(
        json.dumps({name: value for name, value in asdict(recipe).items() if name not in _FREE_TO_CHANGE})
    )


def start_or_resume(recipe: TrainingRecipe, processes: int) -> RunRecord:
    """The record of the run in the output folder, if that is this recipe's, or a new one for an unused folder."""
    folder, settings = Path(recipe.output_dir), _settings(recipe) | {"processes": processes}
    if (progress := read_progress(folder)) is None:
        refuse_a_model_in(folder)
        return RunRecord(settings, version=VERSION)
    stored = _settings(TrainingRecipe()) | progress.settings
    if changed := [name for name in settings if settings[name] != stored.get(name)]:
        raise UsageError(f"{folder} holds a run with other {', '.join(changed)}: choose another --output_dir")
    return progress


def refuse_a_model_in(folder: Path) -> None:
    if (folder / "model.safetensors").exists():
        raise UsageError(f"{folder} already holds a model: choose another --output_dir")
