"""Fit the statistics of cor, gmap and nn on your own pictures.

DATASET is a CSV file with the columns file, r, g and b, which gives each picture's illuminant, or pairs of inputs and
truths as for `evaluate`. Use the result with --statistics.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from ..batch import UsageError
from ..batch.text import counted
from ..errors import WBLUTError
from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="a .csv file, a folder or a Hub id")
    parser.add_argument("-o", "--output", type=options.path, required=True, metavar="FILE.safetensors")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")


def run(arguments: argparse.Namespace) -> int:
    from ..batch.run import Outcome, cause_of
    from ..classical.fitting import fit_statistics
    from ..classical.labelled import from_label, from_pair, read_labels
    from ..kernels.pool import map_ordered
    from ..pairs import find_pairs
    from .console import Progress, say

    output = arguments.output
    if output.suffix.lower() != ".safetensors" or output.is_dir():
        raise UsageError(f"the output must be a file whose name ends in .safetensors, not {output}")
    if output.exists() and not arguments.overwrite:
        raise UsageError(f"{output} exists: --overwrite replaces it")
    if arguments.dataset.lower().endswith(".csv"):
        readers = [(path, partial(from_label, path, light)) for path, light in read_labels(Path(arguments.dataset))]
    else:
        readers = [(pair.input, partial(from_pair, pair)) for pair in find_pairs(arguments.dataset)]

    def read(reader: tuple[Path, Any]) -> tuple[Path, Any]:
        try:
            return reader[0], reader[1]()
        except WBLUTError as error:
            raise WBLUTError(f"{reader[0]}: {error}") from error

    def pictures(progress: Progress) -> Any:
        for path, picture in map_ordered(read, readers):
            progress(Outcome(path))
            yield picture

    with Progress(len(readers), "Reading") as progress:
        statistics = fit_statistics(pictures(progress))
    try:
        statistics.save(output)
    except OSError as error:
        raise WBLUTError(f"cannot write {output}: {cause_of(error)}") from error
    say(f"Wrote {output}: {counted(len(statistics.priors), 'illuminant')}, from {counted(len(readers), 'picture')}.")
    return 0
