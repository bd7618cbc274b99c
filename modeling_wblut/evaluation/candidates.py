"""What can be scored: a method of this package, any function, a folder of results, or no correction at all."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modeling_wblut.controls import Controls
from modeling_wblut.errors import UsageError, WBLUTError, naming
from modeling_wblut.estimation import Method, check_controls, examine_one
from modeling_wblut.media.photo import open_photo
from modeling_wblut.thumbnail import Picture

from .matching import check_shape, group_by_stem, nearest, read_pixels
from .pairs import find_photos

ImageFunction = Callable[[np.ndarray], np.ndarray]


class Question(NamedTuple):
    """One input: its file, what a method estimates from, and its (H, W, 3) uint8 pixels. Both have any chart hidden."""

    path: Path
    picture: Picture
    pixels: np.ndarray


class Answer(NamedTuple):
    pixels: np.ndarray  # (H, W, 3) uint8, of the input's shape at any scale
    flagged: bool | None = None  # whether the result was called doubtful, by a candidate that can say so


Candidate = Callable[[Question], Answer]


def uncorrected(question: Question) -> Answer:
    return Answer(question.pixels)


def from_method(method: Method, controls: Controls) -> Candidate:
    """Corrects as `wblut correct` would."""
    check_controls(method, controls)

    def answer(question: Question) -> Answer:
        finding = examine_one(method, question.picture, controls)
        return Answer(finding.grade.apply(question.pixels), bool(finding.doubts))

    return answer


def from_function(function: ImageFunction) -> Candidate:
    def answer(question: Question) -> Answer:
        pixels = np.asarray(function(question.pixels.copy()))  # it may work in place
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
            raise WBLUTError(f"the function must return (H, W, 3) uint8, not {pixels.shape} {pixels.dtype}")
        check_shape(pixels.shape[1::-1], question.picture.size, "the function's result")
        return Answer(pixels)

    return answer


def from_outputs(folder: Path, inputs: Sequence[Path]) -> Candidate:
    """Takes the file below `folder` that has the input's name, with any suffix."""
    outputs, namesakes = group_by_stem(find_photos(folder)), group_by_stem(inputs)
    if not outputs.keys() & namesakes.keys():
        raise UsageError(f"{folder}: no file has the name of an input, such as {inputs[0].stem}.png")

    def answer(question: Question) -> Answer:
        stem = question.path.stem.lower()
        output = nearest(question.path, outputs[stem]) if stem in outputs else None
        if output is None or nearest(output, namesakes[stem]) != question.path:  # a/1.png must not answer for b/1.png
            raise WBLUTError(f"no output in {folder}")
        with naming(f"its output {output}"):
            pixels = read_pixels(open_photo(output))
        check_shape(pixels.shape[1::-1], question.picture.size, f"its output {output}")
        return Answer(pixels)

    return answer
