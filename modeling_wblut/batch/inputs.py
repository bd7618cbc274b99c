"""Find the photos among the files and folders that the user named."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePath

from modeling_wblut.errors import UsageError, cause_of
from modeling_wblut.media.folders import identity, walk
from modeling_wblut.media.photo import PHOTO_SUFFIXES, RAW_SUFFIXES
from modeling_wblut.video.encoding import is_video

from .record import folded

PathName = str | os.PathLike[str]

_SIDECAR_SUFFIXES = {".aae", ".ctg", ".db", ".dop", ".ini", ".json", ".lrv", ".on1", ".pp3", ".thm", ".xml", ".xmp"}


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    name: Path  # below the folder that the user named, or the bare name of a named file

    @property
    def root(self) -> Path:
        return self.path.parents[len(self.name.parts) - 1]


@dataclass
class Inputs:
    """Files in a fixed order. A named file counts whatever it is, a video too: opening it will say what is wrong.

    Args:
        sources: each file's `path`, and its `name` below the folder that was named.
        passed: the files that are not taken, and the kind of each, such as "raw file", "video" or "excluded file".
        unreadable: folders, and why.
        stray_edits: keys in the edits file that name no file.
    """

    sources: list[Source] = field(default_factory=list)
    passed: dict[Path, str] = field(default_factory=dict)
    unreadable: dict[Path, str] = field(default_factory=dict)
    stray_edits: list[str] = field(default_factory=list)

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(source.path for source in self.sources))

    @property
    def left_alone(self) -> Counter[str]:
        """How many files of each kind are not taken."""
        return Counter(self.passed.values())


def find_inputs(
    paths: PathName | Iterable[PathName],
    output: PathName | None = None,
    exclude: str | Iterable[str] = (),
    videos: bool = False,
) -> Inputs:
    """Find the files that a job takes, as every command does.

    Args:
        paths: files, and folders to search.
        output: a folder that is not searched.
        exclude: patterns such as "*_small.jpg" or "day1/rejects", for files or folders at any depth, in any case.
        videos: take the videos in folders too.

    Returns:
        The files, and what was passed over.

    >>> [source.name.as_posix() for source in find_inputs("card/", exclude="*.png").sources]
    ['photo.jpg']
    """
    inputs, named, is_excluded = Inputs(), list(dict.fromkeys(as_paths(paths))), excluder(exclude)
    closed = {identity(Path(output))} if output else set()

    def add_unreadable(root: Path, folder: Path, error: OSError) -> None:
        if not is_excluded(folder, folder.relative_to(root)):
            inputs.unreadable[folder] = cause_of(error)

    def add(path: Path, name: Path) -> None:
        if is_excluded(path, name):
            inputs.passed[path] = "excluded file"
        else:
            inputs.sources.append(Source(path, name))

    for path in named:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            add(path, Path(path.name))
        elif len(named) == 1 or identity(path) not in closed:  # a shell's * names the last run's output too
            for found in walk(path, partial(add_unreadable, path), closed):
                if (suffix := found.suffix.lower()) in PHOTO_SUFFIXES or (videos and is_video(found)):
                    add(found, found.relative_to(path))
                elif suffix not in _SIDECAR_SUFFIXES:
                    kind = "raw file" if suffix in RAW_SUFFIXES else "video" if is_video(found) else "other file"
                    inputs.passed[found] = "excluded file" if is_excluded(found, found.relative_to(path)) else kind
    return inputs


def excluder(patterns: str | Iterable[str]) -> Callable[[Path, Path], bool]:
    """Tells whether a file is excluded, given its path and its name below the named folder."""
    globs = [patterns] if isinstance(patterns, str) else list(patterns)
    if not globs:
        return lambda path, name: False
    if not all(globs):
        raise UsageError("a pattern to exclude is empty")
    split = [folded(PurePath(glob).as_posix()).split("/") for glob in globs]

    def is_excluded(path: Path, name: Path) -> bool:
        parts = folded(path.as_posix()).split("/")
        ends = range(len(parts) - len(name.parts) + 1, len(parts) + 1)  # the file, and folders below the named one
        return any(_ends_in(parts[:end], glob) for end in ends for glob in split)

    return is_excluded


def _ends_in(parts: list[str], glob: list[str]) -> bool:
    """As `PurePath.match`, but ** stands for any number of folders, and a name such as "a [1].jpg" matches itself."""
    if not glob:
        return True
    if glob[-1] == "**":
        return any(_ends_in(parts[:end], glob[:-1]) for end in range(len(parts) + 1))
    return (
        bool(parts) and (parts[-1] == glob[-1] or fnmatchcase(parts[-1], glob[-1])) and _ends_in(parts[:-1], glob[:-1])
    )


def as_paths(names: PathName | Iterable[PathName]) -> list[Path]:
    return [Path(not_empty(name)) for name in ([names] if isinstance(names, str | os.PathLike) else names)]


def not_empty(name: PathName) -> str:
    if not (text := os.fspath(name)):  # an unset variable must not mean the current folder
        raise UsageError("a file's or folder's name is empty")
    return text
