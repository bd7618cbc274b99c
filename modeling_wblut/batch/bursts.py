"""Bursts: photos that one camera took close in time under one light, and that should therefore match."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from modeling_wblut.media.metadata import exif
from modeling_wblut.media.photo import Photo

Key = TypeVar("Key")

MAX_GAP = 30  # seconds between two frames
MAX_COLOR_STEP = 0.07  # in log ratios of sRGB values: about 20 mireds

_MAKE, _MODEL, _SERIAL, _TAKEN, _FLASH = 0x010F, 0x0110, 0xA431, 0x9003, 0x9209


@dataclass(frozen=True, eq=False)
class Shot:
    """What `group_bursts` needs to know of a photo. It is small, so a whole shoot's can be kept.

    >>> Shot.of(wb.open_photo("photo.jpg")) is None  # it has no date
    True
    """

    camera: int  # a checksum of its make, model and serial number
    taken: datetime
    flash: bool
    colors: np.ndarray = field(repr=False)  # log red and blue over green, of the whole and of its brightest tenth

    @classmethod
    def of(cls, photo: Photo) -> "Shot | None":
        """None if its EXIF does not say when it was taken: a file's own date may be that of a copy."""
        if (taken := time_taken(photo)) is None:
            return None
        pixels = photo.thumbnail(32).reshape(-1, 3).astype(float)
        brightest = pixels[np.argsort(pixels.sum(1))[-len(pixels) // 10 :]]
        logs = np.log(np.stack([pixels.mean(0), brightest.mean(0)]).clip(0.01, None))
        camera = _tag(photo, _MAKE) + _tag(photo, _MODEL) + _tag(photo, exif.EXIF_IFD, _SERIAL)
        fired = any(byte & 1 for byte in _tag(photo, exif.EXIF_IFD, _FLASH))  # bit 0, in either byte order
        return cls(zlib.crc32(camera), taken, fired, (logs[:, ::2] - logs[:, 1:2]).round(4))

    @classmethod
    def from_json(cls, values: list[Any]) -> "Shot":
        camera, taken, flash, colors = values
        return cls(camera, datetime.fromisoformat(taken), flash, np.array(colors))

    def as_json(self) -> list[Any]:
        return [self.camera, self.taken.isoformat(), self.flash, self.colors.tolist()]


def time_taken(photo: Photo) -> datetime | None:
    """EXIF's DateTimeOriginal. The first moment of a year is what a camera writes whose clock was never set."""
    try:
        text = _tag(photo, exif.EXIF_IFD, _TAKEN)[:19].decode()
        taken = datetime.fromisoformat(text[:10].replace(":", "-") + text[10:]).replace(tzinfo=None)
    except ValueError:
        return None
    return None if taken == datetime(taken.year, 1, 1) else taken


def _tag(photo: Photo, *path: int) -> bytes:
    block = photo.codec.metadata.exif
    return block[entry.value] if block and (entry := exif.find(block, *path)) else b""


def group_bursts(shots: Mapping[Key, Shot | None]) -> list[list[Key]]:
    """Group photos that one camera took at most 30 s apart, with the same use of flash and a like overall colour.

    Args:
        shots: `Shot.of` each photo, by any key, such as its path.

    Returns:
        The keys of each burst of two or more, in the order taken.

    >>> group_bursts({"photo.jpg": Shot.of(wb.open_photo("photo.jpg"))})
    []
    """
    dated = sorted(((key, shot) for key, shot in shots.items() if shot), key=lambda one: (one[1].camera, one[1].taken))
    bursts: list[list[tuple[Key, Shot]]] = []
    for _, frames in groupby(dated, lambda one: one[1].camera):
        bursts.append([next(frames)])
        for key, shot in frames:  # noqa: B031 (the rest, after the first)
            if not _continues(bursts[-1][0][1], bursts[-1][-1][1], shot):
                bursts.append([])
            bursts[-1].append((key, shot))
    return [[key for key, _ in burst] for burst in bursts if len(burst) > 1]


def _continues(first: Shot, last: Shot, shot: Shot) -> bool:
    return (
        (shot.taken - last.taken).total_seconds() <= MAX_GAP
        and shot.flash == last.flash
        and _color_step(last, shot) <= MAX_COLOR_STEP
        and _color_step(first, shot) <= 1.5 * MAX_COLOR_STEP  # or a slow change of light would never end it
    )


def _color_step(one: Shot, other: Shot) -> float:
    """Another light moves both colours. Something that comes into the frame seldom does."""
    red, blue = (one.colors - other.colors).T
    return float(np.hypot(red - blue, red + blue).min())
