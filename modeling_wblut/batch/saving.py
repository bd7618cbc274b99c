"""Put one new file in place, with its source's date and tags and its line in the record."""

import os
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, BinaryIO

from modeling_wblut.errors import WBLUTError, cause_of
from modeling_wblut.media.atomic import mode_from, open_atomic
from modeling_wblut.media.attributes import carry_over, copy_attributes, refuse_to_split

from .files import Seen, digest_of, seen_if_there
from .record import Entry, Json, Record


class OvertakenError(Exception):
    """Another run or program changed the target after it was looked at. Look again."""


class Saving:
    """One attempt at a target. It looks at both files when it is made, and writes only if the target stays so."""

    def __init__(self, source: Path, target: Path, record: Record, in_place: bool = False) -> None:
        self.source = Seen(source)
        self.old = self.source if in_place else seen_if_there(target)
        self.target, self.record, self.in_place = target, record, in_place
        self.facts: dict[str, Any] = {"settings": {}}  # the entry's fields that the files do not give
        self.finding: Json | None = None  # to be kept in the record with it
        self.notes: list[str] = []
        self.entry: Entry | None = None  # once it is in place
        self._digest: str | None = None

    def open(self) -> AbstractContextManager[BinaryIO]:
        """The file to write. It takes the target's place when the block ends well."""
        if self.old and not os.access(self.target, os.W_OK):
            raise WBLUTError(f"{self.target} is write-protected")
        if self.in_place:
            refuse_to_split(self.source.status)
        return open_atomic(self.target, mode_from(self.source.status), self._rename)

    def write(self, data: bytes) -> None:
        self._digest = digest_of(data)
        try:
            with self.open() as file:
                file.write(data)
        except OSError as error:
            raise WBLUTError(f"cannot write {self.target}: {cause_of(error)}") from error

    def keep_original(self) -> None:
        """In place, a file that needs no change is not touched."""
        self._commit(self._entry_for(self.source), None)

    def add_notes(self, notes: list[str]) -> None:
        """For what is known only once the file is in place."""
        if notes and self.entry:
            self.notes += notes
            self.old = Seen(self.target)
            self._commit(self.entry._replace(notes=self.notes), None)

    def _rename(self, partial: Path, target: Path) -> None:
        if lost := carry_over(self.source.path, self.source.status, partial, replaces=self.in_place):
            self.notes.append(f"not carried over: {', '.join(lost)}")
        if self.old and not self.in_place:  # tags that were given to the earlier output
            copy_attributes(target, partial)
        self._commit(self._entry_for(Seen(partial)), partial)

    def _entry_for(self, new: Seen) -> Entry:
        source = self.source
        return Entry(
            name=self.target.name,
            digest=self._digest or new.digest,
            stamp=new.stamp,
            source="/".join(source.path.parts[-2:]),
            source_place=source.place,
            source_digest=source.digest,
            source_stamp=source.strict_stamp,
            in_place=self.in_place,
            notes=self.notes,
            **self.facts,
        )

    def _commit(self, entry: Entry, partial: Path | None) -> None:
        is_private, replaces = not self.source.status.st_mode & 0o044, self.in_place and partial is not None
        with ExitStack() as locked:
            try:
                add = locked.enter_context(self.record.adding(is_private, durably=replaces))
                self._check_target()
                if self.finding:
                    add(self.finding)
                add(entry.as_json())
            except OSError as error:
                trouble = f"{self.record.path} cannot be written ({cause_of(error)})"
                if replaces:
                    raise WBLUTError(f"left as it is, since {trouble}, and a rerun would correct it twice") from error
                self._check_target()
                self.notes.append(f"{trouble}, so a later run will not know this output")
            if partial:
                partial.replace(self.target)
        self.entry = entry

    def _check_target(self) -> None:
        now = seen_if_there(self.target)
        if (now and now.strict_stamp) != (self.old and self.old.strict_stamp):
            raise OvertakenError
