"""From pictures to findings: what a method is, the one place that runs it, and one finding for a series."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .color import identity_lut
from .controls import Controls
from .errors import WBLUTError
from .lookup import apply_lut
from .luts import Grade, LocalGrade, map_colors, median_lut, neutralizing_shift, scale_strength, shift_of, shift_white
from .thumbnail import Picture, make_thumbnail

Item = TypeVar("Item")

SERIES_SAMPLE = 200  # a median is settled long before this many photos
EXTREME_TEMPERATURE = 250  # mireds: more than a wrong camera preset usually leaves
EXTREME_TINT = 90
UNSTABLE_SHIFT = 40  # mean distance, in mireds and tint, of the four halves' estimates from the whole picture's


class Abilities(NamedTuple):
    """What a method declares in its `abilities` attribute. One without it has the defaults.

    Args:
        block: its thumbnail is a picture's `block_means` of this side, at any size, in place of a square.
        maps_light: it corrects mixed light, with `predict_light_maps` as `WBLUTModel` has it.

    >>> wb.load_method("grw-dct").abilities
    Abilities(block=8, maps_light=False)
    """

    block: int | None = None
    maps_light: bool = False


class Method(Protocol):
    """Anything that turns thumbnails into LUTs. It may be called from several threads at once.

    >>> class Unchanged:
    ...     thumbnail_size = 16
    ...     def predict_luts(self, thumbnails):
    ...         return np.stack([wb.identity_lut(2)] * len(thumbnails))
    >>> print(wb.estimate("photo.jpg", Unchanged()).cast)
    neutral
    """

    @property
    def thumbnail_size(self) -> int: ...

    def predict_luts(self, thumbnails: np.ndarray) -> np.ndarray:
        """(B, S, S, 3) float32 sRGB in 0..1 to (B, M, M, M, 3) float32."""


@dataclass(frozen=True)
class Cast:
    """What is wrong with a photo: `temperature` in mireds, positive if too warm; `tint`, positive if too magenta.

    >>> print(Cast.removed_by(wb.identity_lut(9)))
    neutral
    """

    temperature: float
    tint: float
    card: np.ndarray = field(compare=False, repr=False)  # the sRGB colour that a gray card has in the photo

    @classmethod
    def removed_by(cls, lut: np.ndarray) -> "Cast":
        """The cast that an (M, M, M, 3) LUT takes out."""
        card = _gray_card(lut)
        temperature, tint = shift_of(card).tolist()
        return cls(temperature, tint, card)

    @property
    def temperature_text(self) -> str:
        return _in_words(self.temperature, "mired warm", "mired cool")

    @property
    def tint_text(self) -> str:
        return _in_words(self.tint, "magenta", "green")

    def __str__(self) -> str:
        return f"{self.temperature_text}, {self.tint_text}".replace("neutral, neutral", "neutral")


@dataclass(frozen=True, eq=False)
class Finding:
    """What a method found in a picture or a series, and what the controls make of that.

    Args:
        found: the method's grade, with the gray spot but before strength, temperature and tint.
        controls: the user's.
        has_color: false for a black-and-white picture, which has no cast and says nothing of the light.
        doubts: why it deserves a look: "extreme", "unstable", both or neither.

    >>> finding = wb.estimate("photo.jpg")
    >>> np.allclose(finding.adjusted(strength=0).lut, wb.identity_lut(len(finding.lut)))
    True
    """

    found: Grade = field(repr=False)
    controls: Controls
    has_color: bool = True
    doubts: tuple[str, ...] = ()

    @cached_property
    def cast(self) -> Cast:
        """The cast of the picture as a whole."""
        return Cast.removed_by(self.found.lut)

    @cached_property
    def grade(self) -> Grade:
        """What the picture gets, with every control."""
        strength, temperature, tint = self.controls.strength, self.controls.temperature, self.controls.tint
        grade = self.found if strength else self.found.overall
        return grade.changed(lambda lut: shift_white(scale_strength(lut, strength), temperature, tint))

    @property
    def lut(self) -> np.ndarray:
        """The grade as one (M, M, M, 3) float32 sRGB LUT. It lacks the map of a local grade."""
        return self.grade.lut

    def adjusted(self, **controls: Any) -> "Finding":
        """With another strength, temperature or tint. No method is run."""
        changed = replace(self.controls, **controls)
        if (changed.gray, changed.local) != (self.controls.gray, self.controls.local):
            raise ValueError("gray and local need the picture: estimate it again")
        return replace(self, controls=changed)


def abilities_of(method: Method) -> Abilities:
    return getattr(method, "abilities", Abilities())


def check_controls(method: Method, controls: Controls, shared: bool = False) -> None:
    """Say why a method cannot follow the controls, if so. `shared` stands for `series` or `like`."""
    if controls.local and shared:
        raise ValueError("local maps the lights of each picture, so it cannot share one correction (series or like)")
    if controls.local and not abilities_of(method).maps_light:
        raise ValueError("local needs a light map, which a classical method lacks, as does a model trained without")


def thumbnail_for(method: Method, picture: Picture) -> np.ndarray:
    """The (H, W, 3) colours that a method estimates from. No other code decides what a method sees."""
    block = abilities_of(method).block
    return picture.block_means(block) if block else picture.thumbnail(method.thumbnail_size)


def examine(
    method: Method,
    pictures: Sequence[Picture],
    thumbnails: Sequence[np.ndarray],
    controls: Controls,
    with_doubts: bool = False,
) -> list[Finding]:
    """What a method finds in pictures, given `thumbnail_for` each. Doubts cost four more runs of the method."""
    luts = run_method(method, thumbnails)
    grades = _map_light(method, thumbnails, luts) if controls.local else map(Grade, luts)
    findings = []
    for picture, thumbnail, grade in zip(pictures, thumbnails, grades, strict=True):
        if controls.gray is not None:
            grade = _neutral_at(grade, picture, *controls.gray)
        finding = Finding(grade, controls, _has_color(thumbnail))
        if with_doubts and controls.gray is None:
            finding = replace(finding, doubts=_find_doubts(method, thumbnail, finding))
        findings.append(finding)
    return findings


def examine_one(method: Method, picture: Picture, controls: Controls, with_doubts: bool = False) -> Finding:
    return examine(method, [picture], [thumbnail_for(method, picture)], controls, with_doubts)[0]


def run_method(method: Method, thumbnails: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One LUT for each thumbnail, from one call if they have one shape. No other code calls `predict_luts`."""
    same_shape = len({one.shape for one in thumbnails}) == 1
    batches = [np.stack(thumbnails)] if same_shape else [one[None] for one in thumbnails]
    luts = [lut for batch in batches for lut in method.predict_luts(batch)]
    return [lut if _has_color(one) else identity_lut(len(lut)) for lut, one in zip(luts, thumbnails, strict=True)]


def series_sample(items: Sequence[Item]) -> list[Item]:
    """The evenly spaced members of a series that its correction is estimated from."""
    count = min(len(items), SERIES_SAMPLE)
    return [items[index * len(items) // count] for index in range(count)]


def consensus(findings: Sequence[Finding]) -> Finding:
    """One finding from many, with the doubts of most. Black-and-white pictures have no vote; correct ones do."""
    if len(findings) == 1:
        return findings[0]
    voters = [finding for finding in findings if finding.has_color] or findings
    votes = Counter(doubt for finding in findings for doubt in finding.doubts)
    doubts = tuple(sorted(doubt for doubt, count in votes.items() if 2 * count > len(findings)))
    lut = median_lut([finding.found.lut for finding in voters])
    return replace(voters[0], found=Grade(lut), doubts=doubts)


def _has_color(thumbnail: np.ndarray) -> bool:
    red, green, blue = np.moveaxis(thumbnail, -1, 0)
    return bool(np.abs(red - green).max() + np.abs(blue - green).max() > 1e-3)


def _map_light(method: Any, thumbnails: Sequence[np.ndarray], luts: Sequence[np.ndarray]) -> list[Grade]:
    """Add a map to the LUT of each picture that shows mixed light. The others keep their LUT."""
    corrected = np.stack([apply_lut(thumbnail, lut) for thumbnail, lut in zip(thumbnails, luts, strict=True)])
    return [
        LocalGrade.around(lut, after, grid, tint) if grid.any() and _has_color(before) else Grade(lut)
        for lut, before, after, grid, tint in zip(
            luts, thumbnails, corrected, *method.predict_light_maps(corrected), strict=True
        )
    ]


def _neutral_at(grade: Grade, picture: Picture, x: int, y: int) -> Grade:
    width, height = picture.size
    if not (0 <= x < width and 0 <= y < height):
        raise WBLUTError(f"the gray spot {x},{y} is outside the {width}×{height} picture")
    spot = np.asarray(picture.color_at(int(x), int(y)))
    shift = neutralizing_shift(grade.lut_at(spot, int(x), int(y), picture.size), spot)
    return grade.changed(lambda lut: shift_white(lut, *shift))


def _find_doubts(method: Method, thumbnail: np.ndarray, finding: Finding) -> tuple[str, ...]:
    cast, doubts = finding.cast, []
    if abs(cast.temperature) > EXTREME_TEMPERATURE or abs(cast.tint) > EXTREME_TINT:
        doubts.append("extreme")
    if not finding.found.is_local and _halves_disagree(method, thumbnail, cast):  # which is what a map is for
        doubts.append("unstable")
    return tuple(doubts)


def _halves_disagree(method: Method, thumbnail: np.ndarray, cast: Cast) -> bool:
    rows, columns = ((slice((side + 1) // 2), slice(side // 2, None)) for side in thumbnail.shape[:2])
    halves = [thumbnail[half] for half in rows] + [thumbnail[:, half] for half in columns]
    if not abilities_of(method).block:
        halves = [make_thumbnail(half, method.thumbnail_size) for half in halves]
    luts = run_method(method, halves)
    cards = [map_colors(lut, cast.card) for lut, half in zip(luts, halves, strict=True) if _has_color(half)]
    return sum(np.hypot(*shift_of(card)) for card in cards) > UNSTABLE_SHIFT * len(cards)


def _gray_card(lut: np.ndarray) -> np.ndarray:
    """The colour that the LUT turns into middle gray, by damped fixed-point iteration."""
    card = np.full(3, 0.5, np.float32)
    for _ in range(40):
        error = map_colors(lut, card) - 0.5
        if np.abs(error).max() < 5e-4:
            break
        card = (card - 0.6 * error).clip(0, 1)
    return card


def _in_words(value: float, positive: str, negative: str) -> str:
    return f"{abs(value):.0f} {positive if value > 0 else negative}" if round(value) else "neutral"
