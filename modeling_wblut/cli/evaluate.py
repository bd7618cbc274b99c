"""Score a model or method on pairs of inputs and truths.

DATASET is a folder in a Rendered WB layout, a folder with input/ and truth/ inside, or a Hub data set with the image
columns input and truth. Black truth pixels and colour charts do not count.
"""

import argparse
import json

import modeling_wblut as wb
from modeling_wblut.batch.text import counted

from . import options

USAGE = "%(prog)s DATASET [options]"
_TITLES = {"delta_e": "ΔE2000", "angle": "Angular error", "mse": "MSE"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="a folder or a Hub id")
    parser.add_argument("--unharmed", action="store_true", help="correct the truths, which should not change")
    parser.add_argument("--local", action="store_true", help="score the correction for mixed light")
    parser.add_argument("--csv", type=options.path, metavar="FILE", help="write each picture's errors")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from .console import Console, say

    if arguments.csv and arguments.csv.suffix.lower() != ".csv":  # a slip must not replace a picture
        raise wb.UsageError("--csv needs a name that ends in .csv")
    method = options.method_from(arguments)
    with Console() as console, options.as_usage():
        evaluation = wb.evaluate(
            arguments.dataset, method, unharmed=arguments.unharmed, listener=console, local=arguments.local
        )
    for path, cause in sorted(evaluation.failed.items()):
        say(f"Not scored: {path}: {cause}")
    if not evaluation.scores:
        return 1
    if arguments.csv:
        evaluation.write_csv(arguments.csv)
    if arguments.json:
        print(json.dumps({"images": len(evaluation.scores), **evaluation.summary}, indent=2))
    else:
        print(f"{counted(len(evaluation.scores), 'image'):<14}{'Mean':>9}{'Q1':>9}{'Q2':>9}{'Q3':>9}")
        for name, figures in evaluation.summary.items():
            print(f"{_TITLES[name]:<14}" + "".join(f"{figure:9.2f}" for figure in figures.values()))
    return 1 if evaluation.failed else 0
