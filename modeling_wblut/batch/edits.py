"""OUT/wblut-edits.json: single photos' own settings, from `wblut review` or written by hand."""

import json
import os
import re
import threading
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path, PurePosixPath
from typing import Any

from modeling_wblut.classical import METHODS
from modeling_wblut.controls import Controls
from modeling_wblut.errors import UsageError, naming
from modeling_wblut.media.atomic import write_atomic

EDITS_NAME = "wblut-edits.json"
VERSION = 1

_CONTROL_TYPES = {control.name: control.type for control in fields(Controls)}
_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}]')
_saving = threading.Lock()


@dataclass(frozen=True)
class Edit:
    """One photo's own settings. Whatever it does not name stays as the job has it.

    Args:
        controls: fields of `Controls`, by name.
        method: "wblut" or a classical method's name.
        like: the key of the photo that the correction is estimated from, as with `--like`. `gray` is then a spot in
            that photo, whose own edit plays no part.
        accepted: someone has looked at the result, so it is no longer listed as doubtful.

    >>> Edit({"tint": 5}).over(wb.Controls(strength=0.8)) == wb.Controls(strength=0.8, tint=5)
    True
    """

    controls: Mapping[str, Any] = field(default_factory=dict)
    method: str | None = None
    like: str | None = None
    accepted: bool = False

    def __post_init__(self) -> None:
        values = {name: _checked(name, value) for name, value in self.controls.items()}
        object.__setattr__(self, "controls", values)
        if self.method not in (None, "wblut", *METHODS):
            raise ValueError(f"method must be one of wblut, {', '.join(METHODS)}, not {self.method!r}")
        if not isinstance(self.accepted, bool):
            raise ValueError("accepted must be true or false")
        if self.like is not None:
            if not isinstance(self.like, str):
                raise ValueError("like must be a photo's path below the input folder")
            object.__setattr__(self, "like", edit_key(self.like))
            if values.get("local"):
                raise ValueError("local maps the lights of each picture, so it excludes like")

    def over(self, controls: Controls) -> Controls:
        """A job's controls, with this edit's in their place."""
        return replace(replace(controls, local=False) if self.like else controls, **self.controls)

    def for_others(self, key: str) -> "Edit":
        """The edit that gives other photos the correction that this one gives the photo `key`, less any light map."""
        shared = {name: value for name, value in self.controls.items() if name != "local"}
        return Edit(shared, self.method, self.like or key)

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Edit":
        """From a photo's entry in the file. A wrong name or value raises `ValueError`."""
        others = {name: value for name, value in entry.items() if name in ("method", "like", "accepted")}
        return cls({name: value for name, value in entry.items() if name not in others}, **others)

    def as_json(self) -> dict[str, Any]:
        others = {"method": self.method, "like": self.like, "accepted": self.accepted}
        return dict(self.controls) | {name: value for name, value in others.items() if value}


def edit_key(name: str | os.PathLike[str]) -> str:
    """The key of a photo in the edits file, which is the same on every system.

    Args:
        name: its path below the input folder.

    Returns:
        The path with forward slashes and composed accents. One that leads out of the folder raises `ValueError`.

    >>> edit_key("./day1/IMG_1.jpg")
    'day1/IMG_1.jpg'
    """
    path = PurePosixPath(unicodedata.normalize("NFC", os.fspath(name)).replace("\\", "/"))
    if not path.parts or path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", str(path)):
        raise ValueError(f"{name} is not a path below the input folder")
    return str(path)


def read_edits(folder: str | os.PathLike[str]) -> dict[str, Edit]:
    """Read an output folder's edits.

    Args:
        folder: the output folder, which holds wblut-edits.json.

    Returns:
        The edits by `edit_key`, and none if there is no file. A malformed file raises `UsageError` with the line.

    >>> read_edits("fixed/")
    {}
    """
    path = Path(folder, EDITS_NAME)
    with naming(path):
        try:
            data = path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return {}
    try:
        return _parse(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: the text is not UTF-8") from error
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: {error.msg}") from error
    except (RecursionError, ValueError) as error:  # the parser's own limits on depth and digits
        raise UsageError(f"{path} cannot be read: {error}") from error


def save_edits(folder: str | os.PathLike[str], changes: Mapping[str, Edit | None]) -> dict[str, Edit]:
    """Change some photos' edits. The file is read again first, so the others stay as they now are on disk.

    Args:
        folder: the output folder, which is made if need be.
        changes: new edits, by each photo's path below the input folder. None, or an empty edit, removes one.

    Returns:
        All edits, as saved. A malformed file raises `UsageError` with the line, and stays as it is.

    >>> save_edits("edited/", {"photo.jpg": Edit({"temperature": -60})})["photo.jpg"].controls
    {'temperature': -60}
    """
    with _saving:
        merged = read_edits(folder) | {edit_key(name): edit for name, edit in changes.items()}
        edits = {key: edit for key, edit in sorted(merged.items()) if edit and edit.as_json()}
        lines = ",".join(f"\n  {_json(key)}: {_json(edit.as_json())}" for key, edit in edits.items())
        text = f'{{"version": {VERSION}, "photos": {{{lines}\n}}}}\n'
        # A name's undecodable bytes become \udcxx, which is also JSON's escape for them.
        write_atomic(Path(os.path.realpath(Path(folder, EDITS_NAME))), text.encode(errors="backslashreplace"))
    return edits


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _checked(name: str, value: Any) -> Any:
    if name not in _CONTROL_TYPES:
        raise ValueError(f"{name} is not a setting: choose from {', '.join(_CONTROL_TYPES)}, method, like, accepted")
    if _CONTROL_TYPES[name] is bool:
        if not isinstance(value, bool):
            raise ValueError(f"{name} must be true or false")
    elif _CONTROL_TYPES[name] is float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"{name} must be a number, without quotes")
    elif value is not None:
        is_pair = isinstance(value, list | tuple) and len(value) == 2
        if not (is_pair and all(type(part) in (int, float) and part >= 0 and part % 1 == 0 for part in value)):
            raise ValueError(f"{name} must be whole pixels, such as [120, 80]")
        value = int(value[0]), int(value[1])
    Controls(**{name: value})
    return value


def _parse(text: str) -> dict[str, Edit]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise json.JSONDecodeError(f"not valid JSON ({error.msg})", text, error.pos) from error
    places = _places(text)

    def fault(message: object, *keys: str) -> json.JSONDecodeError:
        return json.JSONDecodeError(str(message), text, places.get(keys, 0))

    if not isinstance(document, dict) or "version" not in document:
        raise fault(f'expected {{"version": {VERSION}, "photos": {{...}}}}')
    if (version := document["version"]) is True or version != VERSION:
        raise fault(f"this release of wblut reads version {VERSION}, not {_json(version)}", "version")
    if unknown := sorted(document.keys() - {"version", "photos"}):
        raise fault(f'{unknown[0]} is neither "version" nor "photos"', unknown[0])
    if not isinstance(photos := document.get("photos", {}), dict):
        raise fault('photos must be like {"IMG_1.jpg": {"temperature": -60}}', "photos")
    edits = {}
    for name, entry in photos.items():
        if not isinstance(entry, dict):
            raise fault(f'the edit of {name} must be like {{"temperature": -60}}', "photos", name)
        for setting, value in entry.items():  # one by one, to name the line of each
            try:
                Edit.from_json({setting: value})
            except ValueError as error:
                raise fault(error, "photos", name, setting) from error
        try:
            if (key := edit_key(name)) in edits:
                raise ValueError(f"{name} is there twice")
            edits[key] = Edit.from_json(entry)
        except ValueError as error:
            raise fault(error, "photos", name) from error
    return edits


def _places(text: str) -> dict[tuple[str, ...], int]:
    """Where each key of valid JSON stands, by its path. A repeated key is refused, as it would hide the first."""
    places: dict[tuple[str, ...], int] = {}
    keys: list[str] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            keys.append("")
        elif token[0] == "}":
            keys.pop()
        elif token[2]:
            keys[-1] = json.loads(token[1])
            if places.setdefault(tuple(keys), token.start()) != token.start():
                raise json.JSONDecodeError(f"{keys[-1]} is there twice", text, token.start())
    return places
