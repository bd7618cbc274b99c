"""What was written into a folder, from what and how: a hidden file there, with one line of JSON for each output.

A line is added, under the file's lock, just before its output is renamed into place. It counts only while a file has
its digest, so a kill at any point leaves a record that is true.
"""

import json
import os
import stat
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.atomic import open_atomic
from modeling_wblut.media.locks import lock_file

from .files import seen_if_there

RECORD_NAME = ".wblut-record.jsonl"
VERSION = 1

Json = dict[str, Any]

_FLAGS = getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)
_to_json = json.JSONEncoder(separators=(",", ":")).encode


class Entry(NamedTuple):
    """One output. A digest names bytes; a stamp only tells, without reading them, that a file is untouched."""

    name: str
    digest: str
    stamp: str
    source: str  # its folder's name and its own, for messages
    source_place: str  # the digest of its whole path
    source_digest: str
    source_stamp: str
    settings: Json  # what decides the colour, as the user asked for it
    form: Json | None = None  # whatever else decides the bytes
    in_place: bool = False
    taken: str | None = None  # when, by the source's EXIF
    shot: list[Any] | None = None  # `Shot.as_json` of the source
    shared: str | None = None  # in place, the key of the finding that it shares with others
    cast: list[float] | None = None  # temperature and tint
    doubts: list[str] | None = None
    left_alone: str | None = None
    copied: bool = False
    notes: list[str] | None = None

    def as_json(self) -> Json:
        return {name: value for name, value in zip(self._fields, self, strict=True) if value or name == "settings"}


class Record:
    """One folder's record, which threads and processes may share. Only `refresh` reads it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / RECORD_NAME
        self._lock = threading.Lock()
        self._written_findings: set[str] = set()
        self._forget()

    def named(self, name: str) -> list[Entry]:
        """The entries for a name in any case, as a drive may ignore it: the very name's first, then the newest."""
        with self._lock:
            newest_first = self._by_name.get(folded(name), [])[::-1]
        return sorted(newest_first, key=lambda entry: entry.name != name)

    def replacement(self, digest: str) -> Entry | None:
        """The entry of the file with these bytes that replaced an original, whatever it is called now."""
        with self._lock:
            return self._replacements.get(digest)

    @property
    def has_replacements(self) -> bool:
        with self._lock:
            return bool(self._replacements)

    def finding(self, key: str) -> Json | None:
        with self._lock:
            return self._findings.get(key)

    def refresh(self) -> None:
        """Take in what any run has added since the last call."""
        with self._lock, suppress(FileNotFoundError):
            status = self.path.lstat()
            if (status.st_ino, status.st_size) != self._read:
                with self._opened(os.O_RDONLY) as descriptor:
                    self._take_in(descriptor)

    @contextmanager
    def adding(self, is_private: bool, durably: bool) -> Iterator[Callable[[Json], None]]:
        """Hold off all other writers of this folder, and give the function that adds a line."""

        def add(line: Json) -> None:
            if line.get("finding") in self._written_findings:
                return
            text = _line(line)
            if end := os.lseek(descriptor, 0, os.SEEK_END):
                os.lseek(descriptor, end - 1, os.SEEK_SET)
                if os.read(descriptor, 1) != b"\n":  # a line that a kill or a full disk cut short
                    text = b"\n" + text
            else:
                self._set_permissions(is_private)
            while text:
                text = text[os.write(descriptor, text) :]
            if durably:
                os.fsync(descriptor)
            if "finding" in line:
                self._written_findings.add(line["finding"])

        with self._lock, self._opened(os.O_RDWR | os.O_CREAT) as descriptor:
            yield add

    def shorten(self) -> None:
        """Drop the entries of outputs that were redone or removed, once they are most of the record."""
        if sum(map(len, self._by_name.values())) <= 2 * len(self._by_name) + 100:
            return

        def rename(partial: Path, path: Path) -> None:
            if os.name == "nt":  # it replaces no file that is open, which also stops this if another run waits
                opened.close()
            partial.replace(path)

        with self._lock, suppress(OSError, WBLUTError), ExitStack() as opened:
            self._take_in(opened.enter_context(self._opened(os.O_RDWR)))
            lines = list(self._findings.values())
            for entries in self._by_name.values():
                for entry in {(one.name, one.digest, one.stamp, one.source_digest): one for one in entries}.values():
                    output = seen_if_there(self.path.with_name(entry.name))
                    stamp = output and output.stamp
                    is_redone = stamp != entry.stamp and any(other.stamp == stamp for other in entries)
                    if entry.in_place or not (stamp is None or is_redone):
                        lines.append(entry.as_json())
            with open_atomic(self.path, rename=rename) as file:
                file.writelines(map(_line, lines))

    @contextmanager
    def _opened(self, flags: int) -> Iterator[int]:
        while True:
            descriptor = os.open(self.path, flags | _FLAGS, 0o600)
            try:
                lock_file(descriptor, shared=flags == os.O_RDONLY)
                if os.fstat(descriptor).st_nlink or self.path.stat().st_nlink == 0:  # else it was shortened meanwhile
                    yield descriptor
                    return
            finally:
                os.close(descriptor)

    def _set_permissions(self, is_private: bool) -> None:
        """Whoever may replace the folder's files may keep its record."""
        with suppress(OSError):
            mode = self.path.parent.stat().st_mode
            self.path.chmod(0o600 if is_private or mode & stat.S_ISVTX else mode & 0o666)

    def _forget(self) -> None:
        self._read = (0, 0)  # the file's inode, and how far
        self._by_name: defaultdict[str, list[Entry]] = defaultdict(list)
        self._findings: dict[str, Json] = {}
        self._replacements: dict[str, Entry] = {}

    def _take_in(self, descriptor: int) -> None:
        status = os.fstat(descriptor)
        if status.st_ino != self._read[0] or status.st_size < self._read[1]:
            self._forget()
        with open(descriptor, "rb", closefd=False) as file:
            file.seek(self._read[1])
            for text in file:
                with suppress(ValueError, TypeError, KeyError):  # a line that was cut short
                    self._take_line(json.loads(text))
            self._read = status.st_ino, file.tell()

    def _take_line(self, line: Json) -> None:
        if line["version"] > VERSION:
            raise WBLUTError(f"{self.path} is from a later release of wblut: upgrade to work in this folder")
        if "finding" in line:
            self._findings[line["finding"]] = line
            return
        entry = Entry(**{name: value for name, value in line.items() if name in Entry._fields})
        self._by_name[folded(entry.name)].append(entry)
        if entry.in_place and entry.digest != entry.source_digest:
            self._replacements[entry.digest] = entry


class Records:
    """The records of one run, by the file that they are for."""

    def __init__(self) -> None:
        self.by_folder: dict[Path, Record] = {}

    def of(self, target: Path) -> Record:
        folder = target.parent
        return self.by_folder.get(folder) or self.by_folder.setdefault(folder, Record(folder))


def folded(name: str) -> str:
    """Equal for names that some drives take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _line(line: Json) -> bytes:
    return (_to_json({"version": VERSION} | line) + "\n").encode()
