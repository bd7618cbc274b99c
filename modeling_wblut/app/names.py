"""File names for uploads and downloads."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from modeling_wblut.batch.text import printable

_UNSAFE = re.compile(r'[\\/:*?"<>|]|^\.')


def unused_name(wish: str, taken: Iterable[str]) -> str:
    """A bare name that every system takes, numbered if it would be one of `taken` on some file system."""
    path = PurePosixPath(_UNSAFE.sub("_", unicodedata.normalize("NFC", printable(wish))).rstrip(".") or "photo")
    name, number, folded = path.name, 1, {other.casefold() for other in taken}
    while name.casefold() in folded:
        number += 1
        name = f"{path.stem}-{number}{path.suffix}"
    return name
