"""Work through files on every core. One bad file never stops the rest."""

import os
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import numpy as np

from modeling_wblut.cast import Cast
from modeling_wblut.errors import WBLUTError, cause_of
from modeling_wblut.estimation import Finding, series_lut
from modeling_wblut.kernels.pool import map_ordered
from modeling_wblut.media.atomic import mode_of, write_atomic
from modeling_wblut.media.folders import identity
from modeling_wblut.media.photo import Photo, open_photo
from modeling_wblut.video.api import telling_frames
from modeling_wblut.video.encoding import is_video

from .plan import Job
from .recipe import Estimate, Fixed, Recipe, Verdict
from .videos import VideoWriter, preview_video

Item = TypeVar("Item")

PIXELS_IN_FLIGHT = 300_000_000  # photos wait for their turn beyond this, so memory does not grow with the cores either
PREVIEW_SIDE = 400


@dataclass(frozen=True)
class Outcome:
    """What became of one file."""

    path: Path
    error: str | None = None
    skipped: bool = False
    verdict: Verdict | None = None
    notes: tuple[str, ...] = ()
    previews: tuple[np.ndarray, np.ndarray] | None = None  # before and after


Listener = Callable[[Outcome], None]


def correct_files(
    jobs: Iterable[Job],
    recipe: Recipe,
    listener: Listener,
    previews: bool = False,
    videos: VideoWriter | None = None,
    lossless: bool = False,
) -> None:
    """Write each job's target. `listener` hears of every file as it ends, one call at a time, even after Ctrl-C."""

    def correct(job: Job) -> Outcome:
        if job.skip:
            return _review(job, recipe) if previews else Outcome(job.source, skipped=True)
        if job.target.exists() and not os.access(job.target, os.W_OK):
            raise WBLUTError(f"{job.target} is write-protected")
        if is_video(job.source):
            if lossless:
                raise WBLUTError("a video cannot be corrected losslessly")
            if isinstance(recipe, Estimate) and recipe.local:
                raise WBLUTError("--local is for photos: in a video the map would flicker as things move")
            before = preview_video(job.source, PREVIEW_SIDE) if previews else None
            verdict, notes = (videos or VideoWriter()).write(job, recipe)
            pair = None if before is None else (before, preview_video(job.target, PREVIEW_SIDE))
            return Outcome(job.source, verdict=verdict, notes=tuple(notes), previews=pair)
        with _opened(job.source) as photo:
            lut, verdict = recipe.choose(photo)
            before = photo.preview(PREVIEW_SIDE) if previews else None
            data = photo.encode(lut, job.format, lossless)
            if photo.dropped and identity(job.target) == identity(job.source):
                raise WBLUTError(f"left as it is, since replacing it would lose: {', '.join(photo.dropped)}. Use -o")
            write_atomic(job.target, data, mode_of(job.source))
            pair = None if before is None else (before, lut.apply(before))
            return Outcome(job.source, verdict=verdict, notes=tuple(photo.notes), previews=pair)

    run_files(correct, ((job.source, job) for job in jobs), listener)


def estimate_files(paths: Iterable[Path], estimate: Estimate, listener: Listener) -> None:
    """Judge each photo, and write nothing."""
    run_files(lambda path: Outcome(path, verdict=_judge(path, estimate)[1]), ((path, path) for path in paths), listener)


def shared_correction(paths: Iterable[Path], estimate: Estimate, listener: Listener) -> Fixed | None:
    """One robust correction from these files, or None if none can be read."""
    judged: list[tuple[Finding, Verdict]] = []

    def collect(path: Path) -> Outcome:
        finding, verdict = _judge(path, estimate)
        judged.append((finding, verdict))
        return Outcome(path, verdict=verdict)

    run_files(collect, ((path, path) for path in paths), listener)
    if not judged:
        return None
    finding, verdict = _consensus(judged)
    return Fixed(estimate.controls.finish(finding.correction), verdict)


def run_files(work: Callable[[Item], Outcome], items: Iterable[tuple[Path, Item]], listener: Listener) -> None:
    """Do `work` on each (path, item). An exception becomes that path's failed outcome."""
    lock = threading.Lock()

    def attempt(named: tuple[Path, Item]) -> None:
        try:
            outcome = work(named[1])
        except Exception as error:  # whatever a decoder makes of a damaged file
            outcome = Outcome(named[0], error=cause_of(error))
        with lock:
            listener(outcome)

    for are_videos, group in groupby(items, lambda named: is_video(named[0])):
        # A video's codecs use every core, and on this thread Ctrl-C can stop it midway.
        with closing((_one_by_one if are_videos else map_ordered)(attempt, group)) as attempts:  # type: ignore[type-var]
            for _ in attempts:
                pass


def _one_by_one(function: Callable[[Item], None], items: Iterable[Item]) -> Iterator[None]:
    yield from map(function, items)


def _judge(path: Path, estimate: Estimate) -> tuple[Finding, Verdict]:
    if is_video(path):
        return _consensus([estimate.judge(frame) for frame in telling_frames(path, estimate.controls)])
    with _opened(path) as photo:
        return estimate.judge(photo)


def _consensus(judged: list[tuple[Finding, Verdict]]) -> tuple[Finding, Verdict]:
    """One correction from many. It is doubtful if most of them are."""
    findings = [finding for finding, _ in judged]
    lut = series_lut(findings)
    votes = Counter(doubt for _, verdict in judged for doubt in verdict.doubts)
    doubts = tuple(sorted(doubt for doubt, count in votes.items() if 2 * count > len(judged)))
    return Finding(lut, any(finding.has_color for finding in findings)), Verdict(Cast.removed_by(lut.lut), doubts)


def _review(job: Job, recipe: Recipe) -> Outcome:
    """Show an earlier run's output, so that the report of a resumed job is complete."""
    try:
        if is_video(job.source):
            pair = preview_video(job.source, PREVIEW_SIDE), preview_video(job.target, PREVIEW_SIDE)
            return Outcome(job.source, skipped=True, previews=pair)
        with _opened(job.source) as photo:
            verdict, before = recipe.choose(photo)[1], photo.preview(PREVIEW_SIDE)
        with _opened(job.target) as photo:
            return Outcome(job.source, skipped=True, verdict=verdict, previews=(before, photo.preview(PREVIEW_SIDE)))
    except (WBLUTError, OSError):
        return Outcome(job.source, skipped=True)


class _PixelBudget:
    def __init__(self) -> None:
        self._in_flight = 0
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, pixels: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight or self._in_flight + pixels <= PIXELS_IN_FLIGHT)
            self._in_flight += pixels
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= pixels
                self._changed.notify_all()


_budget = _PixelBudget()


@contextmanager
def _opened(path: Path) -> Iterator[Photo]:
    if not stat.S_ISREG(path.stat().st_mode):  # reading a pipe or a device might never end
        raise WBLUTError("not a regular file")
    photo = open_photo(path)
    with _budget.reserve(photo.pixel_count):
        yield photo
