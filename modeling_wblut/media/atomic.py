"""Writes that leave the whole new file or the old state, whatever happens."""

import os
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from modeling_wblut.errors import naming

from .attributes import carry_over, refuse_to_split
from .locks import folder_lock

# Not `platform.node`, which starts a slow query on Windows.
_HOST = os.environ.get("COMPUTERNAME", "") if sys.platform == "win32" else os.uname().nodename
_MACHINE = f"{zlib.crc32(os.fsencode(_HOST)):08x}"
_PARTIAL = re.compile(r"\.wblut-(?:([0-9a-f]{8})-(?=[0-9a-f]{16}))?.*\.tmp")
_ABANDONED_AFTER = 3600  # seconds without a write, for a file of another machine, whose locks cannot be seen


@contextmanager
def open_atomic(
    path: Path, mode: int = 0o666, rename: Callable[[Path, Path], object] = os.replace
) -> Iterator[BinaryIO]:
    """Open a hidden file that becomes `path`, by `rename`, if the block ends well. Missing folders are made.

    A new file gets the permissions `mode`, less the umask. A replaced one keeps its own, as far as `mode` has them.
    """
    folder = path.parent
    try:
        replaced = path.stat()
    except FileNotFoundError:
        replaced = None
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".wblut-{_MACHINE}-{os.urandom(8).hex()}.tmp"
    if replaced:
        mode = replaced.st_mode & (mode | 0o111)
    with folder_lock(folder):
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                if replaced:
                    with suppress(OSError):  # FAT and some network drives have no permissions
                        partial.chmod(mode)
                yield file
                if replaced:  # or a power cut could cost both the old file and the new
                    file.flush()
                    os.fsync(file.fileno())
            rename(partial, path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise


def open_from(source: Path, path: Path) -> AbstractContextManager[BinaryIO]:
    """`open_atomic` for a file that is made from `source`, and may replace it: it gets the source's date and tags."""
    status = source.stat()
    if replaces := path.exists() and path.samefile(source):
        refuse_to_split(status)

    def rename(partial: Path, path: Path) -> None:
        carry_over(source, status, partial, replaces=replaces)
        partial.replace(path)

    return open_atomic(path, mode_from(status), rename)


def write_atomic(path: Path, data: bytes, mode: int = 0o666) -> None:
    with naming(f"cannot write {path}"), open_atomic(path, mode) as file:
        file.write(data)


def remove_partials(folder: Path) -> None:
    """Remove the hidden files that killed runs left in a folder, unless a live one is writing there."""
    with suppress(OSError):
        names = os.listdir(folder)  # noqa: PTH208 (a Path for each of a million photos would be slow)
        if not (found := [match for name in names if (match := _PARTIAL.fullmatch(name))]):
            return
        with folder_lock(folder, alone=True) as is_idle:
            for match in found:
                with suppress(OSError):
                    is_old = time.time() - (folder / match[0]).lstat().st_mtime > _ABANDONED_AFTER
                    if is_idle and (is_old or match[1] in (None, _MACHINE)):
                        (folder / match[0]).unlink()


def mode_from(status: os.stat_result) -> int:
    """The permissions for a file made from one with this status: a private one stays private."""
    return status.st_mode & 0o666 | 0o600
