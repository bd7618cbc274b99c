"""`wblut lut` on clips."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import modeling_wblut as wb
from modeling_wblut.cli import main, options
from modeling_wblut.controls import Controls
from modeling_wblut.luts import map_colors
from modeling_wblut.spaces import from_cicp
from modeling_wblut.thumbnail import ImageInMemory
from modeling_wblut.video.shots import find_stretches
from tests.support.gray_world import COOL, WARM, GrayWorld, cast_left, scene
from tests.support.video_files import LOSSLESS, read_clip, write_clip

SIZE = (64, 48)
BLUE, ORANGE = scene(COOL, SIZE), scene(WARM, SIZE)
BT2020 = f"{LOSSLESS}10le -vf scale=out_color_matrix=bt2020 -color_primaries bt2020 -colorspace bt2020nc -color_trc"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "method_from", lambda _: GrayWorld())


def wblut(command):
    return main(command.split())


def fixes(cube, picture):
    return cast_left(255 * map_colors(wb.read_lut(cube), picture / 255)) < 2.5


def cubes():
    return sorted(path.name for path in Path("luts").rglob("*.cube"))


def test_each_input_and_each_shot_gets_its_own_lut(capsys):
    write_clip("two.mp4", [BLUE] * 10 + [ORANGE] * 15)
    write_clip("one.mov", [ORANGE] * 5)
    Image.fromarray(BLUE).save("one.png")
    Path("bad.mp4").write_text("no video")
    assert wblut("lut two.mp4 bad.mp4 one.mov one.png -o luts/") == 1
    assert cubes() == ["one.mov.cube", "one.png.cube", "two_shot1_0.00s-0.40s.cube", "two_shot2_0.40s-1.00s.cube"]
    assert all(map(fixes, [f"luts/{name}" for name in cubes()], [ORANGE, BLUE, BLUE, ORANGE]))
    said = capsys.readouterr().err
    assert "for 0.40 s to 1.00 s" in said and "Wrote 4 LUTs" in said and "bad.mp4: not a video" in said

    assert wblut("lut two.mp4 -o luts") == 1 and "--overwrite" in capsys.readouterr().err
    assert wblut("lut two.mp4 -o luts --overwrite --series") == 0
    assert cubes() == ["one.mov.cube", "one.png.cube", "two.cube"]


def test_one_file_is_refused_for_unlike_shots(capsys):
    write_clip("two.mp4", [BLUE] * 10 + [ORANGE] * 15)
    assert wblut("lut two.mp4 -o look.cube") == 1
    assert "its light changes at 0.40 s" in capsys.readouterr().err and not Path("look.cube").exists()
    assert wblut("lut two.mp4 -o look.cube --series") == 0 and fixes("look.cube", ORANGE)


def test_two_inputs_of_one_name_are_refused(capsys):
    for card in "a", "b":
        Path(card).mkdir()
        Image.fromarray(BLUE).save(f"{card}/1.png")
    assert wblut("lut a b -o luts/") == 2 and "would both become" in capsys.readouterr().err
    assert wblut("lut . -o luts/") == 0 and cubes() == ["1.cube", "1.cube"]


@pytest.mark.parametrize(
    ("frames", "starts"),
    [
        ([ORANGE] * 20 + [ORANGE[::-1] // 2] * 20, [0]),  # a cut under one light
        ([ORANGE] * 20 + [BLUE] * 2 + [ORANGE] * 20, [0]),  # a flash
        ([0 * ORANGE] * 20 + [ORANGE] * 20, [0]),  # a black lead-in
        ([ORANGE] * 13 + [BLUE] * 8 + [ORANGE] * 20, [0, 13, 21]),
        ([ORANGE] * 30 + list(np.linspace(ORANGE, BLUE, 40).astype(np.uint8)) + [BLUE] * 30, [0, 42, 62]),  # a dissolve
    ],
)
def test_a_clip_is_split_only_where_the_light_changes(frames, starts):
    timed = [(ImageInMemory(frame), index / 25, (index + 1) / 25) for index, frame in enumerate(frames)]
    found = find_stretches(timed, len(frames) / 25, GrayWorld(), Controls())
    assert [25 * stretch.start for stretch in found] == pytest.approx(starts, abs=5 if len(frames) == 100 else 0.01)


@pytest.mark.parametrize(("name", "transfer"), [("arib-std-b67", 18), ("smpte2084", 16), ("bt709", 1)])
def test_a_cube_does_to_its_clip_what_correct_does(name, transfer, capsys):
    light = np.linspace(0.03, 2 if transfer > 1 else 0.6, 64)[:, None] * np.ones((2, 48, 1, 3)) * (1.3, 1, 0.7)
    write_clip("a.mp4", (255 * from_cicp(9, transfer).encode(light)).round().astype(np.uint8), f"{BT2020} {name}")
    assert wblut("lut a.mp4 -o a.cube") == wblut("correct a.mp4 -o b.mp4") == wblut("apply a.cube a.mp4 -o c.mp4") == 0
    source, corrected, applied = (read_clip(path, format="rgb48le") / 257 for path in ("a.mp4", "b.mp4", "c.mp4"))
    in_an_editor = 255 * map_colors(wb.read_lut("a.cube"), source / 255)
    assert np.abs(corrected - source).mean() > 3
    assert np.abs(in_an_editor - corrected).mean() < 0.4 and np.abs(applied - corrected).mean() < 0.4

    write_clip("plain.mp4", [ORANGE])
    assert wblut("lut a.mp4 plain.mp4 -o both.cube") == 2 and "different colour spaces" in capsys.readouterr().err
