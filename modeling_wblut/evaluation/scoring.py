"""Scoring a method on a data set: pairs as in the paper's Table 1, or photos with gray boxes."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, cast

from modeling_wblut.batch.results import Listener, Result
from modeling_wblut.batch.run import opened, run_files
from modeling_wblut.controls import Controls
from modeling_wblut.errors import UsageError, WBLUTError
from modeling_wblut.methods import MethodSource, load_method
from modeling_wblut.thumbnail import ImageInMemory

from .candidates import Candidate, ImageFunction, Question, from_function, from_method, from_outputs, uncorrected
from .matching import read_pixels, resized
from .metrics import Scores, mean_errors
from .pairs import Pair, find_pairs
from .results import Evaluation
from .snapshots import COLUMNS, LABELS_NAME, Snapshot, read_snapshots

Case = Pair | Snapshot


def evaluate(
    dataset: str | PathLike[str],
    method: MethodSource | ImageFunction = None,
    *,
    outputs: str | PathLike[str] | None = None,
    unharmed: bool = False,
    listener: Listener | None = None,
    **controls: Any,
) -> Evaluation:
    """Score a method on a data set, as `wblut evaluate` does. Colour charts are hidden from it, and do not count.

    Args:
        dataset: a folder of pairs, a Hub data set with the image columns input and truth, or a labels.csv of gray
            boxes or its folder.
        method: as for `correct`, or "none" for the inputs as they are, or any function from one (H, W, 3) uint8 sRGB
            array to another. Several threads call it at once.
        outputs: in place of a method, a folder of its results, named as the inputs.
        unharmed: correct the truths, which should not change.
        listener: hears of each picture.
        controls: as for `correct`.

    Returns:
        The `scores` of each picture, their `summary`, and what `failed`. For pairs they are CIEDE2000, angular error
        in degrees, and squared error in 8-bit levels.

    >>> evaluate("pairs/", "none", unharmed=True).summary["delta_e"]["mean"]
    0.0
    """
    settings, cases = Controls(**controls), _find_cases(fspath(dataset))
    pairs = [case for case in cases if isinstance(case, Pair)]
    if outputs is not None and pairs and Path(outputs).resolve().is_relative_to(Path(dataset).resolve()):
        raise UsageError(f"{outputs} lies in {dataset}, where its files count as part of the data set: move it out")
    if unharmed:
        if not pairs:
            raise ValueError("unharmed needs truths, which gray boxes lack: their figure for it is keep_moved")
        cases = [pair.of_truth() for pair in {pair.truth: pair for pair in pairs}.values()]
    candidate = _candidate(method, outputs, settings, cases)
    scores: dict[Case, Scores] = {}

    def score(case: Case) -> Result:
        scores[case] = score_case(case, candidate)
        return Result(case.input)

    results = run_files("Scoring", score, [(case.input, case) for case in cases], listener or Listener())
    failed = {result.path: result.error for result in results if result.error}
    return Evaluation({case: scores[case] for case in cases if case in scores}, failed, _notes(pairs))


def score_case(case: Case, candidate: Candidate) -> Scores:
    """Compare a candidate's answer, in 8-bit sRGB, with the truth or the label."""
    with opened(case.input) as photo:
        pixels = read_pixels(photo)
        question = Question(case.input, photo, pixels)
        if isinstance(case, Pair) and case.chart:
            question = question._replace(picture=ImageInMemory(case.hide_chart(pixels, photo.size)))
        output, flagged = candidate(question)
        if isinstance(case, Pair):
            return mean_errors(*case.align(output, case.read_truth(), photo.size), subject=f"its truth {case.truth}")
        scores = case.score(resized(output, photo.size), pixels)
    return scores if flagged is None else scores | {"flagged": float(flagged)}


def _find_cases(source: str) -> Sequence[Case]:
    if source.lower().endswith(".csv"):
        return read_snapshots(Path(source))
    table = Path(source, LABELS_NAME)
    if not table.is_file():
        return find_pairs(source)
    if COLUMNS[-1].encode() in table.read_bytes().lower():
        return read_snapshots(table)
    try:
        return find_pairs(source)  # beside other labels, such as those of `wblut fit`
    except WBLUTError as error:
        raise WBLUTError(f"{error}. For gray boxes, {table} needs the columns {','.join(COLUMNS)}, in UTF-8") from error


def _candidate(
    method: MethodSource | ImageFunction, outputs: str | PathLike[str] | None, controls: Controls, cases: Sequence[Case]
) -> Candidate:
    is_function = callable(method) and not hasattr(method, "predict_luts")
    if outputs is None and method != "none" and not is_function:
        return from_method(load_method(cast(MethodSource, method)), controls)
    if changed := [name for name, value in vars(controls).items() if value != getattr(Controls(), name)]:
        raise ValueError(f"{changed[0]} applies only to a model or a classical method")
    if outputs is None:
        return from_function(cast(ImageFunction, method)) if is_function else uncorrected
    if method is not None:
        raise ValueError("outputs are scored as they are, so they take no method")
    return from_outputs(Path(outputs), [case.input for case in cases])


def _notes(pairs: Sequence[Pair]) -> tuple[str, ...]:
    if count := sum(pair.may_show_chart for pair in pairs):
        return (f"No _mask.txt for {count:,} of the inputs named as in Set1: any colour chart in them is not hidden.",)
    return ()
