"""The eleven classical methods beside the model: mean ΔE2000 / mean angular error on sets of pairs.

python -m benchmarks.classical_photos DATASET... [--correction NAME]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import print_table
from modeling_wblut import evaluate
from modeling_wblut.classical import CORRECTIONS, METHODS
from modeling_wblut.classical.method import ClassicalMethod
from modeling_wblut.methods import MethodSource


def rows(datasets: list[str], correction: str) -> Iterator[list[str]]:
    runs: dict[str, tuple[MethodSource, float]] = {
        "uncorrected": ("wblut", 0),
        **{name: (ClassicalMethod(name, correction), 1) for name in METHODS},
    }
    for name, (method, strength) in (runs | {"wblut": ("wblut", 1)}).items():
        summaries = (evaluate(dataset, method, strength=strength).summary for dataset in datasets)
        yield [name, *(f"{summary['delta_e']['mean']:.2f} / {summary['angle']['mean']:.2f}" for summary in summaries)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help="pairs, as for `wblut evaluate`")
    parser.add_argument("--correction", choices=CORRECTIONS, default=CORRECTIONS[0])
    arguments = parser.parse_args()
    header = ["Method", *(Path(dataset).name for dataset in arguments.datasets)]
    print_table(header, rows(arguments.datasets, arguments.correction))
