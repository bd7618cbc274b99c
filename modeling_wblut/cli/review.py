"""Look through a folder's corrections in your browser, and put right those that are off.

Edits are saved at once to OUT/wblut-edits.json, which `wblut correct` follows too. The originals are never changed.
"""

import argparse

import modeling_wblut as wb
from modeling_wblut.classical import METHODS

from . import options

USAGE = "%(prog)s FOLDER -o OUT [--port N] [--no-browser] [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=options.path, metavar="FOLDER", help="the photos, in any folders below it")
    where = "the folder for the edits and the corrected photos"
    parser.add_argument("-o", "--output", type=options.path, required=True, metavar="OUT", help=where)
    parser.add_argument("--port", type=_port, metavar="N", help="default: the first free one from 7860 on")
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")
    parser.add_argument("--format", help="the format to offer for saving, such as jpeg (default: as the input)")
    options.add_exclude(parser)
    controls = options.add_controls(parser)
    controls.add_argument("--bursts", action="store_true", help="photos taken close in time share one correction")
    names = f"wblut (the default), {', '.join(METHODS)}"
    controls.add_argument("--method", choices=("wblut", *METHODS), default="wblut", metavar="NAME", help=names)


def run(arguments: argparse.Namespace) -> int:
    from modeling_wblut.app import Job, review

    job = Job(
        arguments.folder,
        arguments.output,
        arguments.method,
        wb.Controls(**options.controls_from(arguments)),
        arguments.format,
        arguments.bursts,
        tuple(arguments.exclude),
    )
    with options.as_usage():
        review(job, arguments.port, not arguments.no_browser, _tell)
    return 0


def _tell(address: str) -> None:
    print(f"Review at {address}\nEdits are saved as you make them. Ctrl-C ends the review.", flush=True)


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"expected a number from 1 to 65535, not {text!r}")
    return int(text)
