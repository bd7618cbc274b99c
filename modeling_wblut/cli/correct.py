"""Fix the white balance of photos, folders and videos.

Format, bit depth, colour space and metadata are kept. A second run does only what is missing or has changed, and
single photos follow OUT/wblut-edits.json.
"""

import argparse

from . import options

USAGE = "%(prog)s PATH... (-o OUT | --in-place) [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_selection(parser)
    options.add_outputs(parser)
    shared = options.add_controls(parser).add_mutually_exclusive_group()
    shared.add_argument("--series", action="store_true", help="one correction for all inputs, and all through a video")
    shared.add_argument("--bursts", action="store_true", help="photos taken close in time under one light share one")
    shared.add_argument("--like", type=options.path, metavar="PHOTO", help="give all inputs this photo's correction")
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from .writing import write_files

    controls, method = options.controls_from(arguments), options.method_from(arguments)
    shared = {"series": arguments.series, "bursts": arguments.bursts, "like": arguments.like}
    return write_files(arguments, "Corrected", method=method, **shared, **controls)
