"""Scoring corrections against their truths, as in the paper's Table 1."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from modeling_wblut.batch.results import Listener, Result
from modeling_wblut.batch.run import run_files
from modeling_wblut.controls import Controls
from modeling_wblut.errors import WBLUTError, naming
from modeling_wblut.estimation import Method, check_controls, examine_one
from modeling_wblut.media.atomic import write_atomic
from modeling_wblut.media.photo import Photo, open_photo
from modeling_wblut.methods import MethodSource, load_method

from .metrics import MASK_LEVEL, pixel_errors
from .pairs import Pair, find_pairs

Scores = dict[str, float]  # the mean of each of `metrics.pixel_errors`

_CHUNK_PIXELS = 1 << 14  # CIEDE2000's many temporaries then stay in the cache


@dataclass(frozen=True)
class Evaluation:
    """`scores` has each pair's mean "delta_e", "angle" and "mse", and `failed` the cause for each input without."""

    scores: dict[Pair, Scores]
    failed: dict[Path, str]

    @property
    def summary(self) -> dict[str, Scores]:
        """Each measure's "mean", "q1", "q2" and "q3" over the pictures."""
        return summarize(list(self.scores.values()))

    def write_csv(self, path: str | PathLike[str]) -> None:
        """A row for each picture. Paths are absolute, so that no spreadsheet takes a name for a formula."""
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(["input", "truth", *self.summary])
        for pair, score in self.scores.items():
            writer.writerow([pair.input.absolute(), pair.truth.absolute(), *(f"{one:.4f}" for one in score.values())])
        write_atomic(Path(path), text.getvalue().encode(errors="surrogateescape"))


def evaluate(
    dataset: str | PathLike[str],
    method: MethodSource = None,
    *,
    unharmed: bool = False,
    listener: Listener | None = None,
    **controls: Any,
) -> Evaluation:
    """Score a method on pairs of inputs and truths, as `wblut evaluate` does.

    Args:
        dataset: a folder of pairs, or a Hub data set with the image columns input and truth.
        method, controls: as for `correct`.
        unharmed: correct the truths, which should not change.
        listener: hears of each pair.

    Returns:
        CIEDE2000, angular error in degrees, and squared error in 8-bit levels, for each pair and in summary.

    >>> evaluate("pairs/", unharmed=True, strength=0).summary["delta_e"]["mean"]
    0.0
    """
    settings, pairs, loaded = Controls(**controls), find_pairs(fspath(dataset)), load_method(method)
    check_controls(loaded, settings)
    if unharmed:
        pairs = list({pair.truth: Pair(pair.truth, pair.truth, pair.chart) for pair in pairs}.values())
    scores: dict[Pair, Scores] = {}

    def score(pair: Pair) -> Result:
        scores[pair] = score_pair(pair, loaded, settings)
        return Result(pair.input)

    results = run_files("Scoring", score, [(pair.input, pair) for pair in pairs], listener or Listener())
    failed = {result.path: result.error for result in results if result.error}
    return Evaluation({pair: scores[pair] for pair in pairs if pair in scores}, failed)


def _full_size(photo: Photo) -> np.ndarray:
    return photo.preview(max(photo.size))


def score_pair(pair: Pair, method: Method, controls: Controls) -> Scores:
    """Correct the input as `wblut correct` would, and compare it in 8-bit sRGB with the truth's unmasked pixels."""
    photo = open_photo(pair.input)
    pixels = _full_size(photo)
    output = examine_one(method, photo, controls).grade.apply(pixels)
    with naming(f"its truth {pair.truth}"):
        truth = _full_size(open_photo(pair.truth))
    output, truth = (pixels.reshape(-1, 3) for pixels in pair.align(output, truth, photo.size))
    totals: Scores = {}
    count = 0
    for start in range(0, len(truth), _CHUNK_PIXELS):
        got, wanted = (pixels[start : start + _CHUNK_PIXELS] / np.float32(255) for pixels in (output, truth))
        visible = (wanted > MASK_LEVEL).any(1)
        count += int(visible.sum())
        for name, errors in pixel_errors(got[visible], wanted[visible]).items():
            totals[name] = totals.get(name, 0.0) + float(errors.sum())
    if not count:
        raise WBLUTError(f"its truth {pair.truth} is all black, which counts as masked")
    return {name: total / count for name, total in totals.items()}


def summarize(scores: Sequence[Scores]) -> dict[str, Scores]:
    """The mean and the quartiles of each measure over the pictures."""
    summary = {}
    for name in next(iter(scores), {}):
        values = [score[name] for score in scores]
        figures = [np.mean(values), *np.quantile(values, [0.25, 0.5, 0.75])]
        summary[name] = dict(zip(("mean", "q1", "q2", "q3"), map(float, figures), strict=True))
    return summary
