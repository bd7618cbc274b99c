"""The eleven classical methods beside the model: mean ΔE2000 / mean angular error on sets of pairs.

python -m benchmarks.classical_photos DATASET... [--correction NAME]
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from modeling_wblut.batch.evaluation import score_pair, summarize
from modeling_wblut.batch.recipe import Fixed, Recipe
from modeling_wblut.classical import CORRECTIONS, METHODS
from modeling_wblut.classical.method import ClassicalMethod
from modeling_wblut.color import identity_lut
from modeling_wblut.correction import Method, Picture, estimate_luts, take_samples
from modeling_wblut.kernels.pool import map_ordered
from modeling_wblut.methods import load_method
from modeling_wblut.pairs import Pair, find_pairs


def lut_of(method: Method, picture: Picture) -> tuple[np.ndarray, None]:
    return estimate_luts(method, [take_samples(method, picture)])[0], None


def rows(sets: list[list[Pair]], correction: str) -> Iterator[list[str]]:
    recipes: dict[str, Recipe] = {"uncorrected": Fixed(identity_lut(2))}
    recipes |= {name: partial(lut_of, ClassicalMethod(name, correction)) for name in METHODS}
    for name, recipe in (recipes | {"wblut": partial(lut_of, load_method())}).items():
        summaries = (summarize(list(map_ordered(partial(score_pair, recipe=recipe), pairs))) for pairs in sets)
        yield [name, *(f"{summary['delta_e']['mean']:.2f} / {summary['angle']['mean']:.2f}" for summary in summaries)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help="pairs, as for `wblut evaluate`")
    parser.add_argument("--correction", choices=CORRECTIONS, default=CORRECTIONS[0])
    arguments = parser.parse_args()
    header = ["Method", *(Path(dataset).name for dataset in arguments.datasets)]
    print_table(header, rows([find_pairs(dataset) for dataset in arguments.datasets], arguments.correction))
