"""Describe each photo's or video's cast, and change nothing.

The cast is warm or cool, in mireds, and green or magenta.
"""

import argparse
import json
from collections.abc import Iterable
from typing import Any

import modeling_wblut as wb
from modeling_wblut.batch.text import counted_files, printable

from . import options

USAGE = "%(prog)s PATH... [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_selection(parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from .console import Console

    with Console() as console:
        method, selection = options.method_from(arguments), {"exclude": arguments.exclude, "videos": arguments.videos}
        results = wb.estimate_files(arguments.paths, method, listener=console, **selection)
        text = json.dumps(list(map(_record, results)), indent=2) if arguments.json else _table(results)
    if arguments.json or console.done:
        print(text, flush=True)
    return console.summarize(f"Estimated {counted_files(console.done)}.")


def _record(result: "wb.Result") -> dict[str, Any]:
    if (cast := result.cast) is None:
        return {"path": str(result.path), "error": result.error}
    return {
        "path": str(result.path),
        "cast": str(cast),
        "temperature_mireds": round(cast.temperature, 1) + 0,  # adding zero turns -0.0 into 0.0
        "tint": round(cast.tint, 1) + 0,
        "doubtful": bool(result.doubts),
        "doubts": result.doubts,
        "left_alone": result.left_alone,
    }


def _table(results: "Iterable[wb.Result]") -> str:
    rows = [("Temperature", "Tint", "Doubt", "Photo")]
    for result in results:
        if cast := result.cast:
            rows.append((cast.temperature_text, cast.tint_text, ", ".join(result.doubts), printable(result.path)))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    return "\n".join(f"{a:>{widths[0]}}  {b:>{widths[1]}}  {c:<{widths[2]}}  {name}" for a, b, c, name in rows)
