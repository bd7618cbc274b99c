"""Find the photos among the files and folders that the user named."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from modeling_wblut.errors import cause_of
from modeling_wblut.media.folders import identity, walk
from modeling_wblut.media.photo import PHOTO_SUFFIXES, RAW_SUFFIXES
from modeling_wblut.video.encoding import is_video

_SIDECAR_SUFFIXES = {".aae", ".ctg", ".db", ".dop", ".ini", ".json", ".lrv", ".on1", ".pp3", ".thm", ".xml", ".xmp"}


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    name: Path  # below the folder that the user named, or the bare name of a named file


@dataclass
class Inputs:
    """Files in a fixed order. A named file counts whatever it is, a video too: opening it will say what is wrong."""

    sources: list[Source] = field(default_factory=list)
    left_alone: Counter[str] = field(default_factory=Counter)  # by kind: "raw file", "video", "other file"
    unreadable: dict[Path, str] = field(default_factory=dict)  # folders, and why

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(source.path for source in self.sources))

    def add_unreadable(self, folder: Path, error: OSError) -> None:
        self.unreadable[folder] = cause_of(error)

    def add(self, path: Path, root: Path) -> None:
        """Take a file that was found below `root`, or count it as left alone."""
        suffix = path.suffix.lower()
        if suffix in PHOTO_SUFFIXES:
            self.sources.append(Source(path, path.relative_to(root)))
        elif suffix not in _SIDECAR_SUFFIXES:
            self.left_alone["raw file" if suffix in RAW_SUFFIXES else "video" if is_video(path) else "other file"] += 1


def find_inputs(paths: Iterable[Path], output: Path | None = None) -> Inputs:
    """Walk `paths`, but not the folder `output`."""
    inputs, paths = Inputs(), list(dict.fromkeys(paths))
    closed = {identity(output)} if output else set()
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            inputs.sources.append(Source(path, Path(path.name)))
        elif len(paths) == 1 or identity(path) not in closed:  # a shell's * names the last run's output too
            for found in walk(path, inputs.add_unreadable, closed):
                inputs.add(found, path)
    return inputs
