"""Split a clip where it needs another LUT: at a cut, or where the light has changed.

Frames are estimated at intervals and after each cut. Then neighbours are joined, the most alike first, for as long as
one LUT would do for both.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import inf

import numpy as np

from modeling_wblut.controls import Controls
from modeling_wblut.estimation import Finding, Method, consensus, examine_one
from modeling_wblut.luts import map_colors
from modeling_wblut.thumbnail import Picture

from .bars import without_bars
from .cuts import Cuts, cells_of, compare, is_return

_ESTIMATES, _LONGEST_INTERVAL = 32, 2  # at least so many to a clip, and at most so many seconds apart
# For a cut, and within a take: by how many 8-bit levels two corrections of gray must differ, and for how many seconds.
# A moving camera alone sways the estimates, and anything briefer is a flash or a fade.
_AT_CUT, _IN_TAKE = (5, 0.2), (14, 0.75)
_GRAYS = np.array([[0.35] * 3, [0.5] * 3, [0.65] * 3], np.float32)


@dataclass(frozen=True)
class Stretch:
    """A part of a clip that one LUT suits. Times are in seconds."""

    start: float
    end: float
    finding: Finding


@dataclass
class _Run:
    start: float
    end: float
    findings: list[Finding]
    gray: np.ndarray  # what their LUTs make of gray, on average
    after_cut: bool
    before_cut: bool = True


def find_stretches(
    frames: Iterable[tuple[Picture, float, float]], length: float, method: Method, controls: Controls
) -> list[Stretch]:
    """`frames` come with the times at which they start and end. `length` is the clip's, or 0 if it is not known."""
    interval = min(length / _ESTIMATES or 1, _LONGEST_INTERVAL)
    runs: list[_Run] = []
    cuts, last_cells, before_cut = Cuts(), None, None
    for frame, start, end in frames:
        cells, is_cut = cells_of(frame), True
        if last_cells is not None:
            _, jump = compare(last_cells, cells)
            is_cut = cuts.is_cut(jump) or (before_cut is not None and is_return(before_cut, cells, jump))
            before_cut = last_cells if is_cut else before_cut
        if is_cut or start - runs[-1].start >= interval:
            if runs:
                runs[-1].end, runs[-1].before_cut = start, is_cut
            finding = examine_one(method, without_bars(frame), controls)
            runs.append(_Run(start, end, [finding], 255 * map_colors(finding.lut, _GRAYS).mean(0), is_cut))
        runs[-1].end, last_cells = end, cells
    return [Stretch(run.start, run.end, consensus(run.findings)) for run in _joined(runs)]


def _joined(runs: list[_Run]) -> list[_Run]:
    costs = [_cost(*pair) for pair in pairwise(runs)]
    while costs and min(costs) < inf:
        index = costs.index(min(costs))
        first, second = runs[index : index + 2]
        voters = [first, second] if costs[index] < 1 else [max(first, second, key=_weight)]  # a flash has no say
        gray = np.average([run.gray for run in voters], 0, list(map(_weight, voters)))
        findings = [finding for run in voters for finding in run.findings]
        runs[index : index + 2] = [_Run(first.start, second.end, findings, gray, first.after_cut, second.before_cut)]
        low = max(index - 1, 0)
        costs[low : index + 2] = [_cost(*pair) for pair in pairwise(runs[low : index + 2])]
    return runs


def _cost(first: _Run, second: _Run) -> float:
    """Under 1 for neighbours that are alike, more if one is too slight to stand alone, and infinite if both stay."""
    levels, seconds = _AT_CUT if second.after_cut else _IN_TAKE
    gap = float(np.ptp(first.gray - second.gray)) / levels
    candidates = [run for run in (first, second) if not second.after_cut or (run.after_cut and run.before_cut)]
    return gap if gap < 1 or any(_weight(run) < seconds for run in candidates) else inf


def _weight(run: _Run) -> float:
    """Its seconds. Black or gray frames say nothing of the light."""
    return 1e-6 + (run.end - run.start) * any(finding.has_color for finding in run.findings)
