"""Export the model as ONNX, or as a Hugging Face Hub repository."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from modeling_wblut.batch import UsageError

from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=options.path, required=True, metavar="OUT", help="MODEL.onnx, or a folder for the Hub"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")
    parser.add_argument("--model", metavar="DIR_OR_ID", help="a checkpoint folder or Hub id (default: the shipped one)")


def run(arguments: argparse.Namespace) -> int:
    from modeling_wblut.media.atomic import write_atomic
    from modeling_wblut.methods import load_method

    from .console import say

    output = arguments.output
    is_onnx = output.suffix.lower() == ".onnx"
    if output.exists():
        if output.is_dir() == is_onnx:
            raise UsageError(f"{output} is a {'folder' if is_onnx else 'file'}: name a MODEL.onnx file, or a folder")
        if not arguments.overwrite and (is_onnx or any(output.iterdir())):
            raise UsageError(f"{output} {'exists' if is_onnx else 'is not empty'}: --overwrite replaces its content")
    model = load_method(model=arguments.model, device="cpu")
    for path, data in (_onnx_files if is_onnx else _hub_files)(model, output).items():
        write_atomic(path, data)
    say(f"Wrote {'the ONNX model' if is_onnx else 'the Hub repository'} {output}.")
    return 0


def _onnx_files(model: Any, output: Path) -> dict[Path, bytes]:
    from modeling_wblut.integrations.onnx import export_onnx

    return {output: export_onnx(model)}


def _hub_files(model: Any, output: Path) -> dict[Path, bytes]:
    from modeling_wblut.hub import write_repository

    with TemporaryDirectory() as scratch:
        write_repository(model, scratch)
        return {output / path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}
