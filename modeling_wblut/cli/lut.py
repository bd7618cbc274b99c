"""Save a correction as a .cube file for an editor.

A video or several photos give one robust correction.
"""

import argparse

from modeling_wblut.batch import UsageError

from . import options

USAGE = "%(prog)s PATH... -o LOOK.cube [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_output_file(parser, "LOOK.cube", "the LUT file")
    parser.add_argument("--size", type=int, choices=(33, 65), default=33, help="nodes along each axis (default: 33)")
    options.add_controls(parser).add_argument("--series", action="store_true", help="always on for this command")
    parser.add_argument("--local", action="store_true", help=argparse.SUPPRESS)
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from modeling_wblut.batch.inputs import find_inputs
    from modeling_wblut.batch.run import shared_correction
    from modeling_wblut.estimation import series_sample
    from modeling_wblut.luts import resample
    from modeling_wblut.media.atomic import write_atomic
    from modeling_wblut.media.lut_files.cube import format_cube

    from .console import Progress

    if arguments.local:
        raise UsageError(
            "--local has no single LUT: a LUT gives a colour the same result everywhere, and mixed light needs "
            "another in each part of the picture. Use `wblut correct --local`, or leave it out for one overall LUT"
        )
    output = options.output_file_from(arguments, ".cube")
    inputs, estimate = find_inputs(arguments.paths), options.estimate_from(arguments)
    paths = series_sample(inputs.paths)
    with Progress(len(paths), "Estimating") as progress:
        shared = shared_correction(paths, estimate, progress)
    if shared is None:
        progress.summarize("", inputs)
        return 1
    write_atomic(output, format_cube(resample(shared.lut.lut, arguments.size)).encode())
    return progress.summarize(f"Wrote {output}, from {progress.done_in_words}.", inputs)
