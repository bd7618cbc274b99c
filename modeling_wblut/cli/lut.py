"""Save a correction as a .cube file for an editor.

A video or several photos give one robust correction.
"""

import argparse

from ..batch import UsageError
from ..errors import WBLUTError
from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("-o", "--output", type=options.path, required=True, metavar="LOOK.cube", help="the LUT file")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")
    parser.add_argument("--size", type=int, choices=(33, 65), default=33, help="nodes along each axis (default: 33)")
    options.add_controls(parser).add_argument("--series", action="store_true", help="always on for this command")
    parser.add_argument("--local", action="store_true", help=argparse.SUPPRESS)
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..adjust import resample
    from ..batch.inputs import find_inputs
    from ..batch.run import cause_of, shared_correction
    from ..correction import series_sample
    from ..local import overall_lut
    from ..media.atomic import write_atomic
    from ..media.cube import format_cube
    from .console import Progress

    if arguments.local:
        raise UsageError(
            "--local has no single LUT: a LUT gives a colour the same result everywhere, and mixed light needs "
            "another in each part of the picture. Use `wblut correct --local`, or leave it out for one overall LUT"
        )
    output = arguments.output
    if output.suffix.lower() != ".cube" or output.is_dir():
        raise UsageError(f"the output must be a file whose name ends in .cube, not {output}")
    if output.exists() and not arguments.overwrite:
        raise UsageError(f"{output} exists: --overwrite replaces it")
    inputs, estimate = find_inputs(arguments.paths), options.estimate_from(arguments)
    paths = series_sample(inputs.paths)
    with Progress(len(paths), "Estimating") as progress:
        shared = shared_correction(paths, estimate, progress)
    if shared is None:
        progress.summarize("", inputs)
        return 1
    try:
        write_atomic(output, format_cube(resample(overall_lut(shared.lut), arguments.size)).encode())
    except OSError as error:
        raise WBLUTError(f"cannot write {output}: {cause_of(error)}") from error
    return progress.summarize(f"Wrote {output}, from {progress.done_in_words}.", inputs)
