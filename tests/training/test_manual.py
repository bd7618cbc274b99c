"""The examples of docs/training.md."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import modeling_wblut as wb
from modeling_wblut.cli import build_parser
from modeling_wblut.cli.train import fields_from
from modeling_wblut.training.recipe_files import load_recipe

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/training.md").read_text(encoding="utf-8")


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "space/examples/cat.jpg", "photo.jpg")
    for block in re.findall(r"^```python\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL):
        exec(block, {})
    assert wb.estimate("photo.jpg", "trainer-run").lut.ndim == 4


@pytest.mark.parametrize("line", re.findall(r"^wblut (train .*)", MANUAL, re.MULTILINE))
def test_the_commands_make_a_recipe(line):
    """The other tests here run each kind of recipe."""
    arguments = build_parser().parse_args(shlex.split(line, comments=True))
    assert load_recipe(arguments.config, **fields_from(arguments)).output_dir
