"""Give every input its output, and refuse a job that would lose a file before anything is written."""

import os
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from modeling_wblut.errors import UsageError
from modeling_wblut.media.folders import identity
from modeling_wblut.media.photo import FORMATS, PHOTO_SUFFIXES, format_of_suffix
from modeling_wblut.video.encoding import CONTAINERS, is_video

from .inputs import Inputs, find_inputs


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    target: Path
    format: str | None = None  # None keeps the source's
    skip: bool = False  # the target exists, and is to stay


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    jobs: list[Job]


def plan_copies(
    paths: Sequence[Path], output: str, format: str | None = None, overwrite: bool = False, keep: Iterable[Path] = ()
) -> Plan:
    """Plan outputs in the folder `output`, or as the one file `output`. `keep` names other files that are inputs."""
    format, out = _format_named(format), Path(output)
    inputs = find_inputs(paths, out)
    if format and any(map(is_video, inputs.paths)):
        raise UsageError("--format is for photos: a video's container follows the name after -o")
    if _names_a_file(output, paths):
        format = _format_of_file(paths, out, format)
        pairs = [(paths[0], out)]
    else:
        _check_folder(out)
        pairs = [(source.path, out / _renamed(source.name, format)) for source in inputs.sources]
    pairs = _without_repeats(pairs, out)
    sources = {identity(path) for path in (*inputs.paths, *keep) if os.path.lexists(path)}
    for _, target in pairs:
        if identity(target) in sources:
            raise UsageError(f"the output {target} is also an input: choose another output, or use --in-place")
    return Plan(inputs, [Job(*pair, format, not overwrite and os.path.isfile(pair[1])) for pair in pairs])  # noqa: PTH113


def plan_in_place(paths: Sequence[Path], keep: Iterable[Path] = ()) -> Plan:
    """Plan to replace every photo but those in `keep`, once, however many links lead to it."""
    inputs, kept = find_inputs(paths), set(map(identity, keep))
    sources = {Path(os.path.realpath(path)): path for path in inputs.paths if identity(path) not in kept}
    return Plan(inputs, [Job(source, target) for target, source in sources.items()])


def _format_named(name: str | None) -> str | None:
    if name is None:
        return None
    if (format := format_of_suffix("." + name.lstrip("."))) not in FORMATS:
        raise UsageError(f"{name} is not a format that can be written: choose from {', '.join(FORMATS)}")
    return format


def _names_a_file(output: str, paths: Sequence[Path]) -> bool:
    if output.endswith(("/", os.sep)) or Path(output).is_dir():
        return False
    suffix = Path(output).suffix.lower()
    is_one_file = len(paths) == 1 and not paths[0].is_dir()
    if (suffix in PHOTO_SUFFIXES or suffix in CONTAINERS) and not is_one_file:
        raise UsageError(f"{output} is one file, but a folder or several inputs need an output folder")
    return is_one_file and (suffix in CONTAINERS or bool(re.fullmatch(r"\.[a-z][a-z0-9]{1,3}", suffix)))


def _format_of_file(paths: Sequence[Path], out: Path, format: str | None) -> str | None:
    _check_folder(out.parent)
    if is_video(paths[0]):
        if not is_video(out):
            raise UsageError(f"a video's output must end in one of {', '.join(CONTAINERS)}, unlike {out}")
        return None
    if format is None and (format_of_suffix(out.suffix) or "") == format_of_suffix(paths[0].suffix):
        return None
    by_suffix = _format_named(out.suffix)
    if format not in (None, by_suffix):
        raise UsageError(f"--format {format} contradicts the name {out}")
    return by_suffix


def _renamed(name: Path, format: str | None) -> Path:
    if format is None or format_of_suffix(name.suffix) == format:
        return name
    return name.with_suffix(FORMATS[format])


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))


def _check_folder(folder: Path) -> None:
    if not (place := _nearest_existing(folder)).is_dir():
        raise UsageError(f"the output folder cannot be made: {place} is not a folder")


def _without_repeats(pairs: list[tuple[Path, Path]], out: Path) -> list[tuple[Path, Path]]:
    """Drop a photo that was named twice; refuse two photos with one target."""
    targets = {str(target) for _, target in pairs}
    fold = len({_folded(target) for target in targets}) < len(targets) and _ignores_case(_nearest_existing(out))
    chosen: dict[str, tuple[Path, Path]] = {}
    for source, target in pairs:
        first, _ = chosen.setdefault(_folded(str(target)) if fold else str(target), (source, target))
        if first != source and identity(first) != identity(source):
            raise UsageError(f"{first} and {source} would both become {target}: give them separate output folders")
    return list(chosen.values())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _ignores_case(folder: Path) -> bool:
    with tempfile.NamedTemporaryFile(prefix=".wblut-", dir=folder) as probe:
        return (folder / Path(probe.name).name.upper()).exists()
