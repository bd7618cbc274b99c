"""Wording that the terminal and the report share."""

import re
from collections.abc import Sequence
from pathlib import Path

from modeling_wblut.video.encoding import is_video

# Control characters, text direction overrides, and the surrogates that stand for a file name's undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """One line that cannot steer a terminal, whatever a file is called."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def counted_files(paths: Sequence[Path]) -> str:
    """Such as "2 photos and 1 video"."""
    count, videos = len(paths), sum(map(is_video, paths))
    parts = [counted(number, noun) for number, noun in ((count - videos, "photo"), (videos, "video")) if number]
    return " and ".join(parts) or "0 photos"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
