"""Apply a .cube file or Hald image to photos, folders and videos.

Files are handled as by `correct`.
"""

import argparse
from dataclasses import replace

from modeling_wblut.errors import naming

from . import options

USAGE = "%(prog)s LUT PATH... (-o OUT | --in-place) [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lut", type=options.path, metavar="LUT", help="a .cube file or Hald image for sRGB")
    options.add_paths(parser)
    options.add_outputs(parser)


def run(arguments: argparse.Namespace) -> int:
    from modeling_wblut.batch.recipe import Fixed
    from modeling_wblut.luts import Grade
    from modeling_wblut.media.folders import identity
    from modeling_wblut.media.lut_files import read_lut

    from .writing import plan_from, write_files

    plan = plan_from(arguments, keep=[arguments.lut])
    look = identity(arguments.lut)  # a Hald image may lie among the photos
    plan = replace(plan, jobs=[job for job in plan.jobs if not arguments.in_place or identity(job.source) != look])
    with naming(arguments.lut):
        lut = read_lut(arguments.lut)
    return write_files(arguments, plan, Fixed(Grade(lut)), "Graded")
