"""Give every input its output, and refuse a job that would lose a file before anything is written."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from modeling_wblut.errors import UsageError
from modeling_wblut.media.folders import identity
from modeling_wblut.media.photo import FORMATS, PHOTO_SUFFIXES, format_of_suffix
from modeling_wblut.video.encoding import CONTAINERS, is_video

from .edits import Edit, edit_key, read_edits
from .inputs import Inputs, Source, excluder, find_inputs
from .record import folded
from .sidecars import SidecarFinder


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    target: Path
    format: str | None = None  # None keeps the source's
    overwrite: bool = False
    in_place: bool = False
    is_named: bool = False  # the user named this very target, and not just its folder
    sidecars: tuple[tuple[Path, Path], ...] = ()  # each one's source and target
    edit: Edit | None = None
    like: Path | None = None  # the file that the edit's `like` stands for


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    jobs: list[Job]


def plan_copies(
    paths: Sequence[Path],
    output: str,
    format: str | None = None,
    overwrite: bool = False,
    keep: Iterable[Path] = (),
    exclude: Sequence[str] = (),
    videos: bool = False,
    edited: bool = True,
) -> Plan:
    """Plan outputs in the folder `output`, or as the one file `output`.

    `keep` names other files that are inputs. With `edited`, each job has its entry in the output folder's edits.
    """
    format, out = _format_named(format), Path(output)
    inputs = find_inputs(paths, out, exclude, videos)
    if format and not videos and any(map(is_video, inputs.paths)):
        raise UsageError("--format is for photos: a video's container follows the name after -o")
    if is_named := _names_a_file(output, paths):
        format = _format_of_file(paths, out, format)
        pairs = [(source, out) for source in inputs.sources]
    else:
        _check_folder(out)
        pairs = [(source, out / _renamed(source.name, format)) for source in inputs.sources]
    pairs = _without_repeats(pairs, out)
    _check_targets([target for _, target in pairs], [*inputs.paths, *inputs.passed, *keep])
    # One named file is the edits' concern if it takes the place of that photo's output.
    edits = (
        read_edits(out.parent if is_named else out) if edited and (not is_named or out.stem == paths[0].stem) else {}
    )
    files = {edit_key(source.name): source.path for source in inputs.sources if edits and source.name.parts}
    if folders := [path for path in paths if edits and path.is_dir()]:
        strays = edits.keys() - files.keys()
        inputs.stray_edits = sorted(key for key in strays if not any(os.path.lexists(one / key) for one in folders))

    find_sidecars, is_excluded, taken = SidecarFinder(), excluder(exclude), set(filter(is_video, inputs.paths))
    jobs = []
    for source, target in pairs:
        sidecars = tuple(
            (sidecar, copy)
            for sidecar, copy in find_sidecars(source.path, target)
            if sidecar not in taken and not is_excluded(sidecar, source.name.with_name(sidecar.name))
        )
        for sidecar, _ in sidecars:
            inputs.passed.pop(sidecar, None)
        edit = edits.get(edit_key(source.name)) if edits and source.name.parts else None
        like = files.get(edit.like, source.root / edit.like) if edit and edit.like else None
        jobs.append(Job(source.path, target, format, overwrite, False, is_named, sidecars, edit, like))
    if carried := {sidecar for job in jobs for sidecar, _ in job.sidecars}:  # a shell's * names them too
        inputs.sources = [source for source in inputs.sources if source.path not in carried]
        jobs = [job for job in jobs if job.source not in carried]
    return Plan(inputs, jobs)


def plan_in_place(
    paths: Sequence[Path],
    keep: Iterable[Path] = (),
    exclude: Sequence[str] = (),
    videos: bool = False,
    overwrite: bool = False,
) -> Plan:
    """Plan to replace every photo but those in `keep`, once, however many links lead to it.

    A link that leads out of everything that was named is not followed.
    """
    inputs, kept = find_inputs(paths, None, exclude, videos), set(map(identity, keep))
    named, barred = {real_path(path) for path in paths}, {real_path(path) for path in inputs.passed}
    targets = {path: real_path(path) for path in inputs.paths}
    for path, target in targets.items():
        if target not in named and named.isdisjoint(target.parents):
            inputs.passed[path] = "outside link"
        elif target in barred and target not in named:
            inputs.passed[path] = "excluded file"
    inputs.sources = [source for source in inputs.sources if source.path not in inputs.passed]
    sources = {targets[path]: path for path in inputs.paths if not (kept and identity(path) in kept)}
    return Plan(inputs, [Job(source, target, None, overwrite, in_place=True) for target, source in sources.items()])


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _check_targets(targets: Sequence[Path], inputs: Sequence[Path]) -> None:
    # By way of a folder that is yet to be made, such as new/../a.jpg, a name leads to a file only once it is real.
    if existing := [target for target in targets if os.path.lexists(target) or ".." in target.parts]:
        sources = {identity(path) for path in inputs if os.path.lexists(path)}
        for target in existing:
            if identity(real_path(target)) in sources:
                raise UsageError(f"the output {target} is also an input: choose another output, or use --in-place")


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
    if format is None or format_of_suffix(name.suffix) == format or is_video(name):
        return name
    return name.with_suffix(FORMATS[format])


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))


def _check_folder(folder: Path) -> None:
    if not (place := _nearest_existing(folder)).is_dir():
        raise UsageError(f"the output folder cannot be made: {place} is not a folder")


def _without_repeats(pairs: list[tuple[Source, Path]], out: Path) -> list[tuple[Source, Path]]:
    """Drop a photo that was named twice; refuse two photos with one target."""
    targets = {str(target) for _, target in pairs}
    fold = len({folded(target) for target in targets}) < len(targets) and _ignores_case(_nearest_existing(out))
    chosen: dict[str, tuple[Source, Path]] = {}
    for source, target in pairs:
        first, _ = chosen.setdefault(folded(str(target)) if fold else str(target), (source, target))
        if first.path != source.path and identity(first.path) != identity(source.path):
            both = f"{first.path} and {source.path}"
            raise UsageError(f"{both} would both become {target}: give them separate output folders")
    return list(chosen.values())


def _ignores_case(folder: Path) -> bool:
    with tempfile.NamedTemporaryFile(prefix=".wblut-", dir=folder) as probe:
        return (folder / Path(probe.name).name.upper()).exists()
