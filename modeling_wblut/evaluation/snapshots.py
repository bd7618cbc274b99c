"""Photos without a truth: a box on something white or gray measures the cast, and intended colour should not move."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modeling_wblut.errors import WBLUTError, naming

from .metrics import Scores, cast_left, mean_errors
from .tables import read_table

LABELS_NAME = "labels.csv"
COLUMNS = ("file", "kind", "left", "top", "right", "bottom")
FAILED_CHROMA = 10  # a cast that anyone sees
HARMFUL_MOVE = 5  # ΔE2000

_KEEP, _GRAPHIC = _UNBOXED = ("keep", "graphic")
# pandas writes 21.0 in a column with gaps. 1.000 could be one or a thousand.
_WHOLE_NUMBER = re.compile(r"([0-9]{1,9})(?:[.,]00?)?")


@dataclass(frozen=True)
class Snapshot:
    """A photo and its label. `kind` is "keep" or "graphic", which have no `box`, or a name for its cast."""

    input: Path
    kind: str
    box: tuple[int, ...] | None  # left, top, right and bottom, in pixels as shown; the last two lie just outside

    def score(self, output: np.ndarray, original: np.ndarray) -> Scores:
        """The "cast_left" in the box, or how far a picture without one "moved". Both are uint8, of one size."""
        if self.box is None:
            return {"moved": mean_errors(output, original, "the picture")["delta_e"]}
        (left, top, right, bottom), (height, width) = self.box, original.shape[:2]
        if right > width or bottom > height:
            raise WBLUTError(f"its box {left},{top},{right},{bottom} is not within the {width}×{height} picture")
        return {"cast_left": cast_left(output[top:bottom, left:right], original[top:bottom, left:right])}


def read_snapshots(table: Path) -> list[Snapshot]:
    """The rows of a labels file. Names start at the folder `input` beside it or, if there is none, at its own."""
    folder = table.parent / "input" if (table.parent / "input").is_dir() else table.parent
    snapshots: dict[Path, Snapshot] = {}
    for line, (name, kind, *corners) in read_table(table, COLUMNS):
        with naming(f"{table}, line {line}"):
            path, kind = folder / name.replace("\\", "/"), kind.lower()
            if not (name and kind):
                raise WBLUTError("file and kind must not be empty")
            if path in snapshots:
                raise WBLUTError(f"{name} is listed twice")
            snapshots[path] = Snapshot(path, kind, _read_box(kind, corners))
    if not snapshots:
        raise WBLUTError(f"{table}: lists no photos")
    return list(snapshots.values())


def _read_box(kind: str, corners: list[str]) -> tuple[int, ...] | None:
    if kind in _UNBOXED:
        if any(corners):
            raise WBLUTError(f"a picture of the kind {kind} has no box: leave its corners empty")
        return None
    if not any(corners):
        raise WBLUTError(f"the kind {kind} needs a box; only {_KEEP} and {_GRAPHIC} have none")
    box = tuple(int(match[1]) for corner in corners if (match := _WHOLE_NUMBER.fullmatch(corner)))
    if len(box) != 4 or box[0] >= box[2] or box[1] >= box[3]:
        raise WBLUTError(f"a box is whole pixels with left < right and top < bottom, not {' | '.join(corners)}")
    return box


def summarize_snapshots(scores: Mapping[Snapshot, Scores]) -> Scores:
    """The figures that docs/evaluation.md defines. One that no picture bears on is left out."""
    kinds = np.array([snapshot.kind for snapshot in scores], str)
    values = np.array([score["cast_left" if snapshot.box else "moved"] for snapshot, score in scores.items()])
    is_cast, is_photo = ~np.isin(kinds, _UNBOXED), kinds != _GRAPHIC
    is_bad = is_photo & (values > np.where(is_cast, FAILED_CHROMA, HARMFUL_MOVE))
    figures = {}
    if is_cast.any():
        casts = values[is_cast]
        figures = {"cast_left_median": np.median(casts), "cast_left_mean": casts.mean()}
        figures["failed"] = is_bad[is_cast].mean()
    for kind in dict.fromkeys(kinds[is_cast]):
        figures.setdefault(f"{kind}_median", np.median(values[kinds == kind]))
    figures |= {f"{kind}_moved": values[kinds == kind].mean() for kind in _UNBOXED if kind in kinds}
    if is_photo.any() and all("flagged" in score for score in scores.values()):
        flagged = np.array([score["flagged"] for score in scores.values()])
        figures |= {"flagged": flagged[is_photo].mean(), "caught": flagged[is_bad].mean() if is_bad.any() else 1}
    return {name: float(figure) for name, figure in figures.items()}
