"""From pictures to corrections: what a method is, what it sees, and one correction for a series."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .color import identity_lut
from .controls import Controls
from .lookup import apply_lut
from .luts import Grade, LocalGrade, median_lut
from .thumbnail import Picture, make_thumbnail

Item = TypeVar("Item")

SERIES_SAMPLE = 200  # a median is settled long before this many photos


class Abilities(NamedTuple):
    """What a method declares in its `abilities` attribute. One without it has the defaults.

    Args:
        block: its thumbnail is a picture's `block_means` of this side, at any size, in place of a square.
        maps_light: it corrects mixed light, with `predict_light_maps` as `WBLUTModel` has it.
    """

    block: int | None = None
    maps_light: bool = False


class Method(Protocol):
    """Anything that turns thumbnails into LUTs. It may be called from several threads at once."""

    @property
    def thumbnail_size(self) -> int: ...

    def predict_luts(self, thumbnails: np.ndarray) -> np.ndarray:
        """(B, S, S, 3) float32 sRGB in 0..1 to (B, M, M, M, 3) float32."""


def abilities_of(method: Method) -> Abilities:
    return getattr(method, "abilities", Abilities())


class Finding(NamedTuple):
    """A picture's correction, with its gray spot but before strength, temperature and tint."""

    correction: Grade
    has_color: bool


def take_samples(method: Method, picture: Picture) -> np.ndarray:
    """The (H, W, 3) colours that a method estimates from. No other code decides what a method sees."""
    block = abilities_of(method).block
    return picture.block_means(block) if block else picture.thumbnail(method.thumbnail_size)


def crop_samples(method: Method, samples: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    """What `take_samples` gives for a part of the picture, from its result for the whole."""
    part = samples[rows, columns]
    return part if abilities_of(method).block else make_thumbnail(part, method.thumbnail_size)


def has_color(samples: np.ndarray) -> bool:
    """False for a black-and-white picture, which has no cast and says nothing of the light."""
    red, green, blue = np.moveaxis(samples, -1, 0)
    return bool(np.abs(red - green).max() + np.abs(blue - green).max() > 1e-3)


def estimate_luts(method: Method, samples: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One LUT for each picture's samples, from one call of the method if they have one shape."""
    batches = [np.stack(samples)] if len({one.shape for one in samples}) == 1 else [one[None] for one in samples]
    luts = [lut for batch in batches for lut in method.predict_luts(batch)]
    return [lut if has_color(one) else identity_lut(len(lut)) for lut, one in zip(luts, samples, strict=True)]


def examine(
    method: Method, pictures: Sequence[Picture], samples: Sequence[np.ndarray], controls: Controls, local: bool = False
) -> list[Finding]:
    """What a method finds in pictures, given `take_samples` of each."""
    luts = estimate_luts(method, samples)
    corrections = map(controls.anchor, _localize(method, samples, luts) if local else map(Grade, luts), pictures)
    return list(map(Finding, corrections, map(has_color, samples)))


def examine_one(method: Method, picture: Picture, controls: Controls, local: bool = False) -> Finding:
    return examine(method, [picture], [take_samples(method, picture)], controls, local)[0]


def check_local(method: Method, shared: bool) -> None:
    """Say why a local correction is impossible, if it is. `shared` stands for `series` or `like`."""
    if shared:
        raise ValueError("local maps the lights of each picture, so it cannot share one correction (series or like)")
    if not abilities_of(method).maps_light:
        raise ValueError("local needs a light map, which a classical method lacks, as does a model trained without")


def _localize(method: Any, thumbnails: Sequence[np.ndarray], luts: Sequence[np.ndarray]) -> list[Grade]:
    """Add a map to the LUT of each picture that shows mixed light. The others keep their LUT."""
    corrected = np.stack([apply_lut(thumbnail, lut) for thumbnail, lut in zip(thumbnails, luts, strict=True)])
    return [
        LocalGrade.around(lut, after, grid, tint) if grid.any() and has_color(before) else Grade(lut)
        for lut, before, after, grid, tint in zip(
            luts, thumbnails, corrected, *method.predict_light_maps(corrected), strict=True
        )
    ]


def series_sample(items: Sequence[Item]) -> list[Item]:
    """The evenly spaced members of a series that its correction is estimated from."""
    count = min(len(items), SERIES_SAMPLE)
    return [items[index * len(items) // count] for index in range(count)]


def series_lut(findings: Sequence[Finding]) -> Grade:
    """One correction from many. Black-and-white pictures have no vote; pictures that are right already do."""
    voters = [finding for finding in findings if finding.has_color] or findings
    return Grade(median_lut([finding.correction.lut for finding in voters]))
