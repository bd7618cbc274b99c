"""A cast in a photographer's terms, and the reasons to doubt its estimate."""

from dataclasses import dataclass, field

import numpy as np

from .estimation import Method, crop_samples, estimate_luts, has_color
from .luts import map_colors, shift_of

EXTREME_TEMPERATURE = 250  # mireds: more than a wrong camera preset usually leaves
EXTREME_TINT = 90
UNSTABLE_SHIFT = 40  # mean distance, in mireds and tint, of the four halves' estimates from the whole picture's


@dataclass(frozen=True)
class Cast:
    """What is wrong with a photo: `temperature` in mireds, positive if too warm; `tint`, positive if too magenta."""

    temperature: float
    tint: float
    card: np.ndarray = field(compare=False, repr=False)  # the sRGB colour that a gray card has in the photo

    @classmethod
    def removed_by(cls, lut: np.ndarray) -> "Cast":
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


def find_doubts(method: Method, samples: np.ndarray, cast: Cast) -> list[str]:
    """Why `cast`, the method's estimate from `samples`, deserves a look: "extreme", "unstable", both or neither."""
    whole = slice(None)
    rows, columns = ((slice((side + 1) // 2), slice(side // 2, None)) for side in samples.shape[:2])
    windows = [(half, whole) for half in rows] + [(whole, half) for half in columns]
    halves = [crop_samples(method, samples, *window) for window in windows]
    luts = estimate_luts(method, halves)
    results = [map_colors(lut, cast.card) for lut, half in zip(luts, halves, strict=True) if has_color(half)]
    shifts = [np.hypot(*shift_of(result)) for result in results]
    found = {
        "extreme": abs(cast.temperature) > EXTREME_TEMPERATURE or abs(cast.tint) > EXTREME_TINT,
        "unstable": sum(shifts) > UNSTABLE_SHIFT * len(shifts),
    }
    return [doubt for doubt, holds in found.items() if holds]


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
