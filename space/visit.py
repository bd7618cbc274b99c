"""One visitor's photos and choices, in calls to the library. Nothing here knows of Gradio."""

import shlex
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from modeling_wblut import apply_lut
from modeling_wblut.batch.plan import Job
from modeling_wblut.batch.recipe import Estimate, Fixed, Verdict
from modeling_wblut.batch.run import Outcome, correct_files
from modeling_wblut.batch.text import counted
from modeling_wblut.classical import METHODS
from modeling_wblut.controls import Controls
from modeling_wblut.errors import WBLUTError
from modeling_wblut.estimation import Method, examine_one
from modeling_wblut.luts import Grade, resample
from modeling_wblut.media.lut_files.cube import format_cube
from modeling_wblut.media.photo import open_photo
from modeling_wblut.methods import load_method

MAX_FILES, MAX_MEGABYTES, MAX_MEGAPIXELS = 20, 100, 65
PREVIEW_SIDE, TILE_SIDE, CUBE_SIZE = 1280, 400, 33

_ESTIMATORS = {
    "grw": "Gray world",
    "mxw": "White world",
    "cor": "Correlation",
    "gmap": "Gamut mapping",
    "nn": "Nearest neighbour",
}
METHOD_LABELS = {"wblut": "wblut (the model)"} | {
    name: f"{_ESTIMATORS[name.partition('-')[0]]} ({name})" for name in METHODS
}
MIXED_LIGHT = "wblut-local"  # one more choice of method, since only the model has a map of the light


@cache
def method_named(name: str) -> Method:
    return load_method(method=name)


def check_uploads(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The files whose headers are those of photos within the limits, and a line on each of the others."""
    if len(paths) > MAX_FILES:
        raise WBLUTError(f"{len(paths)} files are too many: the limit is {MAX_FILES} at a time.")
    photos, refusals = [], []
    for path in paths:
        try:
            if open_photo(path).pixel_count > MAX_MEGAPIXELS * 1e6:
                raise WBLUTError(f"larger than this page's limit of {MAX_MEGAPIXELS} megapixels")
            photos.append(path)
        except WBLUTError as error:
            refusals.append(f"{path.name}: {error}")
    return photos, refusals


@dataclass(frozen=True)
class Visit:
    """The first photo is on show. Only its preview and correction stay in memory: all that a slider needs."""

    paths: Sequence[Path]
    size: tuple[int, int]
    preview: np.ndarray
    method: str
    gray: tuple[int, int] | None
    correction: Grade  # before strength, temperature and tint
    verdict: Verdict

    @classmethod
    def begin(cls, paths: Sequence[Path], method: str = "wblut") -> "Visit":
        photo = open_photo(paths[0])
        finding, verdict = _recipe(method, Controls()).judge(photo)
        return cls(paths, photo.size, photo.preview(PREVIEW_SIDE), method, None, finding.correction, verdict)

    def estimated_again(self, method: str, gray: tuple[int, int] | None) -> "Visit":
        finding, verdict = _recipe(method, Controls(gray=gray)).judge(open_photo(self.paths[0]))
        return replace(self, method=method, gray=gray, correction=finding.correction, verdict=verdict)

    def point_at(self, column: int, row: int) -> tuple[int, int]:
        """The pixel of the photo under a pixel of the preview."""
        x, y = ((np.array([column, row]) + 0.5) * self.size / self.preview.shape[1::-1]).astype(int)
        return min(int(x), self.size[0] - 1), min(int(y), self.size[1] - 1)

    def comparison(self) -> list[tuple[np.ndarray, str]]:
        """A small picture by each method, with its label."""
        photo = open_photo(self.paths[0])
        tile = photo.preview(TILE_SIDE)
        methods = map(method_named, METHOD_LABELS)
        luts = (examine_one(method, photo, Controls()).correction.lut for method in methods)
        return [(apply_lut(tile, lut), label) for lut, label in zip(luts, METHOD_LABELS.values(), strict=True)]

    def summary(self) -> str:
        parts = ["No cast found." if str(self.verdict.cast) == "neutral" else f"Cast removed: {self.verdict.cast}."]
        if self.verdict.doubts:
            parts.append(f"This is an {' and '.join(self.verdict.doubts)} estimate; a gray spot may do better.")
        if self.gray:
            parts.append(f"Gray spot at {self.gray[0]}, {self.gray[1]}.")
        if len(self.paths) > 1:
            parts.append(f"First of {counted(len(self.paths), 'photo')}; the others get their own estimates.")
        return " ".join(parts)

    def command(self, controls: Controls) -> str:
        """The command that writes the same file as the download."""
        name = self.paths[0].name
        words = ["wblut", "correct", f"./{name}" if name.startswith("-") else name, "-o", "fixed/"]
        words += {"wblut": [], MIXED_LIGHT: ["--local"]}.get(self.method, ["--method", self.method])
        for option in ("strength", "temperature", "tint"):
            if (value := getattr(controls, option)) != getattr(Controls, option):
                words += [f"--{option}", f"{value:g}"]
        return shlex.join(words + (["--gray", "{},{}".format(*self.gray)] if self.gray else []))

    def write_cube(self, controls: Controls, folder: Path) -> Path:
        if self.correction.is_local:
            raise WBLUTError("A .cube file has one correction for the whole picture, so it cannot hold mixed light.")
        path = folder / self.paths[0].with_suffix(".cube").name
        path.write_bytes(format_cube(resample(controls.finish(self.correction).lut, CUBE_SIZE)).encode())
        return path

    def write_photos(self, controls: Controls, folder: Path) -> tuple[Path, list[str]]:
        """The corrected file, or a zip of them all, and the remarks that the command line would print."""
        outcomes: list[Outcome] = []
        with TemporaryDirectory() as scratch:
            jobs = [Job(path, Path(scratch, name)) for path, name in zip(self.paths, _names(self.paths), strict=True)]
            correct_files(jobs[:1], Fixed(controls.finish(self.correction)), outcomes.append)
            correct_files(jobs[1:], _recipe(self.method, controls), outcomes.append)
            remarks = [f"{one.path.name}: {line}" for one in outcomes for line in (one.error, *one.notes) if line]
            if not (written := [job.target for job in jobs if job.target.exists()]):
                raise WBLUTError(" ".join(remarks))
            if len(jobs) == 1:
                return Path(shutil.move(written[0], folder)), remarks
            with zipfile.ZipFile(folder / "wblut.zip", "w") as archive:
                for path in written:
                    archive.write(path, path.name)
        return folder / "wblut.zip", remarks


def _recipe(method: str, controls: Controls) -> Estimate:
    is_local = method == MIXED_LIGHT
    return Estimate(method_named("wblut" if is_local else method), controls, is_local)


def _names(paths: Sequence[Path]) -> list[str]:
    """The files' names, numbered where two would be one on some file system."""
    names: dict[str, str] = {}
    for path in paths:
        name, number = path.name, 1
        while name.casefold() in names:
            number += 1
            name = f"{path.stem}-{number}{path.suffix}"
        names[name.casefold()] = name
    return list(names.values())
