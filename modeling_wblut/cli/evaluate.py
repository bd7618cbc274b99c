"""Score a model or method on pairs of inputs and truths.

DATASET is a folder in a Rendered WB layout, a folder with input/ and truth/ inside, or a Hub data set with the image
columns input and truth. Black truth pixels and colour charts do not count.
"""

import argparse
import json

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
    from modeling_wblut.batch import UsageError
    from modeling_wblut.batch.recipe import Estimate
    from modeling_wblut.batch.run import Outcome, run_files
    from modeling_wblut.controls import Controls
    from modeling_wblut.evaluation.pairs import Pair, find_pairs
    from modeling_wblut.evaluation.scoring import Scores, score_pair, summarize, to_csv
    from modeling_wblut.media.atomic import write_atomic

    from .console import Progress, say

    if arguments.csv and arguments.csv.suffix.lower() != ".csv":  # a slip must not replace a picture
        raise UsageError("--csv needs a name that ends in .csv")
    pairs = find_pairs(arguments.dataset)
    if arguments.unharmed:
        pairs = list({pair.truth: Pair(pair.truth, pair.truth, pair.chart) for pair in pairs}.values())
    estimate = Estimate(options.method_from(arguments), Controls(), arguments.local)
    if arguments.local:
        options.check_local(estimate.method)
    scores: dict[Pair, Scores] = {}

    def score(pair: Pair) -> Outcome:
        scores[pair] = score_pair(pair, estimate)
        return Outcome(pair.input)

    with Progress(len(pairs), "Scoring") as progress:
        run_files(score, ((pair.input, pair) for pair in pairs), progress)
    for path, cause in sorted(progress.failed.items()):
        say(f"Not scored: {path}: {cause}")
    if not scores:
        return 1
    scores = {pair: scores[pair] for pair in pairs if pair in scores}
    summary = summarize(list(scores.values()))
    if arguments.csv:
        write_atomic(arguments.csv, to_csv(scores).encode(errors="surrogateescape"))
    if arguments.json:
        print(json.dumps({"images": len(scores), **summary}, indent=2))
    else:
        print(f"{counted(len(scores), 'image'):<14}{'Mean':>9}{'Q1':>9}{'Q2':>9}{'Q3':>9}")
        for name, figures in summary.items():
            print(f"{_TITLES[name]:<14}" + "".join(f"{figure:9.2f}" for figure in figures.values()))
    return 1 if progress.failed else 0
