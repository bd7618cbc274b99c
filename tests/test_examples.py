"""Every Python block of the README, the card and the Python page runs, each file's blocks in order."""

import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

from modeling_wblut import DEFAULT_CHECKPOINT
from modeling_wblut.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("name", ["README.md", "model_card.md", "docs/python.md"])
def test_the_examples_run(name, tmp_path, monkeypatch):
    text = (ROOT / name).read_text(encoding="utf-8")
    if not (blocks := list(BLOCK.finditer(text))):
        pytest.skip("no Python examples")
    # What the examples take for granted: a photo, a folder, and what the two `wblut export` commands write.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    (tmp_path / "modules").mkdir()
    shutil.copy(ROOT / "space/examples/astronaut.jpg", "photo.jpg")
    shutil.copytree(ROOT / "space/examples", "card")
    shutil.copy(Path(DEFAULT_CHECKPOINT, "model.onnx"), "model.onnx")
    assert main(["export", "-o", "wblut-hub"]) == 0

    monkeypatch.setitem(sys.modules, "examples", script := ModuleType("examples"))  # so that its functions pickle
    for block in blocks:
        above = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback gives the file's line
        exec(compile(above + block[1], ROOT / name, "exec"), vars(script))
