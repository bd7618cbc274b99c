"""As on Intel Macs and Windows on ARM, where PyTorch cannot be installed."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)

import numpy as np, pytest
import modeling_wblut as wb
from modeling_wblut.cli import main

assert wb.correct(np.full((8, 8, 3), 99, np.uint8)).shape == (8, 8, 3)
with pytest.raises(ImportError, match="need PyTorch"):
    wb.WBLUTModel
assert main(["info"]) == 0
assert main(["export", "-o", sys.argv[1]]) == 1
"""


def test_only_what_needs_torch_fails_and_says_why(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, tmp_path / "a.onnx"], capture_output=True, text=True, cwd=ROOT
    )
    assert done.returncode == 0, done.stderr
    assert "lookup on cpu" in done.stdout and "wblut: WBLUTModel, --model, --device, export" in done.stderr


@pytest.mark.parametrize(
    ("system", "machine", "has_torch"),
    [("darwin", "x86_64", False), ("win32", "ARM64", False), ("darwin", "arm64", True), ("win32", "AMD64", True)],
)
def test_torch_is_required_only_where_it_has_wheels(system, machine, has_torch):
    lines = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    where = {"sys_platform": system, "platform_machine": machine}
    names = {one.name for one in map(Requirement, lines) if not one.marker or one.marker.evaluate(where)}
    assert ("torch" in names, "transformers" in names, "onnxruntime" in names) == (has_torch, has_torch, True)
