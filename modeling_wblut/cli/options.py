"""Options that several commands share, and what they stand for."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from modeling_wblut.batch import UsageError
from modeling_wblut.classical import CORRECTIONS, METHODS
from modeling_wblut.video.encoding import CODECS, PRESETS, Encoding

from .ranks import Rank

if TYPE_CHECKING:
    from modeling_wblut.batch.recipe import Estimate
    from modeling_wblut.controls import Controls
    from modeling_wblut.estimation import Method


def path(text: str) -> Path:
    return Path(_not_empty(text))


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=path, metavar="PATH", help="photos, videos, or folders to search for photos"
    )


def add_outputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    place = group.add_mutually_exclusive_group(required=True)
    place.add_argument("-o", "--output", type=_not_empty, metavar="OUT", help="a folder (tree mirrored) or one file")
    place.add_argument("--in-place", action="store_true", help="replace the inputs")
    group.add_argument("--overwrite", action="store_true", help="redo outputs that exist (default: skip them)")
    group.add_argument("--format", help="convert, for example to png, jpeg or tiff (default: as the input)")
    group.add_argument("--lossless", action="store_true", help="JPEG only: change just the DC coefficients")
    group.add_argument("--report", type=path, metavar="FILE.html", help="write a page of before and after thumbnails")
    group = parser.add_argument_group("video")
    group.add_argument("--codec", choices=CODECS, help="default: as the input")
    group.add_argument("--crf", type=int, metavar="N", help="1 to 51; higher is smaller (default: no visible loss)")
    speeds = f"{PRESETS[0]} to {PRESETS[-1]}, as in x264; slower is smaller (default: {Encoding.preset})"
    group.add_argument("--preset", choices=PRESETS, default=Encoding.preset, metavar="SPEED", help=speeds)


def add_output_file(parser: argparse.ArgumentParser, example: str, meaning: str) -> None:
    parser.add_argument("-o", "--output", type=path, required=True, metavar=example, help=meaning)
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")


def add_method(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("method")
    names = f"wblut (the model, and the default) or a classical one: {', '.join(METHODS)}"
    group.add_argument("--method", choices=("wblut", *METHODS), default="wblut", metavar="NAME", help=names)
    group.add_argument("--correction", choices=CORRECTIONS, help="for a classical method (default: diagonal)")
    group.add_argument("--statistics", type=path, metavar="FILE", help="from `wblut fit`, for cor, gmap and nn")
    group.add_argument("--model", metavar="DIR_OR_ID", help="a checkpoint folder or Hub id (default: the shipped one)")
    group.add_argument("--device", help="run the model with PyTorch on this device, such as cuda")


def add_controls(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("controls")
    group.add_argument("--strength", type=float, default=1, metavar="S", help="0 (no correction) to 2 (default: 1)")
    group.add_argument("--temperature", type=float, default=0, metavar="T", help="-100 (cooler) to 100 mireds (warmer)")
    group.add_argument("--tint", type=float, default=0, metavar="T", help="-100 (greener) to 100 (more magenta)")
    group.add_argument(
        "--gray", type=_point, metavar="X,Y", help="a neutral spot, in pixels from the top left as shown"
    )
    return group


def method_from(arguments: argparse.Namespace) -> "Method":
    from modeling_wblut.methods import load_method

    device = Rank.from_environment().device(arguments.device)
    with _as_usage():
        return load_method(arguments.model, device, arguments.method, arguments.correction, arguments.statistics)


def controls_from(arguments: argparse.Namespace) -> "Controls":
    from modeling_wblut.controls import Controls

    with _as_usage():
        return Controls(arguments.strength, arguments.temperature, arguments.tint, arguments.gray)


def encoding_from(arguments: argparse.Namespace) -> Encoding:
    with _as_usage():
        return Encoding(arguments.codec, arguments.crf, arguments.preset)


def estimate_from(arguments: argparse.Namespace) -> "Estimate":
    from modeling_wblut.batch.recipe import Estimate

    controls = controls_from(arguments)  # first, as a model can take seconds to load
    return Estimate(method_from(arguments), controls)


def check_local(method: "Method", shared: bool = False) -> None:
    from modeling_wblut import estimation

    with _as_usage():
        estimation.check_local(method, shared)


def output_file_from(arguments: argparse.Namespace, suffix: str) -> Path:
    output = arguments.output
    if output.suffix.lower() != suffix or output.is_dir():
        raise UsageError(f"the output must be a file whose name ends in {suffix}, not {output}")
    if output.exists() and not arguments.overwrite:
        raise UsageError(f"{output} exists: --overwrite replaces it")
    return output


@contextmanager
def _as_usage() -> Iterator[None]:
    """The library's messages start with the argument's name, which is also the option's."""
    try:
        yield
    except ValueError as error:
        raise UsageError(f"--{error}") from error


def _not_empty(text: str) -> str:
    if not text:  # an unset shell variable must not mean the current folder
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def _point(text: str) -> tuple[int, int]:
    try:
        x, y = map(int, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected whole pixels such as 120,80, not {text!r}") from None
    return x, y
