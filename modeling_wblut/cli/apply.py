"""Apply a .cube file or Hald image to photos, folders and videos.

Files are handled as by `correct`.
"""

import argparse

from . import options

USAGE = "%(prog)s LUT PATH... (-o OUT | --in-place) [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lut", type=options.path, metavar="LUT", help="a .cube file or Hald image for sRGB")
    options.add_paths(parser)
    options.add_selection(parser)
    options.add_outputs(parser)


def run(arguments: argparse.Namespace) -> int:
    from .writing import write_files

    return write_files(arguments, "Graded", lut=arguments.lut)
