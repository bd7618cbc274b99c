"""The user's changes to a method's correction."""

from dataclasses import dataclass

import numpy as np

from .errors import WBLUTError
from .luts import Grade, neutralizing_shift, scale_strength, shift_white
from .thumbnail import Picture

CONTROL_RANGES = {"strength": (0, 2), "temperature": (-100, 100), "tint": (-100, 100)}


@dataclass(frozen=True)
class Controls:
    """They apply in this order: gray, strength, temperature and tint."""

    strength: float = 1.0
    temperature: float = 0.0
    tint: float = 0.0
    gray: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in CONTROL_RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")

    def anchor(self, grade: Grade, picture: Picture) -> Grade:
        """Make the gray spot of the picture that the grade was estimated from neutral."""
        if self.gray is None:
            return grade
        (x, y), (width, height) = self.gray, picture.size
        if not (0 <= x < width and 0 <= y < height):
            raise WBLUTError(f"the gray spot {x},{y} is outside the {width}×{height} picture")
        spot = np.asarray(picture.color_at(int(x), int(y)))
        shift = neutralizing_shift(grade.lut_at(spot, int(x), int(y), picture.size), spot)
        return grade.changed(lambda lut: shift_white(lut, *shift))

    def finish(self, grade: Grade) -> Grade:
        """Apply the controls that need no picture."""
        grade = grade if self.strength else grade.overall
        return grade.changed(lambda lut: shift_white(scale_strength(lut, self.strength), self.temperature, self.tint))
