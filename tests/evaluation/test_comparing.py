import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from modeling_wblut import evaluate
from modeling_wblut.cli import main
from tests.support.gray_world import COOL, WARM, scene


def write(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


@pytest.fixture(autouse=True)
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, cast in ("a", WARM), ("b", COOL):
        write(f"set/input/{folder}/1.png", scene(cast))
        write(f"set/truth/{folder}/1.png", scene())
        write(f"=theirs/{folder}/1.tif", scene().repeat(2, 0).repeat(2, 1))


def test_a_comparison_has_what_each_scores_alone(capsys):
    rows = "--method none,grw --outputs =theirs --method wblut --correction shift --local"
    assert main(f"evaluate set {rows} --json --csv all.csv".split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert list(found) == ["none", "grw", "=theirs/", "wblut"]
    assert found["=theirs/"]["delta_e"]["q3"] == 0
    assert found["none"]["mse"]["mean"] == pytest.approx(((scene(WARM) - scene().astype(float)) ** 2).mean(), rel=1e-4)
    assert main(["evaluate", "--method", "grw", "--correction", "shift", "set", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == found["grw"]
    table = list(csv.DictReader(Path("all.csv").read_text().splitlines()))
    assert [row["method"] for row in table[::2]] == ["none", "grw", "'=theirs/", "wblut"]


def test_a_picture_that_one_method_lacks_leaves_every_row(capsys):
    Path("=theirs/b/1.tif").unlink()
    assert main(["evaluate", "set", "--method", "none", "--outputs", "=theirs"]) == 1
    printed = capsys.readouterr()
    assert f"{Path('set/input/b/1.png')}: no output" in printed.err
    header, none, theirs = (line.split() for line in printed.out.splitlines())
    assert header[:3] == ["1", "image", "ΔE2000"] and theirs[:2] == ["=theirs/", "0.00"]
    assert none[1] == f"{next(iter(evaluate('set', 'none').scores.values()))['delta_e']:.2f}"


def test_bad_results_are_named():
    write("=theirs/a/1.tif", np.rot90(scene()))
    Path("=theirs/b/1.tif").write_bytes(b"")
    turned, empty = evaluate("set", outputs="=theirs").failed.values()
    assert "1.tif has another shape" in turned and "1.tif: the file is empty" in empty
    assert all("uint8" in cause for cause in evaluate("set", lambda pixels: pixels / 255).failed.values())
    with pytest.raises(ValueError, match="take no method"):
        evaluate("set", "grw", outputs="=theirs")
    with pytest.raises(ValueError, match="strength applies only"):
        evaluate("set", "none", strength=2)


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--outputs set/input", "move it out"),
        ("--outputs other", "no file has the name of an input"),
        ("--outputs =theirs --local", "--local applies only"),
        ("--method none --correction shift", "--correction applies only"),
        ("--method none,grw --local", "needs a light map"),
        ("--method grw --model grw", "./NAME"),
    ],
)
def test_wrong_usage(capsys, options, cause):
    write("other/x.png", scene())
    assert main(f"evaluate set {options}".split()) == 2
    assert cause in capsys.readouterr().err
