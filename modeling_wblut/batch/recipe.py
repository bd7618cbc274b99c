"""Which LUT a photo gets."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..cast import Cast, find_doubts
from ..correction import Controls, Method, Picture, estimate_luts, localize, take_samples
from ..local import Correction, LocalLut, overall_lut


@dataclass(frozen=True)
class Verdict:
    """What to tell the user of an estimate."""

    cast: Cast
    doubts: tuple[str, ...] = ()


class Recipe(Protocol):
    def __call__(self, picture: Picture) -> tuple[Correction, Verdict | None]: ...


@dataclass(frozen=True)
class Estimate:
    """Each photo gets its own correction."""

    method: Method
    controls: Controls

    def __call__(self, picture: Picture) -> tuple[np.ndarray, Verdict]:
        lut, verdict = self.unfinished(picture)
        return self.controls.finish(lut), verdict

    def unfinished(self, picture: Picture) -> tuple[np.ndarray, Verdict]:
        """The correction before strength, temperature and tint, which need no new estimate."""
        samples = take_samples(self.method, picture)
        lut = self.controls.anchor(estimate_luts(self.method, [samples])[0], picture)
        doubts = [] if self.controls.gray else find_doubts(self.method, samples, lut)
        return lut, Verdict(Cast.removed_by(lut), tuple(doubts))


@dataclass(frozen=True)
class LocalEstimate:
    """Each part of each photo gets its own correction. The verdict is on the photo as a whole."""

    estimate: Estimate

    def __call__(self, picture: Picture) -> tuple[Correction, Verdict]:
        correction, verdict = self.unfinished(picture)
        return self.estimate.controls.finish(correction), verdict

    def unfinished(self, picture: Picture) -> tuple[Correction, Verdict]:
        method, controls = self.estimate.method, self.estimate.controls
        samples = take_samples(method, picture)
        luts = estimate_luts(method, [samples])
        correction = controls.anchor(localize(method, [samples], luts)[0], picture)
        # Halves that disagree are what a map is for, so they are no reason for doubt.
        doubts = [] if controls.gray else find_doubts(method, samples, luts[0])
        doubts = [doubt for doubt in doubts if doubt != "unstable" or not isinstance(correction, LocalLut)]
        return correction, Verdict(Cast.removed_by(overall_lut(correction)), tuple(doubts))


@dataclass(frozen=True)
class Fixed:
    """All photos get one LUT: from a file, a series or a reference photo."""

    lut: Correction
    verdict: Verdict | None = None

    def __call__(self, picture: Picture) -> tuple[Correction, Verdict | None]:
        return self.lut, self.verdict
