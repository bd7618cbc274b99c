import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2lab

from modeling_wblut import WBLUTError, estimate, evaluate
from modeling_wblut.cli import main
from modeling_wblut.color import linear_to_srgb, srgb_to_linear
from modeling_wblut.evaluation.metrics import cast_left
from modeling_wblut.evaluation.snapshots import Snapshot, read_snapshots, summarize_snapshots

HEADER = "file,kind,left,top,right,bottom\n"
LABELS = HEADER + "a.png,warm,2,1,6,5\nb.png,keep,,,,\n"
ORANGE = (220, 150, 60)


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set/input").mkdir(parents=True)
    pixels = np.full((8, 12, 3), (230, 90, 10), np.uint8)
    pixels[1:5, 2:6] = ORANGE
    for name in "a.png", "b.png":
        Image.fromarray(pixels).save(f"set/input/{name}")
    Path("set/labels.csv").write_text(LABELS)


def test_the_cast_is_the_chroma_in_the_box_and_dimming_gains_nothing():
    patch = np.array([[ORANGE]], np.uint8)
    chroma = np.hypot(*rgb2lab(patch)[0, 0, 1:])
    summary = evaluate("set", "none").summary
    assert summary["cast_left_median"] == summary["warm_median"] == pytest.approx(chroma, abs=0.02)
    assert (summary["failed"], summary["keep_moved"]) == (1, 0) and "flagged" not in summary
    dimmed = (linear_to_srgb(srgb_to_linear(patch / 255) / 4) * 255).round()
    assert cast_left(dimmed, patch) == pytest.approx(chroma, abs=0.5)
    assert cast_left(np.full_like(patch, 90), patch) == pytest.approx(0, abs=1e-6)


def test_the_figures():
    rows = [("warm", 2, 0), ("warm", 10, 1), ("cool", 30, 1), ("cool", 12, 0), ("keep", 6, 0), ("keep", 1, 0)]
    scores = {}
    for number, (kind, value, flagged) in enumerate([*rows, ("graphic", 9, 1)]):
        box = (0, 0, 1, 1) if kind in ("warm", "cool") else None
        scores[Snapshot(Path(str(number)), kind, box)] = {"cast_left" if box else "moved": value, "flagged": flagged}
    casts = {"cast_left_median": 11, "cast_left_mean": 13.5, "failed": 0.5, "warm_median": 6, "cool_median": 21}
    others = {"keep_moved": 3.5, "graphic_moved": 9, "flagged": 2 / 6, "caught": 1 / 3}
    assert summarize_snapshots(scores) == pytest.approx(casts | others)


def test_a_method_scores_as_what_it_writes_and_flags_as_it_estimates(capsys):
    assert main(["correct", "set/input", "-o", "out", "--method", "grw"]) == 0
    assert main(["evaluate", "set/labels.csv", "--method", "grw", "--outputs", "out", "--json"]) == 0
    run, written = json.loads(capsys.readouterr().out).values()
    assert estimate("set/input/a.png", "grw").doubts
    assert run == pytest.approx(written | {"flagged": 1, "caught": 1})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LABELS.replace("\n", "\r\n"),
        "sep=;\n" + LABELS.replace(",", ";"),
        LABELS.replace(",", "\t"),
        f"My labels\n\n{LABELS},,,,,\n{HEADER}",
        HEADER.upper() + '"a.png", Warm ,2.0,1.0,6.0,5.0,\nb.png,KEEP',
        "note,bottom,right,top,left,kind,file\nx,5,6,1,2,warm,a.png\n,,,,,keep,b.png",
    ],
)
def test_labels_as_people_save_them(text):
    Path("set/labels.csv").write_bytes(text.encode())
    expected = [
        Snapshot(Path("set/input/a.png"), "warm", (2, 1, 6, 5)),
        Snapshot(Path("set/input/b.png"), "keep", None),
    ]
    assert read_snapshots(Path("set/labels.csv")) == expected


@pytest.mark.parametrize(
    "text, cause",
    [
        (HEADER, "lists no photos"),
        ("file,kind,x,y,w,h\n", "needs the columns file,kind,left"),
        (HEADER + "a.png,warm,0.1,0.1,0.5,0.5", "line 2: a box is whole pixels"),
        (HEADER + "a.png,warm,0,0,1.000,5", "line 2: a box is whole pixels"),
        (HEADER + "a.png,warm,6,1,2,5", "left < right"),
        (HEADER.strip() + ",people\na.png,warm,1,3,5,7", "line 2: 6 fields"),
        (HEADER + "a.png,kep,,,,", "kep needs a box"),
        (HEADER + "a.png,keep,2,1,6,5", "has no box"),
        (LABELS + "a.png,keep", "line 4: a.png is listed twice"),
    ],
)
def test_bad_labels_get_their_cause(text, cause):
    Path("set/labels.csv").write_text(text)
    with pytest.raises(WBLUTError, match=cause):
        evaluate("set", "none")


def test_a_box_outside_and_a_missing_file_fail_alone():
    Path("set/labels.csv").write_text(HEADER + "a.png,warm,2,1,13,5\nb.png,keep\nc.png,keep")
    found = evaluate("set", "none")
    outside, missing = found.failed.values()
    assert "not within the 12×8" in outside and "no such file" in missing
    assert found.summary == {"keep_moved": 0}


@pytest.mark.parametrize(
    "options", ["set --csv set/labels.csv", "set/labels.csv --csv set/labels.csv", "set --unharmed"]
)
def test_wrong_usage_leaves_the_labels(options):
    assert main(f"evaluate {options} --method none".split()) == 2
    assert Path("set/labels.csv").read_text() == LABELS
