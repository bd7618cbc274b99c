"""The files that belong to a photo or video, and go with it into an output folder."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from modeling_wblut.errors import naming
from modeling_wblut.video.encoding import is_video

from .record import Record, folded
from .saving import OvertakenError, Saving

_EDITS = {".xmp", ".aae", ".dop", ".on1", ".pp3"}  # named IMG_1.xmp or IMG_1.jpg.xmp
_CLIPS = {".mov", ".mp4"}
_MAX_CLIP = 50_000_000  # bytes. A Live Photo's clip lasts 3 s; a film with a poster of its name is no sidecar.


class SidecarFinder:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[Path]]] = {}

    def __call__(self, source: Path, target: Path) -> Iterator[tuple[Path, Path]]:
        """Each sidecar of `source`, and its name beside `target`."""
        if (folder := source.parent) not in self._folders:
            self._folders[folder] = _by_stem(folder)
        if not (found := self._folders[folder]):
            return
        for sidecar in found.get(folded(source.name), []):
            if not is_video(sidecar):
                yield sidecar, target.with_name(target.name + sidecar.suffix)
        for sidecar in found.get(folded(source.stem), []):
            if not (is_video(sidecar) and is_video(source)):
                yield sidecar, target.with_suffix(sidecar.suffix)


def _by_stem(folder: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            stem, suffix = entry.name[:-4], entry.name[-4:].lower()
            with suppress(OSError):
                if (suffix in _EDITS or (suffix in _CLIPS and entry.stat().st_size <= _MAX_CLIP)) and entry.is_file():
                    found[folded(stem)].append(folder / entry.name)
    return found


def copy_sidecar(source: Path, target: Path, record: Record) -> list[str]:
    """Copy it as it is, and return remarks. Only an earlier copy that nobody has changed is replaced."""
    with naming(f"its sidecar {source.name}"), suppress(OvertakenError):  # another photo of that stem has brought it
        saving = Saving(source, target, record)
        new, old = saving.source, saving.old
        if old and old.status.st_size:
            with suppress(OSError):
                record.refresh()
            entries = [entry for entry in record.named(target.name) if entry.source_place == new.place]
            if any((one.stamp, one.source_stamp) == (old.stamp, new.strict_stamp) for one in entries):
                return []
            if old.digest == new.digest or any(entry.source_digest == new.digest for entry in entries):
                return []
            if not any(entry.digest == old.digest for entry in entries):
                return [f"{source.name} is not copied, as {target} exists and differs"]
        saving.facts["settings"] = {"sidecar": True}
        with saving.open() as file, source.open("rb") as original:
            shutil.copyfileobj(original, file)
        return [f"its clip {source.name} is copied with its old colours"] if is_video(source) else []
    return []
