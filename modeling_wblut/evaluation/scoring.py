"""Scoring corrections against their truths, as in the paper's Table 1."""

import csv
import io
from collections.abc import Mapping, Sequence

import numpy as np

from modeling_wblut.batch.recipe import Estimate
from modeling_wblut.errors import WBLUTError, naming
from modeling_wblut.media.photo import Photo, open_photo

from .metrics import MASK_LEVEL, pixel_errors
from .pairs import Pair

Scores = dict[str, float]  # the mean of each of `metrics.pixel_errors`

_CHUNK_PIXELS = 1 << 14  # CIEDE2000's many temporaries then stay in the cache


def _full_size(photo: Photo) -> np.ndarray:
    return photo.preview(max(photo.size))


def score_pair(pair: Pair, estimate: Estimate) -> Scores:
    """Correct the input as `wblut correct` would, and compare it in 8-bit sRGB with the truth's unmasked pixels."""
    photo = open_photo(pair.input)
    output = estimate.correction(photo).apply(_full_size(photo))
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
    for name in scores[0]:
        values = [score[name] for score in scores]
        figures = [np.mean(values), *np.quantile(values, [0.25, 0.5, 0.75])]
        summary[name] = dict(zip(("mean", "q1", "q2", "q3"), map(float, figures), strict=True))
    return summary


def to_csv(scores: Mapping[Pair, Scores]) -> str:
    """A row for each picture. Paths are absolute, so that no spreadsheet takes a name for a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["input", "truth", *next(iter(scores.values()))])
    for pair, score in scores.items():
        writer.writerow([pair.input.absolute(), pair.truth.absolute(), *(f"{value:.4f}" for value in score.values())])
    return text.getvalue()
