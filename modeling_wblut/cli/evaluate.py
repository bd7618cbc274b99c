"""Score models, methods or anyone's results, side by side.

DATASET is a folder in a Rendered WB layout, a folder with input/ and truth/ inside, a Hub data set with the image
columns input and truth, or a folder whose labels.csv marks a gray box in each photo. Colour charts are hidden from the
methods, and neither they nor black truth pixels count.
"""

import argparse
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import modeling_wblut as wb
from modeling_wblut.batch.text import counted, printable
from modeling_wblut.classical import METHODS

from . import options

USAGE = "%(prog)s DATASET [--method NAME,...] [--model DIR_OR_ID] [--outputs FOLDER] [options]"
_NAMES = ("wblut", "none", *METHODS)
_MEASURES = {"delta_e": "ΔE2000", "angle": "Angular error", "mse": "MSE"}
_QUARTILES = ("Mean", "Q1", "Q2", "Q3")
_BOX_FIGURES = {
    "cast_left_median": ("Cast left", ".2f"),
    "cast_left_mean": ("Mean", ".2f"),
    "failed": ("Failed", ".0%"),
    "keep_moved": ("Keep moved", ".2f"),
    "graphic_moved": ("Graphic moved", ".2f"),
    "flagged": ("Flagged", ".0%"),
    "caught": ("Caught", ".0%"),
}


class _Entry(NamedTuple):
    """A row of the table: the option that asked for it, and that option's value."""

    option: str
    name: str

    @property
    def is_model(self) -> bool:
        return self.option == "model" or self == ("method", "wblut")

    @property
    def is_classical(self) -> bool:
        return self.option == "method" and self.name in METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="a folder, a .csv file of gray boxes, or a Hub id")
    parser.add_argument("--unharmed", action="store_true", help="correct the truths, which should not change")
    parser.add_argument("--csv", type=options.path, metavar="FILE", help="write each picture's errors")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.conflict_handler = "resolve"  # --method and --model repeat here, in place of the usual ones
    options.add_method(parser)
    group = parser.add_argument_group("what to score; each may be repeated (default: --method wblut)")
    for option, parse, metavar, meaning in (
        ("--method", _methods, "NAME,...", f"{', '.join(_NAMES)}; none leaves the inputs as they are"),
        ("--model", lambda text: [_Entry("model", text)], "DIR_OR_ID", "a checkpoint folder or Hub id"),
        ("--outputs", _outputs, "FOLDER", "any method's results, named as the inputs"),
    ):
        group.add_argument(option, dest="entries", action="extend", type=parse, metavar=metavar, help=meaning)
    options.add_controls(parser, hidden="gray")


def _methods(text: str) -> list[_Entry]:
    entries = [_Entry("method", name.strip()) for name in text.split(",")]
    if unknown := [entry.name for entry in entries if entry.name not in _NAMES]:
        raise argparse.ArgumentTypeError(f"invalid choice: {unknown[0]!r} (choose from {', '.join(_NAMES)})")
    return entries


def _outputs(text: str) -> list[_Entry]:
    if not options.path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{printable(text)} is not a folder")
    return [_Entry("outputs", f"{options.path(text).as_posix()}/")]


def run(arguments: argparse.Namespace) -> int:
    from .console import Console, say

    if arguments.csv:
        _check_csv(arguments)
    evaluations = {}
    for name, what in _load(arguments).items():
        with Console() as console, options.as_usage():
            evaluations[name] = wb.evaluate(arguments.dataset, unharmed=arguments.unharmed, listener=console, **what)
    failures = {failure for one in evaluations.values() for failure in one.failed.items()}
    for path, cause in sorted(failures):
        say(f"Not scored: {path}: {cause}")
    # Means over different pictures cannot be compared.
    evaluations = {name: one.without({path for path, _ in failures}) for name, one in evaluations.items()}
    first, *others = evaluations.values()
    for note in first.notes:
        say(note)
    if not first.scores:
        return 1
    summaries = {name: {"images": len(one.scores), **one.summary} for name, one in evaluations.items()}
    if arguments.csv and others:
        first.write_comparison(arguments.csv, evaluations)
    elif arguments.csv:
        first.write_csv(arguments.csv)
    if arguments.json:
        print(json.dumps(summaries if others else next(iter(summaries.values())), indent=2))
    else:
        _print_table(summaries)
    return 1 if failures else 0


def _check_csv(arguments: argparse.Namespace) -> None:
    """A slip must not replace a picture or the labels, nor show only after hours of scoring."""
    target, dataset = arguments.csv, options.path(arguments.dataset or ".")
    if target.suffix.lower() != ".csv":
        raise wb.UsageError("--csv needs a name that ends in .csv")
    if target.exists() and any(one.exists() and one.samefile(target) for one in (dataset, dataset / "labels.csv")):
        raise wb.UsageError(f"--csv would replace the data set's labels, {target}")


def _load(arguments: argparse.Namespace) -> dict[str, dict[str, Any]]:
    """Each row's arguments for `evaluate`. Options go to the rows that can use them."""
    entries = list(dict.fromkeys(arguments.entries or [_Entry("method", "wblut")]))
    if len({entry.name for entry in entries}) < len(entries):
        raise wb.UsageError("a model has the name of another row: write its folder as ./NAME")
    controls, shared = options.controls_from(arguments), vars(arguments)
    has_model, has_classical = any(one.is_model for one in entries), any(one.is_classical for one in entries)
    if not (has_model or has_classical):
        defaults = dict.fromkeys(("device", "correction", "statistics")) | vars(wb.Controls())
        if unused := [name for name, default in defaults.items() if shared[name] != default]:
            raise wb.UsageError(f"--{unused[0]} applies only to a model or a classical method")
    rows: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if not (entry.is_model or entry.is_classical):
            rows[entry.name] = {entry.option: entry.name}
            continue
        own = shared | {"method": "wblut", "model": None, entry.option: entry.name}
        if has_model and has_classical:
            own |= {"correction": None, "statistics": None} if entry.is_model else {"device": None, "local": False}
        rows[entry.name] = controls | {"method": options.method_from(argparse.Namespace(**own)), "local": own["local"]}
    return rows


def _print_table(summaries: Mapping[str, dict[str, Any]]) -> None:
    first = next(iter(summaries.values()))
    corner = counted(first["images"], "image")
    if "delta_e" not in first:
        shown = {key: how for key, how in _BOX_FIGURES.items() if any(key in one for one in summaries.values())}
        rows = [[corner, *(title for title, _ in shown.values())]]
        for name, one in summaries.items():
            rows.append([name, *(format(one[key], form) if key in one else "-" for key, (_, form) in shown.items())])
    elif len(summaries) == 1:
        rows = [[corner, *_QUARTILES], *([title, *_figures(first[key])] for key, title in _MEASURES.items())]
    else:
        rows = [[corner, *(cell for title in _MEASURES.values() for cell in (title, *_QUARTILES[1:]))]]
        rows += [[name, *(cell for key in _MEASURES for cell in _figures(one[key]))] for name, one in summaries.items()]
    rows = [[printable(cell) for cell in row] for row in rows]
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print(name.ljust(name_width), *map(str.rjust, cells, widths), sep="  ")


def _figures(measure: Mapping[str, float]) -> list[str]:
    return [f"{figure:.2f}" for figure in measure.values()]
