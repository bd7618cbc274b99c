"""Which LUT a photo gets."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from modeling_wblut.cast import Cast, find_doubts
from modeling_wblut.controls import Controls
from modeling_wblut.estimation import Finding, Method, examine, examine_one, take_samples
from modeling_wblut.luts import Grade
from modeling_wblut.thumbnail import Picture


@dataclass(frozen=True)
class Verdict:
    """What to tell the user of an estimate."""

    cast: Cast
    doubts: tuple[str, ...] = ()


class Recipe(Protocol):
    def choose(self, picture: Picture) -> tuple[Grade, Verdict | None]: ...


@dataclass(frozen=True)
class Estimate:
    """Each photo gets its own correction; with `local`, each part of it does."""

    method: Method
    controls: Controls
    local: bool = False

    def choose(self, picture: Picture) -> tuple[Grade, Verdict]:
        finding, verdict = self.judge(picture)
        return self.controls.finish(finding.correction), verdict

    def __call__(self, picture: Picture) -> tuple[np.ndarray, Verdict]:
        grade, verdict = self.choose(picture)
        return grade.lut, verdict

    def correction(self, picture: Picture) -> Grade:
        """Without a verdict, which costs four more estimates."""
        return self.controls.finish(examine_one(self.method, picture, self.controls, self.local).correction)

    def judge(self, picture: Picture) -> tuple[Finding, Verdict]:
        """The verdict is on the photo as a whole."""
        samples = take_samples(self.method, picture)
        (finding,) = examine(self.method, [picture], [samples], self.controls, self.local)
        cast = Cast.removed_by(finding.correction.lut)
        doubts = [] if self.controls.gray else find_doubts(self.method, samples, cast)
        if finding.correction.is_local:  # halves that disagree are what a map is for
            doubts = [doubt for doubt in doubts if doubt != "unstable"]
        return finding, Verdict(cast, tuple(doubts))


@dataclass(frozen=True)
class Fixed:
    """All photos get one LUT: from a file, a series or a reference photo."""

    lut: Grade
    verdict: Verdict | None = None

    def choose(self, picture: Picture) -> tuple[Grade, Verdict | None]:
        return self.lut, self.verdict
