"""Fit the statistics of cor, gmap and nn on your own pictures.

DATASET is a CSV file with the columns file, r, g and b, which gives each picture's illuminant, or pairs of inputs and
truths as for `evaluate`. Use the result with --statistics.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from modeling_wblut.batch.text import counted
from modeling_wblut.errors import naming

from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="a .csv file, a folder or a Hub id")
    options.add_output_file(parser, "FILE.safetensors", "the statistics' file")


def run(arguments: argparse.Namespace) -> int:
    from modeling_wblut.batch.run import Outcome
    from modeling_wblut.classical.fitting import fit_statistics
    from modeling_wblut.evaluation.labelled import from_label, from_pair, read_labels
    from modeling_wblut.evaluation.pairs import find_pairs
    from modeling_wblut.kernels.pool import map_ordered

    from .console import Progress, say

    output = options.output_file_from(arguments, ".safetensors")
    if arguments.dataset.lower().endswith(".csv"):
        readers = [(path, partial(from_label, path, light)) for path, light in read_labels(Path(arguments.dataset))]
    else:
        readers = [(pair.input, partial(from_pair, pair)) for pair in find_pairs(arguments.dataset)]

    def read(reader: tuple[Path, Any]) -> tuple[Path, Any]:
        with naming(reader[0]):
            return reader[0], reader[1]()

    def pictures(progress: Progress) -> Any:
        for path, picture in map_ordered(read, readers):
            progress(Outcome(path))
            yield picture

    with Progress(len(readers), "Reading") as progress:
        statistics = fit_statistics(pictures(progress))
    statistics.save(output)
    say(f"Wrote {output}: {counted(len(statistics.priors), 'illuminant')}, from {counted(len(readers), 'picture')}.")
    return 0
