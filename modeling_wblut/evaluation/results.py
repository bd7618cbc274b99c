"""One method's scores on a data set: for each picture, in summary, and as a CSV file."""

import csv
import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from modeling_wblut.media.atomic import write_atomic

from .metrics import Scores
from .pairs import Pair
from .snapshots import Snapshot, summarize_snapshots


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found.

    Args:
        scores: for each `Pair`, its mean "delta_e", "angle" and "mse". For each `Snapshot`, its "cast_left" or how far
            it "moved", and from a method of this package whether it was "flagged".
        failed: the cause for each input that has no scores.
        notes: one-line remarks on the data set.
    """

    scores: dict[Any, Scores]
    failed: dict[Path, str]
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> dict[str, Any]:
        """For pairs, each measure's "mean", "q1", "q2" and "q3". For gray boxes, one number for each figure."""
        if any(isinstance(case, Snapshot) for case in self.scores):
            return summarize_snapshots(self.scores)
        return summarize(list(self.scores.values()))

    def without(self, inputs: Collection[Path]) -> Self:
        """Less these pictures, such as those that another method failed on."""
        return replace(self, scores={case: score for case, score in self.scores.items() if case.input not in inputs})

    def write_csv(self, path: str | PathLike[str]) -> None:
        """A row for each picture."""
        _write_rows(path, self._rows())

    @staticmethod
    def write_comparison(path: str | PathLike[str], evaluations: Mapping[str, "Evaluation"]) -> None:
        """`write_csv` for several, with each one's name in the column `method`."""
        _write_rows(path, [{"method": _text(name), **row} for name, one in evaluations.items() for row in one._rows()])

    def _rows(self) -> list[dict[str, object]]:
        return [
            _labels(case) | {name: f"{value:.4f}" for name, value in score.items()}
            for case, score in self.scores.items()
        ]


def summarize(scores: Sequence[Scores]) -> dict[str, Scores]:
    """The mean and the quartiles of each measure over the pictures."""
    summary = {}
    for name in next(iter(scores), {}):
        values = [score[name] for score in scores]
        figures = [np.mean(values), *np.quantile(values, [0.25, 0.5, 0.75])]
        summary[name] = dict(zip(("mean", "q1", "q2", "q3"), map(float, figures), strict=True))
    return summary


def _labels(case: Pair | Snapshot) -> dict[str, object]:
    """Paths are absolute, so that no spreadsheet takes a name for a formula."""
    if isinstance(case, Pair):
        return {"input": case.input.absolute(), "truth": case.truth.absolute()}
    return {"input": case.input.absolute(), "kind": _text(case.kind), "cast_left": "", "moved": ""}


def _text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _write_rows(path: str | PathLike[str], rows: Sequence[Mapping[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(column for row in rows for column in row))
    writer.writeheader()
    writer.writerows(rows)
    write_atomic(Path(path), text.getvalue().encode(errors="surrogateescape"))
