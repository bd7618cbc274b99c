"""Export the model as ONNX, or as a Hugging Face Hub repository."""

import argparse

import modeling_wblut as wb

from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=options.path, required=True, metavar="OUT", help="MODEL.onnx, or a folder for the Hub"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")
    parser.add_argument("--model", metavar="DIR_OR_ID", help="a checkpoint folder or Hub id (default: the shipped one)")


def run(arguments: argparse.Namespace) -> int:
    from .console import say

    wb.export(arguments.output, arguments.model, overwrite=arguments.overwrite)
    kind = "the Hub repository" if arguments.output.is_dir() else "the ONNX model"
    say(f"Wrote {kind} {arguments.output}.")
    return 0
