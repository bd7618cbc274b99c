"""Each file's recipe: the job's own, its burst's, or what its edit asks for."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from modeling_wblut.controls import Controls
from modeling_wblut.errors import WBLUTError, naming
from modeling_wblut.estimation import Finding, Method, check_controls, consensus, examine_one, series_sample
from modeling_wblut.methods import load_method
from modeling_wblut.video.encoding import is_video

from .bursts import Shot, group_bursts
from .earlier import history
from .estimating import examine_file, examine_series
from .files import Seen, digest_of
from .plan import Job, real_path
from .recipe import Estimate, Fixed, Grader, Recipe, digest_of_arrays, settings_of
from .record import Entry, Json, Records
from .results import Listener, Result
from .run import opened, run_files
from .sharing import entry_if_done, one_finding

Recipes = Callable[[Job], Recipe]

_FINDINGS_KEPT = 1000  # from the search for bursts, to spare decoding them again. A finding takes up to 0.4 MB.


def for_all(grader: Grader, settings: Json, basis: str | None = None) -> Recipes:
    recipe = Recipe(settings, lambda: grader, basis)
    return lambda job: recipe


def for_series(
    jobs: Sequence[Job], like: Path | None, estimate: Estimate, records: Records, listener: Listener
) -> Recipes:
    """One finding, from `like` or else from all jobs, also those done earlier or by another process."""
    method, controls = estimate.method, estimate.controls
    members, settings, in_place = list(jobs), settings_of(method, controls), any(job.in_place for job in jobs)
    if like is None:
        settings["series"] = True
    else:
        settings["like"] = _original_digest(like, records) if in_place else True
        members += [Job(like, real_path(like), in_place=True)] if in_place else []
    paths = [like] if like else [job.source for job in jobs]
    finding = one_finding(
        members, records, settings, controls, lambda: examine_series(paths, method, controls, listener)
    )
    listener.on_shared(finding)
    return for_all(Fixed.of(finding), settings, digest_of_arrays(finding.found.lut))


def _original_digest(like: Path, records: Records) -> str:
    """A reference is still the same one after it has had its own correction in place."""
    path = real_path(like)
    if path.is_dir():
        return digest_of(bytes(path))
    with naming(like):
        file = Seen(path)
        steps = history(file, records.of(path))
        return next((one.source_digest for one in steps if one.settings.get("like") == one.source_digest), file.digest)


class _Frame(NamedTuple):
    job: Job
    shot: Shot
    digest: str


class ForBursts:
    """A photo in a burst gets the consensus of its frames, and any other its own correction."""

    def __init__(self, jobs: Sequence[Job], estimate: Estimate, records: Records, listener: Listener) -> None:
        self._estimate, self._records = estimate, records
        self._alone = settings_of(estimate.method, estimate.controls)
        self._settings = self._alone | {"bursts": True}
        self._frames: dict[Path, _Frame] = {}
        self._findings: dict[Path, Finding] = {}
        photos = [(job.source, job) for job in jobs if not is_video(job.source)]
        list(run_files("Finding bursts", self._look_at, photos, listener))
        shots = {path: self._frames[path].shot for path, _ in photos if path in self._frames}
        self._bursts = {path: burst for burst in map(tuple, group_bursts(shots)) for path in burst}
        self._locks = {burst[0]: threading.Lock() for burst in self._bursts.values()}
        self._consensus = lru_cache(64)(self._find)

    def __call__(self, job: Job) -> Recipe:
        shot = frame.shot if (frame := self._frames.get(job.source)) else None
        if (burst := self._bursts.get(job.source)) is None:
            return Recipe(self._settings if job.in_place else self._alone, lambda: self._estimate, shot=shot)

        def grader() -> Grader:
            with self._locks[burst[0]]:
                return self._consensus(burst[0])

        basis = digest_of("".join(self._frames[path].digest for path in burst).encode())[:16]
        return Recipe(self._settings, grader, basis, burst, shot)

    def _look_at(self, job: Job) -> Result:
        if not self._recall(job):
            with opened(job.source) as photo:
                shot, digest = Shot.of(photo), digest_of(photo.codec.data)
                if shot and not self._recall(job):  # another run may have replaced it meanwhile
                    self._frames[job.source] = _Frame(job, shot, digest)
                    if len(self._findings) < _FINDINGS_KEPT:
                        self._findings[job.source] = examine_one(self._estimate.method, photo, self._estimate.controls)
        return Result(job.source)

    def _recall(self, job: Job) -> bool:
        """The record has the shot of a source that is untouched since, or that was replaced."""
        entry: Entry | None
        if job.in_place:
            entry = entry_if_done(job, self._records, self._settings)
        else:
            (record := self._records.of(job.target)).refresh()
            stamp = Seen(job.source).strict_stamp
            entry = next((one for one in record.named(job.target.name) if one.source_stamp == stamp), None)
        if entry and entry.shot:
            self._frames[job.source] = _Frame(job, Shot.from_json(entry.shot), entry.source_digest)
        return bool(entry and entry.shot)

    def _find(self, first: Path) -> Grader:
        method, controls, burst = self._estimate.method, self._estimate.controls, self._bursts[first]

        def estimate() -> Finding:
            paths = series_sample(burst)
            return consensus([self._findings.get(path) or examine_file(path, method, controls) for path in paths])

        jobs = [self._frames[path].job for path in burst]
        return Fixed.of(one_finding(jobs, self._records, self._settings, controls, estimate))


class WithEdits:
    """Gives a job with an edit its own recipe. `gray_is_elsewhere` says that the job's spot is in a reference."""

    def __init__(self, recipes: Recipes, estimate: Estimate, gray_is_elsewhere: bool) -> None:
        self._recipes, self._estimate, self._gray_is_elsewhere = recipes, estimate, gray_is_elsewhere
        self._method_named = lru_cache(load_method)
        self._examine = lru_cache(64)(lambda path, name, controls: examine_file(path, self._method(name), controls))

    def __call__(self, job: Job) -> Recipe:
        recipe, edit, usual = self._recipes(job), job.edit, self._estimate.controls
        if edit is None or not (edit.controls or edit.method or edit.like):
            return recipe
        method, controls = self._method(edit.method), edit.over(usual)
        if recipe.basis and controls.only_adjusts(usual) and not (edit.method or edit.like):
            shares = {name: True for name in ("series", "like", "bursts") if name in recipe.settings}
            return replace(
                recipe,
                settings=settings_of(method, controls) | shares,
                grader=lambda: _adjusted(recipe.grader(), controls),
            )
        if self._gray_is_elsewhere and "gray" not in edit.controls:
            controls = replace(controls, gray=None)
        try:
            check_controls(method, controls)
        except ValueError as error:
            raise WBLUTError(f"its edit cannot be followed: {error}") from error
        if (like := job.like) is None:
            return Recipe(settings_of(method, controls), lambda: Estimate(method, controls), shot=recipe.shot)

        def borrowed() -> Grader:
            with naming(f"its edit is like {like}"):
                return Fixed.of(self._examine(like, edit.method, controls))

        with naming(f"its edit is like {like}"):
            basis = Seen(like).digest
        return Recipe(settings_of(method, controls) | {"like": edit.like}, borrowed, basis, shot=recipe.shot)

    def _method(self, name: str | None) -> Method:
        return self._estimate.method if name is None else self._method_named(name)


def _adjusted(shared: Grader, controls: Controls) -> Grader:
    assert isinstance(shared, Fixed) and shared.finding
    return Fixed.of(replace(shared.finding, controls=controls))
