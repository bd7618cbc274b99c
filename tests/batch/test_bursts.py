from pathlib import Path

import numpy as np

import modeling_wblut as wb
from tests.support.command import contents, save
from tests.support.gray_world import COOL, WARM, GrayWorld, scene


def frame(shirt=0):
    """One light, and something red that takes up more or less of the picture."""
    pixels = scene(WARM)
    pixels[:, :shirt] = 150, 30, 30
    return pixels


def test_a_burst_is_one_camera_close_in_time_under_one_light(wblut):
    for name, pixels, taken, camera in [
        ("a3", frame(), "10:00:00", "A"),
        ("a2", frame(12), "10:00:01", "A"),
        ("a1", frame(6), "10:00:20", "A"),
        ("second camera", frame(), "10:00:02", "B"),
        ("b1", scene(COOL), "10:00:22", "A"),
        ("b2", scene(COOL), "10:00:23", "A"),
        ("later", scene(COOL), "10:05:00", "A"),
        ("undated", frame(), None, "A"),
    ]:
        save(f"in/{name}.jpg", pixels, taken, camera)
    Path("in/damaged.jpg").touch()
    assert [[path.stem for path in burst] for burst in wb.find_bursts("in")] == [["a3", "a2", "a1"], ["b1", "b2"]]


def test_a_burst_shares_its_consensus_and_is_redone_when_it_grows(wblut):
    for index in range(3):
        save(f"in/{index}.png", frame(6 * index), f"10:00:0{index}")
    save("in/alone.png", scene(COOL), "11:00:00")
    *burst, alone = wb.correct_files("in", "out", GrayWorld(), bursts=True)
    for result in burst:
        np.testing.assert_array_equal(result.finding.lut, wb.estimate(list(result.burst), GrayWorld()).lut)
    assert len(burst[0].burst) == 3 and alone.burst == () and alone.cast.temperature < 0
    assert "Skipped 4 photos" in wblut("correct in -o out --bursts")[2]
    save("in/3.png", frame(14), "10:00:03")
    assert "4 photos in 1 burst." in wblut("correct in -o out --bursts")[2]
    wblut("correct in -o wanted --bursts")
    assert contents("out") == contents("wanted")
