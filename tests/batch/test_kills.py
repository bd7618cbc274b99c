"""A job that is killed at any point, or run twice at once, ends with the bytes of an unbroken run."""

import os
import random
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from modeling_wblut.cli import main
from tests.support.command import contents, save
from tests.support.gray_world import scene

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
JOBS = [
    "-o out --temperature 20",
    "-o out --series",
    "--in-place --temperature 20",
    "--in-place --series",
    "--in-place --bursts --tint 9",
    "--in-place --like in/a/0.jpg --tint 9",
]
WRITERS = ("record.py", "atomic.py", "saving.py", "sidecars.py", "attributes.py")


def prepare(folder, monkeypatch):
    folder.mkdir()
    monkeypatch.chdir(folder)
    for index, warmth in enumerate(np.linspace(0.1, 0.13, 6)):
        cast, taken = (1 + warmth, 1, 1 - warmth), f"10:0{index // 4}:0{index}"
        save(f"in/{'ab'[index // 3]}/{index}.{'png' if index % 2 else 'jpg'}", scene(cast), taken)
    Path("in/a/1.xmp").write_text("a sidecar")


def start(job, kill_at=None):
    """Run in a child, which dies at that line of the code that writes. With 0, it leaves the count of such lines."""
    if child := os.fork():
        return child
    lines = 0

    def count(frame, event, _):
        nonlocal lines
        if frame.f_code.co_filename.endswith(WRITERS):
            lines += 1
            if lines == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)
            return count

    try:
        threading.settrace(count)
        sys.settrace(count)
        status = main(["correct", "in", *job.split()])
        if kill_at == 0:
            Path("../lines").write_text(str(lines))
        os._exit(status)
    finally:
        os._exit(99)


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@pytest.mark.parametrize("job", JOBS)
def test_kills_and_twin_runs_change_no_byte(wblut, tmp_path, monkeypatch, job):
    prepare(tmp_path / "unbroken", monkeypatch)
    assert wblut(f"correct in {job}")[0] == 0
    wanted = contents(".")
    prepare(tmp_path / "counted", monkeypatch)
    assert status_of(start(job, kill_at=0)) == 0
    lines, chance, kills = int((tmp_path / "lines").read_text()), random.Random(job), 0
    for round in range(3):
        prepare(tmp_path / f"killed {round}", monkeypatch)
        for _ in range(3):
            kills += status_of(start(job, chance.randrange(1, lines // 2))) == -signal.SIGKILL
        assert wblut(f"correct in {job}")[0] == 0 and contents(".") == wanted
    assert kills >= 3
    prepare(tmp_path / "twins", monkeypatch)
    assert list(map(status_of, [start(job), start(job)])) == [0, 0] and contents(".") == wanted


def test_a_kill_between_the_record_and_the_rename_is_not_taken_for_done(wblut, tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def die(*_):
        raise Killed

    for job in "--in-place --tint 9", "-o out --tint 9":
        results = []
        for is_killed in False, True:
            prepare(tmp_path / f"{job} {is_killed}", monkeypatch)
            wblut("correct in -o out")
            if is_killed:
                with monkeypatch.context() as patch, pytest.raises(Killed):
                    patch.setattr(Path, "replace", die)
                    wblut(f"correct in {job}")
            assert "Corrected 6 photos" in wblut(f"correct in {job}")[2]
            results.append(contents("."))
        assert results[0] == results[1]
