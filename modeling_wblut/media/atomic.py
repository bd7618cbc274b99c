"""Writes that leave the whole new file or the old state, whatever happens."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from modeling_wblut.errors import naming


@contextmanager
def open_atomic(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a hidden file that becomes `path` if the block ends well. Missing folders are made.

    A new file gets the permissions `mode`, less the umask; a replaced one keeps its own.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".wblut-{secrets.token_hex(8)}.tmp")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if replaces := path.exists():
                with suppress(OSError):  # FAT and some network drives have no permissions
                    shutil.copymode(path, partial)
            yield file
            if replaces:  # or a power cut could cost both the old file and the new
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomic(path: Path, data: bytes, mode: int = 0o666) -> None:
    with naming(f"cannot write {path}"), open_atomic(path, mode) as file:
        file.write(data)


def mode_of(source: Path) -> int:
    """The permissions for a file made from `source`: a private one stays private."""
    return source.stat().st_mode & 0o666 | 0o600
