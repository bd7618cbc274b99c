"""Which grade a file gets: its own, from an `Estimate`, or a `Fixed` one."""

from dataclasses import dataclass

import numpy as np

from modeling_wblut.controls import Controls
from modeling_wblut.estimation import Finding, Method, examine_one
from modeling_wblut.luts import Grade
from modeling_wblut.thumbnail import Picture
from modeling_wblut.video.api import ClipLuts, following, holding


@dataclass(frozen=True)
class Estimate:
    """A method finds each file's grade."""

    method: Method
    controls: Controls

    def __call__(self, picture: Picture) -> tuple[np.ndarray, Finding]:
        """A picture's LUT, and the finding that it is from."""
        finding = examine_one(self.method, picture, self.controls)
        return finding.lut, finding

    def for_photo(self, picture: Picture) -> tuple[Grade, Finding | None]:
        _, finding = self(picture)
        return finding.grade, finding

    def for_video(self) -> tuple[ClipLuts, Finding | None]:
        """A correction that changes over time has no one finding."""
        return following(self.method, self.controls), None


@dataclass(frozen=True)
class Fixed:
    """All files get one LUT: a given one, or that of the finding for a series or a reference photo."""

    lut: np.ndarray
    finding: Finding | None = None

    def for_photo(self, picture: Picture) -> tuple[Grade, Finding | None]:
        return Grade(self.lut), self.finding

    def for_video(self) -> tuple[ClipLuts, Finding | None]:
        return holding(self.lut), self.finding


Grader = Estimate | Fixed
