"""Visitors' shoots: each a private folder of uploads, within limits, and deleted when no longer used."""

import secrets
import shutil
import threading
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import modeling_wblut as wb

from .desk import Desk
from .frame import Frame
from .job import Job
from .names import unused_name
from .saving import save_for_download
from .shoot import Shoot

MAX_PHOTOS, MAX_MEGABYTES, MAX_MEGAPIXELS, KEEP_MINUTES, MAX_VISITS = 20, 100, 65, 30, 500

_turn = threading.Semaphore(2)  # whole photos being decoded or written at once, for all visitors
_save = partial(save_for_download, turn=_turn)


class Visit:
    """It shows the examples until the first upload."""

    def __init__(self, folder: Path, examples: Sequence[Path]) -> None:
        self.folder, self.used = folder, time.monotonic()
        self.uploads: dict[str, Frame] = {}  # by the page's ticket, so that one which is sent again counts once
        self._adding = threading.Lock()
        (folder / "uploads").mkdir(parents=True)
        self.desk = Desk(Shoot(Job(folder / "uploads", folder)), "Your photos", _save, shows_examples=True)
        self._examples = self.desk.shoot.add({path: path.name for path in examples})
        for frame in self._examples:
            self.desk.shoot.look_at(frame)

    def add(self, ticket: str, name: str, arrived: Path) -> Frame:
        """Take in an uploaded file. One that is past a limit, or cannot be decoded, raises and changes nothing."""
        shoot = self.desk.shoot
        with self._adding, _turn:
            if ticket in self.uploads:
                return self.uploads[ticket]
            if len(self.uploads) >= MAX_PHOTOS:
                raise wb.WBLUTError(f"this page holds {MAX_PHOTOS} photos at a time")
            path = arrived.rename(shoot.job.folder / unused_name(name, (one.key for one in self.uploads.values())))
            try:
                photo = wb.open_photo(path)
                if photo.pixel_count > MAX_MEGAPIXELS * 1e6:
                    raise wb.WBLUTError(f"larger than this page's limit of {MAX_MEGAPIXELS} megapixels")
                photo.thumbnail(1)  # a sound header says nothing of the pixels
            except BaseException:
                path.unlink()
                raise
            shoot.remove(self._examples)
            self._examples, self.desk.shows_examples = [], False
            frame = self.uploads[ticket] = shoot.add({path: path.name})[0]
            frame.hold(photo)
            shoot.look_at(frame)
            return frame

    def close(self) -> None:
        self.desk.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class Visits:
    def __init__(self, folder: Path, examples: Sequence[Path]) -> None:
        self._folder, self._examples = folder, examples
        self._visits: dict[str, Visit] = {}

    def begin(self) -> str:
        """A new visit's key. If there is no room, the longest unused visit ends, one without uploads if possible."""
        if len(visits := dict(self._visits)) >= MAX_VISITS:
            self.end(min(visits, key=lambda key: (bool(visits[key].uploads), visits[key].used)))
        key = secrets.token_urlsafe(24)
        self._visits[key] = Visit(self._folder / secrets.token_hex(16), self._examples)
        return key

    def find(self, key: str) -> Visit | None:
        if visit := self._visits.get(key):
            visit.used = time.monotonic()
        return visit

    def end(self, key: str) -> None:
        if visit := self._visits.pop(key, None):
            visit.close()

    def sweep(self, minutes: float = KEEP_MINUTES) -> None:
        """End the visits that have been unused for so long."""
        for key, visit in dict(self._visits).items():
            if time.monotonic() - visit.used >= minutes * 60:
                self.end(key)
