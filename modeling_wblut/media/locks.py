"""Locks between processes. The system drops them with their descriptor, so a kill leaves none behind."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def lock_file(descriptor: int, shared: bool = False) -> None:
        """Wait for a file's lock, which lasts until it is closed. A drive without locks gives it at once."""
        os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)  # Windows bars access to a locked byte, so take one past the end
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            except OSError as error:
                if error.errno != errno.EACCES:
                    return
                time.sleep(0.002)

    @contextmanager
    def folder_lock(folder: Path, alone: bool = False) -> Iterator[bool]:
        """Windows needs none, as it lets nobody remove a file that is being written."""
        yield True

else:
    import fcntl

    def lock_file(descriptor: int, shared: bool = False) -> None:
        """Wait for a file's lock, which lasts until it is closed. A drive without locks gives it at once."""
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)

    @contextmanager
    def folder_lock(folder: Path, alone: bool = False) -> Iterator[bool]:
        """Share a folder with other writers. With `alone`, try to have it without any, and tell whether that worked."""
        descriptor, is_held = None, False
        try:
            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                # A writer waits out a clean-up, but not a `flock FOLDER COMMAND` that it may be running under.
                for _ in range(1 if alone else 10):
                    with suppress(BlockingIOError):
                        fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
                        is_held = True
                        break
                    time.sleep(0.002)
            yield is_held
        finally:
            if descriptor is not None:
                os.close(descriptor)
