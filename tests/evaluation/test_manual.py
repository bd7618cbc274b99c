"""Every command and Python block of docs/evaluation.md runs, on its own example of a labels file."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from modeling_wblut import DEFAULT_CHECKPOINT
from modeling_wblut.cli import main
from tests.support.gray_world import WARM, scene

PAGE = (Path(__file__).parents[2] / "docs/evaluation.md").read_text(encoding="utf-8")


def blocks(language):
    found = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def data_sets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (labels,) = blocks("csv")
    names = ["pairs/input/a.png", "pairs/truth/a.png", "theirs/a.png"]
    for name in *names, *(f"snapshots/input/{line.split(',')[0]}" for line in labels.splitlines()[1:]):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene(WARM if "input" in name else (1, 1, 1), (320, 240))).save(name)
    Path("snapshots/labels.csv").write_text(labels)


@pytest.mark.parametrize("line", "".join(blocks("sh")).splitlines())
def test_the_commands_run(line, capsys):
    if "runs/tuned" in line:
        shutil.copytree(DEFAULT_CHECKPOINT, "runs/tuned")
    assert main(shlex.split(line, comments=True)[1:]) == 0
    assert "image" in capsys.readouterr().out


def test_the_python_runs():
    exec("".join(blocks("python")), names := {})
    assert names["mine"].summary["angle"]["mean"] < 1 < names["before"].summary["angle"]["mean"]
    assert len(Path("mine.csv").read_text().splitlines()) == 2
