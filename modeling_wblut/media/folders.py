"""Walking a user's folders, for jobs and for data sets alike."""

import os
from collections.abc import Callable, Iterator, Set
from pathlib import Path

Identity = tuple[int, int] | str

_SYSTEM_FOLDERS = {"$recycle.bin", "#recycle", "@eadir", "__macosx", "lost+found", "system volume information"}


def identity(path: Path) -> Identity:
    """Equal for all names of one file, through links and on drives that ignore case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def walk(
    folder: Path, on_error: Callable[[Path, OSError], object], closed: Set[Identity] = frozenset()
) -> Iterator[Path]:
    """Every file below a folder, through links and in a fixed order. Hidden, system and `closed` folders are passed."""
    closed = closed | {identity(folder)}  # a link back to a parent would never end
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        on_error(folder, error)
        return
    for path in paths:
        if path.name.startswith(".") or path.name.lower() in _SYSTEM_FOLDERS:
            continue
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            yield path
        elif identity(path) not in closed:
            yield from walk(path, on_error, closed)
