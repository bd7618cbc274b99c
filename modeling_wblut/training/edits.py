"""Learning a `Taste` from the edits of `wblut review`. The network stays as it is, so nothing is forgotten."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from modeling_wblut.batch.edits import EDITS_NAME, Edit, edit_key, read_edits
from modeling_wblut.batch.estimating import examine_file
from modeling_wblut.batch.inputs import find_inputs
from modeling_wblut.batch.text import counted, printable
from modeling_wblut.controls import Controls
from modeling_wblut.errors import UsageError, WBLUTError, naming
from modeling_wblut.estimation import Cast
from modeling_wblut.luts import map_colors, shift_of
from modeling_wblut.media.photo import open_photo
from modeling_wblut.methods import load_method
from modeling_wblut.modeling_wblut import WBLUTModel
from modeling_wblut.taste import OWN_CUES

from .checkpoints import save_model
from .initialize import load_model
from .progress import refuse_a_model_in
from .recipe import TrainingRecipe

_LEAST_EDITS = 5
_MOST_EDITS = 1000  # the fit's time grows with the cube of this
_SCALES = (0, 0.3, 1, 3, 10, 30)  # how much of a taste a kind of cue may explain, relative to the noise
_GAINS, _QUANTILES = (1, 1.5, 2, 3, 5), (0.5, 0.75, 0.95)
_USUAL_MISS = 15.0  # mireds or tint. An edit further from the taste mends one photo's mistake, and counts less.


class _Example(NamedTuple):
    path: Path
    edit: Edit
    estimated_on: Path


def learn_taste(recipe: TrainingRecipe) -> dict[str, float]:
    """Leave the model with its new taste in the output folder, and return its misses before and after."""
    folder = Path(recipe.output_dir)
    refuse_a_model_in(folder)
    examples = _find_examples(recipe)
    model = load_model(recipe.init_from)
    if model.taste is None:
        model.taste, model.config.has_taste = model.new_taste(), True
    lessons = [lesson for example in examples if (lesson := _lesson(model, example))]
    changed = sum(np.abs(shift).max() >= 1 for _, shift in lessons)
    if changed < _LEAST_EDITS:
        raise WBLUTError(f"a taste needs {_LEAST_EDITS} edits that change a photo's colour, and there are {changed}")
    print(f"{counted(changed, 'edited photo')}, and {len(lessons) - changed} left as the model made them")

    cues, shifts = (np.stack(column, dtype=np.float64) for column in zip(*lessons, strict=True))
    fits = [_sharpen(*_fit(cues, column), column) for column in shifts.T]
    weights, biases, limits, guesses = (np.stack(parts, -1) for parts in zip(*fits, strict=True))
    # The edits were made on top of any taste that the model had, so the new one adds to it.
    for stored, learned in (model.taste.weight, weights), (model.taste.bias, biases), (model.taste.limits, limits):
        stored += torch.from_numpy(learned).to(stored)

    before, after = np.abs(shifts).mean(0), np.abs(shifts - guesses).mean(0)
    scores = {"mireds_before": before[0], "mireds_after": after[0], "tint_before": before[1], "tint_after": after[1]}
    scores = {name: float(score) for name, score in scores.items()}
    save_model(model, folder, scores)
    print("The mean distance from your result, with each photo held out in turn:")
    print(f"{before[0]:.1f} mireds and {before[1]:.1f} tint before, {after[0]:.1f} and {after[1]:.1f} after")
    print(f"The model is in {folder}. Use it with --model {folder}")
    return scores


def _find_examples(recipe: TrainingRecipe) -> list[_Example]:
    """The photos in the edits, and at most as many others: those were right as they were, or never looked at."""
    shoots = [recipe.photos] if len(recipe.edits) == 1 else [(folder,) for folder in recipe.photos]
    found = [example for shoot in zip(recipe.edits, shoots, strict=True) for example in _shoot(*shoot)]
    rng = np.random.default_rng(0)
    shuffled = [found[index] for index in rng.permutation(len(found))]
    reviewed = [example for example in shuffled if example.edit != Edit()][:_MOST_EDITS]
    return reviewed + [example for example in shuffled if example.edit == Edit()][: len(reviewed)]


def _shoot(output: str, originals: tuple[str, ...]) -> Iterator[_Example]:
    if not (edits := read_edits(output)):
        raise UsageError(f"{output} holds no edits: `wblut review FOLDER -o {output}` saves them in {EDITS_NAME}")
    for folder in map(Path, originals):
        if not folder.is_dir():
            raise UsageError(f"{folder}: no such folder")
        if folder.samefile(output):
            raise UsageError(f"{folder} holds the corrected photos: pass the originals as --photos")
    paths = {edit_key(source.name): source.path for source in find_inputs(originals, output).sources}
    usable = {key for key, edit in edits.items() if {key, edit.like or key} <= paths.keys()}
    if not usable:
        raise UsageError(f"{', '.join(originals)} holds none of the photos in {output}'s edits, such as {min(edits)}")
    if missing := edits.keys() - usable:
        print(f"Passing over {counted(len(missing), 'edit')} of photos that are not there, such as {min(missing)}")
    for key in sorted(paths.keys() - missing):
        edit = edits.get(key, Edit())
        yield _Example(paths[key], edit, paths[edit.like or key])


@torch.no_grad()
def _lesson(model: WBLUTModel, example: _Example) -> tuple[np.ndarray, np.ndarray] | None:
    """A photo's cues, and the temperature and tint from the model's result to the edited one."""
    path, edit, estimated_on = example
    controls = edit.over(Controls())
    try:
        with naming(path):
            thumbnails = torch.from_numpy(open_photo(path).thumbnail(model.thumbnail_size)).movedim(-1, 0)[None]
            output = model.estimate(thumbnails)
            if controls.levels or model.taste_share(thumbnails, output.judgement) < 0.5:
                return None  # a repair, or a picture that no taste applies to
            cues, own = output["cues"][0].numpy(), output["lut"][0].numpy()
            if edit == Edit(accepted=edit.accepted):
                return cues, np.zeros(2)
            method = model if edit.method in (None, "wblut") else load_method(edit.method)
            edited = examine_file(estimated_on, method, replace(controls, local=False)).lut
    except WBLUTError as error:
        print(f"Passing over {printable(error)}")
        return None
    card = Cast.removed_by(own).card
    return cues, shift_of(map_colors(edited, card)) - shift_of(map_colors(own, card))


def _fit(cues: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Robust ridge regression of (N,) shifts: its weights, its bias, and its guess for each when that is held out.

    The content and the model's own correction each get the strength of prior that guesses best.
    """
    centre = cues.mean(0)
    blocks = np.split(cues - centre, [-OWN_CUES], 1)
    # Floors: near-identical frames, or a model that corrected nothing, must not make their noise look large.
    sizes = [max(np.square(block).sum(1).mean(), floor) for block, floor in zip(blocks, (1, 0.01), strict=True)]
    kernels = [block @ block.T / size for block, size in zip(blocks, sizes, strict=True)]

    def solve(scales: tuple[float, ...], noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inverse = np.linalg.inv(1 + scales[0] * kernels[0] + scales[1] * kernels[1] + np.diag(noise))
        shares = inverse @ shifts
        return shares, shares / inverse.diagonal()  # the misses when held out: Rasmussen and Williams, Eq. 5.12

    noise = np.ones(len(shifts))
    for _ in range(2):
        scales = min(product(_SCALES, _SCALES), key=lambda scales: np.abs(solve(scales, noise)[1]).mean())
        shares, misses = solve(scales, noise)
        noise = np.maximum(1, np.square(misses / _USUAL_MISS))
    parts = zip(blocks, scales, sizes, strict=True)
    weights = np.concatenate([block.T @ shares * scale / size for block, scale, size in parts])
    return weights, shares.sum() - centre @ weights, shifts - misses


def _sharpen(weights: np.ndarray, bias: np.ndarray, guesses: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, ...]:
    """A line hedges, where a taste is often all or nothing. Steepen it between limits, as far as it guesses better.

    Returns its weights, bias, (low, high) limits and guesses.
    """
    mean = shifts.mean()

    def sharpened(gain: float, quantile: float) -> tuple[np.ndarray, ...]:
        sizes = (sign * shifts[sign * shifts >= 1] for sign in (-1, 1))
        limits = np.array([np.quantile(side, quantile) if len(side) else 0 for side in sizes]) * (-1, 1)
        return gain * weights, mean + gain * (bias - mean), limits, (mean + gain * (guesses - mean)).clip(*limits)

    return min(starmap(sharpened, product(_GAINS, _QUANTILES)), key=lambda fit: np.abs(shifts - fit[3]).mean())
