"""Describe each photo's or video's cast, and change nothing.

The cast is warm or cool, in mireds, and green or magenta.
"""

import argparse
import json
from typing import TYPE_CHECKING, Any

from modeling_wblut.batch.text import printable

from . import options

if TYPE_CHECKING:
    from modeling_wblut.batch.run import Outcome

USAGE = "%(prog)s PATH... [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from modeling_wblut.batch.inputs import find_inputs
    from modeling_wblut.batch.recipe import Estimate
    from modeling_wblut.batch.run import estimate_files
    from modeling_wblut.controls import Controls

    from .console import Progress

    inputs, estimate = find_inputs(arguments.paths), Estimate(options.method_from(arguments), Controls())
    paths, found = inputs.paths, {}
    with Progress(len(paths), "Estimating") as progress:

        def listen(outcome: "Outcome") -> None:
            found[outcome.path] = outcome
            progress(outcome)

        estimate_files(paths, estimate, listen)
    outcomes = [found[path] for path in paths]
    if arguments.json:
        print(json.dumps([_record(outcome) for outcome in outcomes], indent=2), flush=True)
    elif progress.done:
        print(_table(outcomes), flush=True)
    return progress.summarize(f"Estimated {progress.done_in_words}.", inputs)


def _record(outcome: "Outcome") -> dict[str, Any]:
    if (verdict := outcome.verdict) is None:
        return {"path": str(outcome.path), "error": outcome.error}
    return {
        "path": str(outcome.path),
        "cast": str(verdict.cast),
        "temperature_mireds": round(verdict.cast.temperature, 1) + 0,  # adding zero turns -0.0 into 0.0
        "tint": round(verdict.cast.tint, 1) + 0,
        "doubtful": bool(verdict.doubts),
        "doubts": verdict.doubts,
    }


def _table(outcomes: "list[Outcome]") -> str:
    rows = [("Temperature", "Tint", "Doubt", "Photo")]
    for outcome in outcomes:
        if verdict := outcome.verdict:
            cast = verdict.cast
            rows.append((cast.temperature_text, cast.tint_text, ", ".join(verdict.doubts), printable(outcome.path)))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    return "\n".join(f"{a:>{widths[0]}}  {b:>{widths[1]}}  {c:<{widths[2]}}  {name}" for a, b, c, name in rows)
