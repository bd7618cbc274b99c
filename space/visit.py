"""One visitor's photos and choices, in calls to the library. Nothing here knows of Gradio."""

import shlex
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import modeling_wblut as wb
from modeling_wblut.batch.text import counted
from modeling_wblut.classical import METHODS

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
def method_named(name: str) -> wb.Method:
    return wb.load_method("wblut" if name == MIXED_LIGHT else name)


def check_uploads(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The files whose headers are those of photos within the limits, and a line on each of the others."""
    if len(paths) > MAX_FILES:
        raise wb.WBLUTError(f"{len(paths)} files are too many: the limit is {MAX_FILES} at a time.")
    photos, refusals = [], []
    for path in paths:
        try:
            if wb.open_photo(path).pixel_count > MAX_MEGAPIXELS * 1e6:
                raise wb.WBLUTError(f"larger than this page's limit of {MAX_MEGAPIXELS} megapixels")
            photos.append(path)
        except wb.WBLUTError as error:
            refusals.append(f"{path.name}: {error}")
    return photos, refusals


@dataclass(frozen=True)
class Visit:
    """The first photo is on show. Only its preview and finding stay in memory: all that a slider needs."""

    paths: Sequence[Path]
    size: tuple[int, int]
    preview: np.ndarray
    method: str
    finding: wb.Finding  # with the sliders at rest

    @classmethod
    def begin(cls, paths: Sequence[Path], method: str = "wblut") -> "Visit":
        photo = wb.open_photo(paths[0])
        return cls(paths, photo.size, photo.preview(PREVIEW_SIDE), method, _estimate(photo, method))

    @property
    def gray(self) -> tuple[int, int] | None:
        return self.finding.controls.gray

    def estimated_again(self, method: str, gray: tuple[int, int] | None) -> "Visit":
        return replace(self, method=method, finding=_estimate(wb.open_photo(self.paths[0]), method, gray))

    def point_at(self, column: int, row: int) -> tuple[int, int]:
        """The pixel of the photo under a pixel of the preview."""
        x, y = ((np.array([column, row]) + 0.5) * self.size / self.preview.shape[1::-1]).astype(int)
        return min(int(x), self.size[0] - 1), min(int(y), self.size[1] - 1)

    def comparison(self) -> list[tuple[np.ndarray, str]]:
        """A small picture by each method, with its label."""
        photo = wb.open_photo(self.paths[0])
        tile = photo.preview(TILE_SIDE)
        luts = (wb.estimate(photo, method_named(name)).lut for name in METHOD_LABELS)
        return [(wb.apply_lut(tile, lut), label) for lut, label in zip(luts, METHOD_LABELS.values(), strict=True)]

    def summary(self) -> str:
        parts = ["No cast found." if str(self.finding.cast) == "neutral" else f"Cast removed: {self.finding.cast}."]
        if self.finding.doubts:
            parts.append(f"Worth a look ({', '.join(self.finding.doubts)}); a gray spot may do better.")
        if self.gray:
            parts.append(f"Gray spot at {self.gray[0]}, {self.gray[1]}.")
        if len(self.paths) > 1:
            parts.append(f"First of {counted(len(self.paths), 'photo')}; the others get their own estimates.")
        return " ".join(parts)

    def command(self, controls: dict[str, Any]) -> str:
        """The command that writes the same file as the download."""
        name = self.paths[0].name
        words = ["wblut", "correct", f"./{name}" if name.startswith("-") else name, "-o", "fixed/"]
        words += {"wblut": [], MIXED_LIGHT: ["--local"]}.get(self.method, ["--method", self.method])
        for option, value in controls.items():
            if value != getattr(wb.Controls, option):
                words += [f"--{option}", f"{value:g}"]
        return shlex.join(words + (["--gray", "{},{}".format(*self.gray)] if self.gray else []))

    def write_cube(self, controls: dict[str, Any], folder: Path) -> Path:
        if self.finding.grade.is_local:
            raise wb.WBLUTError("A .cube file has one correction for the whole picture, so it cannot hold mixed light.")
        path = folder / self.paths[0].with_suffix(".cube").name
        wb.write_lut(path, self.finding.adjusted(**controls).lut, CUBE_SIZE)
        return path

    def write_photos(self, controls: dict[str, Any], folder: Path) -> tuple[Path, list[str]]:
        """The corrected file, or a zip of them all, and the remarks that the command line would print."""
        method, local = method_named(self.method), self.method == MIXED_LIGHT
        with TemporaryDirectory() as scratch:
            first, *others = (  # uploads may share a name
                path if path.name == name else shutil.copy(path, Path(scratch, name))
                for path, name in zip(self.paths, _names(self.paths), strict=True)
            )
            correct = partial(wb.correct_files, output=f"{scratch}/fixed/", method=method, local=local, **controls)
            results = [*correct(paths=[first], gray=self.gray), *correct(paths=others)]
            remarks = [f"{one.path.name}: {line}" for one in results for line in (one.error, *one.notes) if line]
            if not (written := [result.target for result in results if result.target]):
                raise wb.WBLUTError(" ".join(remarks))
            if len(results) == 1:
                return Path(shutil.move(written[0], folder)), remarks
            with zipfile.ZipFile(folder / "wblut.zip", "w") as archive:
                for path in written:
                    archive.write(path, path.name)
        return folder / "wblut.zip", remarks


def _estimate(photo: wb.Photo, method: str, gray: tuple[int, int] | None = None) -> wb.Finding:
    return wb.estimate(photo, method_named(method), gray=gray, local=method == MIXED_LIGHT)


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
