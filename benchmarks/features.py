"""Classical methods, evaluation and training, each inside one process."""

import io
import json
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from modeling_wblut.classical.method import ClassicalMethod
from modeling_wblut.controls import Controls
from modeling_wblut.estimation import examine_one
from modeling_wblut.evaluation.candidates import from_method
from modeling_wblut.evaluation.metrics import angular_error
from modeling_wblut.evaluation.pairs import Pair
from modeling_wblut.evaluation.scoring import score_case
from modeling_wblut.media.photo import open_photo
from modeling_wblut.methods import load_method

from .inputs import Inputs, describe
from .timing import VERSUS, Call, cores, print_table, race, versus

_TWINS = {"grw-dct": "grw", "mxw-dct": "mxw", "cor-dct": "cor"}
_TRAINING_STEPS = 8


def duel(case: str, ours: Call, peer: str, theirs: Call, rounds: int = 3) -> list[str]:
    seconds = race({"ours": ours, "theirs": theirs}, rounds)
    return [case, *versus(seconds["ours"], peer, seconds["theirs"])]


def classical(inputs: Inputs) -> None:
    def estimate(method: ClassicalMethod, path: Path) -> np.ndarray:
        return examine_one(method, open_photo(path), Controls()).lut

    def row(coding: str, path: Path) -> list[str]:
        names = [*_TWINS, *_TWINS.values()]
        seconds = race({name: partial(estimate, ClassicalMethod(name), path) for name in names}, rounds=3)
        pairs = [(1e3 * seconds[a], 1e3 * seconds[b]) for a, b in _TWINS.items()]
        lights = [ClassicalMethod("grw").illuminant(open_photo(path).block_means(block)) for block in (1, 8)]
        cells = [f"{a:.0f} / {b:.0f} ({b / a:.1f}×)" for a, b in pairs]
        return [f"{describe(path)}, {coding}", *cells, f"{angular_error(*lights):.2f}°"]

    files = [("progressive" if Image.open(path).info.get("progressive") else "baseline", path) for path in inputs.jpegs]
    files.append(("coded as by a camera", inputs.camera_jpegs[-1]))
    titles = [f"`{a}` / `{b}`" for a, b in _TWINS.items()]
    with cores(1):
        print_table(["From a JPEG to its LUT, ms on 1 core", *titles, "`grw-dct` from `grw`"], (row(*f) for f in files))


def evaluation(inputs: Inputs) -> None:
    from skimage.color import deltaE_ciede2000, rgb2lab

    def plainly(pair: Pair) -> float:
        return deltaE_ciede2000(*(rgb2lab(np.asarray(Image.open(path))) for path in (pair.input, pair.truth))).mean()

    def row(case: str, pixels: float) -> list[str]:
        pair, picture = Pair(inputs.scratch / "input.jpg", inputs.scratch / "truth.jpg"), inputs.resized(pixels)
        picture.save(pair.input, quality=90)
        picture.point(lambda level: 0.9 * level).save(pair.truth, quality=90)
        return duel(
            case,
            partial(score_case, pair, from_method(load_method(), Controls())),
            "scikit-image: ΔE2000 alone",
            partial(plainly, pair),
        )

    with cores(1):
        print_table(["`wblut evaluate`, a pair on 1 core", *VERSUS], (row(f"{n} MP", n * 1e6) for n in (0.1, 2)))


def training(inputs: Inputs) -> None:
    from modeling_wblut import TrainingRecipe, train

    photos, run = inputs.copies(inputs.small_jpegs, _TRAINING_STEPS * TrainingRecipe.batch_size), inputs.folder("run")
    with redirect_stdout(io.StringIO()):
        fields = {"cast_count": 256, "epochs": 2, "checkpoint_steps": _TRAINING_STEPS, "mixed_precision": "no"}
        train("small", photos=photos, output_dir=run, **fields)
    report = json.loads(next(run.glob("checkpoint-*/progress.json")).read_bytes())["history"][-1]  # warm by then
    step = report["batch_ms"] / 1e3
    cells = versus(step, "the same without making the batch", step * (1 - report["data_share"]))
    print_table(["In float32", *VERSUS], [[f"a step of {TrainingRecipe.batch_size} triplets", *cells]])
