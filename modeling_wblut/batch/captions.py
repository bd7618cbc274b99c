"""What the report says in words: of each output, and of the command to run next."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from modeling_wblut.classical import METHODS
from modeling_wblut.controls import Controls

from .plan import Plan
from .record import Entry, Json
from .results import Result
from .text import reason_in_words, shift_in_words

_SWITCHES = {"local": "corrected for mixed light", "levels": "black and white restored", "force": "forced"}


def caption(result: Result, entry: Entry | None) -> Iterator[str]:
    """From the record, so that it is true of an earlier run's output too."""
    if entry is None:
        yield "This output is not as wblut wrote it, and was left as it is."
        return
    settings = entry.settings
    if entry.left_alone:
        yield f"No cast removed: {reason_in_words(entry.left_alone)}."
    elif entry.cast:
        words, (temperature, tint) = shift_in_words(*entry.cast), entry.cast
        subject = "The series was" if "series" in settings else "The reference was" if "like" in settings else "It was"
        subject = f"Its burst of {len(result.burst)} was" if result.burst else subject
        numbers = f"{temperature:+.0f} mireds, tint {tint:+.0f}"
        yield "No cast found." if words == "no cast" else f"{subject} {words} ({numbers})."
    if done := [*_settings_in_words(settings), *["the colours are unchanged"] * entry.copied]:
        text = "; ".join(done)
        yield f"{text[0].upper()}{text[1:]}."
    yield from entry.notes or []


def _settings_in_words(settings: Json) -> Iterator[str]:
    if isinstance(like := settings.get("like"), str) and "." in like:
        yield f"corrected like {like}"
    if "lut" in settings:
        yield "graded with a LUT"
    if "method" in settings:
        yield f"method {settings['method'].split()[0]}"
    if "gray" in settings:
        yield "the spot at {}, {} made neutral".format(*settings["gray"])
    if "strength" in settings:
        yield f"strength {settings['strength']:.0%}"
    if value := settings.get("temperature"):
        yield f"made {'warmer' if value > 0 else 'cooler'} by {abs(value):g} mireds"
    if value := settings.get("tint"):
        yield f"made {'more magenta' if value > 0 else 'greener'} by {abs(value):g}"
    yield from (words for name, words in _SWITCHES.items() if name in settings)


class NextStep(NamedTuple):
    command: str
    lacks: list[str]  # the job's options that `wblut review` does not have

    @classmethod
    def after(cls, plan: Plan, output: str | None, asked: Json, exclude: Sequence[str]) -> "NextStep | None":
        """`asked` holds the job's settings and switches."""
        if (command := _review_command(plan, output, asked, exclude)) is None:
            return None
        lacks = [f"--{name}" for name in ("series", "like", "lossless") if asked[name]]
        lacks += [] if asked.get("method") in (None, *METHODS) else ["such method"]
        return cls(command, lacks if output else [])


def _review_command(plan: Plan, output: str | None, settings: Json, exclude: Sequence[str]) -> str | None:
    """The command that opens this job's photos with the same settings. None unless they are below one folder."""
    roots = {source.root for source in plan.inputs.sources if source.name.parts}
    if len(roots) != 1:
        return None
    (folder,), job = roots, plan.jobs[0]
    if output is None:  # the photos have had the settings, and a review never replaces its inputs
        place = folder.absolute() if folder.name in ("", "..") else folder
        return _joined(["wblut", "review", _operand(folder), "-o", _operand(Path(f"{place}-reviewed"))])
    if job.is_named:
        return None
    words = ["wblut", "review", _operand(folder), "-o", _operand(Path(output))]
    method, *_ = settings.get("method", "wblut").split()
    words += ["--method", method] if method in METHODS else []
    words += ["--format", job.format] if job.format else []
    for name, value in settings.items():
        if (name == "bursts" and value) or (hasattr(Controls, name) and not (name == "gray" and settings["like"])):
            text = ",".join(map(str, value)) if isinstance(value, list) else f"{value:.10g}"
            words.append(f"--{name}" if value is True else f"--{name}={text}")
    return _joined(words + [f"--exclude={glob}" for glob in exclude])


def _operand(path: Path) -> str:
    return f".{os.sep}{path}" if str(path).startswith("-") else str(path)


def _joined(words: list[str]) -> str:
    if os.name != "nt":
        return shlex.join(words)
    # Quotes keep & and the like from both of Windows' shells, and no name there can hold one.
    return " ".join(word if word.replace("-", "").isalnum() else f'"{word}"' for word in words)
