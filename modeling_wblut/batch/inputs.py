"""Find the photos among the files and folders that the user named."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..media.photo import PHOTO_SUFFIXES, RAW_SUFFIXES
from ..video.encoding import is_video

_SIDECAR_SUFFIXES = {".aae", ".ctg", ".db", ".dop", ".ini", ".json", ".lrv", ".on1", ".pp3", ".thm", ".xml", ".xmp"}
_SYSTEM_FOLDERS = {"$recycle.bin", "#recycle", "@eadir", "__macosx", "lost+found", "system volume information"}


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    name: Path  # below the folder that the user named, or the bare name of a named file


@dataclass
class Inputs:
    """Files in a fixed order. A named file counts whatever it is, a video too: opening it will say what is wrong."""

    sources: list[Source] = field(default_factory=list)
    left_alone: Counter[str] = field(default_factory=Counter)  # by kind: "raw file", "video", "other file"
    unreadable: dict[Path, OSError] = field(default_factory=dict)  # folders

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(source.path for source in self.sources))


def find_inputs(paths: Iterable[Path], output: Path | None = None) -> Inputs:
    """Walk `paths`, but not the folder `output`."""
    inputs, paths = Inputs(), list(dict.fromkeys(paths))
    closed = {identity(output)} if output else set()
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            inputs.sources.append(Source(path, Path(path.name)))
        elif len(paths) == 1 or identity(path) not in closed:  # a shell's * names the last run's output too
            _walk(path, Path(), closed, inputs)
    return inputs


def identity(path: Path) -> tuple[int, int] | str:
    """Equal for all names of one file, through links and on drives that ignore case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _walk(root: Path, below: Path, closed: set[tuple[int, int] | str], inputs: Inputs) -> None:
    folder = root / below
    closed = closed | {identity(folder)}  # a link back to a parent would never end
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError as error:
        inputs.unreadable[folder] = error
        return
    for name in names:
        path, suffix = folder / name, Path(name).suffix.lower()
        if name.startswith(".") or name.lower() in _SYSTEM_FOLDERS:
            continue
        if os.path.isdir(path):  # noqa: PTH112
            if identity(path) not in closed:
                _walk(root, below / name, closed, inputs)
        elif suffix in PHOTO_SUFFIXES:
            inputs.sources.append(Source(path, below / name))
        elif suffix not in _SIDECAR_SUFFIXES:
            kind = "raw file" if suffix in RAW_SUFFIXES else "video" if is_video(path) else "other file"
            inputs.left_alone[kind] += 1
