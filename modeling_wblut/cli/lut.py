"""Save a correction as a .cube file for an editor.

A video or several photos give one robust correction.
"""

import argparse

import modeling_wblut as wb
from modeling_wblut.batch.text import counted_files

from . import options

USAGE = "%(prog)s PATH... -o LOOK.cube [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_output_file(parser, "LOOK.cube", "the LUT file")
    parser.add_argument("--size", type=int, choices=(33, 65), default=33, help="nodes along each axis (default: 33)")
    options.add_controls(parser, hidden="local").add_argument("--series", action="store_true", help=argparse.SUPPRESS)
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from .console import Console

    if arguments.local:
        raise wb.UsageError(
            "--local has no single LUT: a LUT gives a colour the same result everywhere, and mixed light needs "
            "another in each part of the picture. Use `wblut correct --local`, or leave it out for one overall LUT"
        )
    output = options.output_file_from(arguments, ".cube")
    controls, method = options.controls_from(arguments), options.method_from(arguments)
    with Console() as console:
        finding = wb.estimate(arguments.paths, method, listener=console, **controls)
    wb.write_lut(output, finding.lut, arguments.size)
    return console.summarize(f"Wrote {output}, from {counted_files(console.done)}.")
