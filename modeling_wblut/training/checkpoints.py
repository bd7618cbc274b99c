"""What a run leaves in its output folder. A kill at any moment leaves a whole checkpoint and a whole model."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from modeling_wblut.modeling_wblut import WBLUTModel

from .progress import RunRecord, find_checkpoints

if TYPE_CHECKING:
    from accelerate import Accelerator


def save_checkpoint(accelerator: "Accelerator", folder: Path, progress: RunRecord) -> None:
    partial = folder / "checkpoint-partial"
    if progress.step:  # the recipe alone gives the start
        accelerator.save_state(str(partial))
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        partial.mkdir(parents=True, exist_ok=True)
        progress.write(partial)
        partial.rename(folder / f"checkpoint-{progress.step:09}")
        for older in find_checkpoints(folder)[:-1]:
            shutil.rmtree(older)
    accelerator.wait_for_everyone()


def save_model(model: WBLUTModel, folder: Path, scores: dict[str, float]) -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        model.save_pretrained(scratch)
        Path(scratch, "validation.json").write_text(json.dumps(scores, indent=1), encoding="utf-8")
        for path in sorted(Path(scratch).iterdir()):
            path.replace(folder / path.name)
