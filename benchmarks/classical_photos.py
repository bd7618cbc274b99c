"""The eleven classical methods beside the model: mean ΔE2000 / mean angular error on sets of pairs.

python -m benchmarks.classical_photos DATASET... [--correction NAME]
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import print_table
from modeling_wblut.batch.recipe import Estimate
from modeling_wblut.classical import CORRECTIONS, METHODS
from modeling_wblut.classical.method import ClassicalMethod
from modeling_wblut.controls import Controls
from modeling_wblut.evaluation.pairs import Pair, find_pairs
from modeling_wblut.evaluation.scoring import score_pair, summarize
from modeling_wblut.kernels.pool import map_ordered
from modeling_wblut.methods import load_method


def rows(sets: list[list[Pair]], correction: str) -> Iterator[list[str]]:
    estimates = {"uncorrected": Estimate(load_method(), Controls(strength=0))}
    estimates |= {name: Estimate(ClassicalMethod(name, correction), Controls()) for name in METHODS}
    for name, estimate in (estimates | {"wblut": Estimate(load_method(), Controls())}).items():
        summaries = (summarize(list(map_ordered(partial(score_pair, estimate=estimate), pairs))) for pairs in sets)
        yield [name, *(f"{summary['delta_e']['mean']:.2f} / {summary['angle']['mean']:.2f}" for summary in summaries)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help="pairs, as for `wblut evaluate`")
    parser.add_argument("--correction", choices=CORRECTIONS, default=CORRECTIONS[0])
    arguments = parser.parse_args()
    header = ["Method", *(Path(dataset).name for dataset in arguments.datasets)]
    print_table(header, rows([find_pairs(dataset) for dataset in arguments.datasets], arguments.correction))
