"""What fine-tuning gains and forgets, and how far a taste carries, on folders of correct photos.

python -m benchmarks.tuning forgetting --indoors FOLDER --outdoors FOLDER [--model DIR] [--FIELD VALUE]...
python -m benchmarks.tuning taste --indoors FOLDER --outdoors FOLDER [--model DIR]
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import datasets
import numpy as np
from PIL import Image

import modeling_wblut as wb
from modeling_wblut.cli import train as train_command
from modeling_wblut.evaluation.metrics import pixel_errors
from modeling_wblut.evaluation.pairs import find_photos
from modeling_wblut.luts import shift_white
from modeling_wblut.simulation.camera import PRESET_KELVINS, Mistake
from modeling_wblut.simulation.real_life import draw_everyday_cast
from modeling_wblut.thumbnail import make_thumbnail
from modeling_wblut.training.initialize import load_model

from .timing import print_table

_SCENES, _EVERYDAY, _TESTS = 60, 800, 200
_TASTE, _EDITS = 15, 50


def shuffled(folder: Path, rng: np.random.Generator) -> list[Path]:
    """The sub-folders take turns, so that the largest does not fill a sample."""
    groups, paths = defaultdict(list), find_photos(folder)
    for index in rng.permutation(len(paths)):
        groups[paths[index].parent].append(paths[index])
    return [path for turn in zip_longest(*groups.values()) for path in turn if path]


def read(paths: list[Path]) -> list[np.ndarray]:
    return [wb.open_photo(path).preview(256) for path in paths]


def luts_for(model: wb.WBLUTModel, pictures: list[np.ndarray]) -> list[np.ndarray]:
    thumbnails = np.stack([make_thumbnail(picture, model.thumbnail_size) for picture in pictures])
    return [lut for start in range(0, len(pictures), 16) for lut in model.predict_luts(thumbnails[start : start + 16])]


def mireds(model: wb.WBLUTModel, pictures: list[np.ndarray]) -> np.ndarray:
    """How much warmer the model makes each picture."""
    return np.array([-wb.Cast.removed_by(lut).temperature for lut in luts_for(model, pictures)])


def delta_e(model: wb.WBLUTModel, pairs: list[tuple[np.ndarray, np.ndarray]]) -> float:
    luts = luts_for(model, [cast for cast, _ in pairs])
    errors = (
        pixel_errors(wb.apply_lut(cast[::8, ::8], lut) / 255, truth[::8, ::8] / 255)["delta_e"].mean()
        for (cast, truth), lut in zip(pairs, luts, strict=True)
    )
    return float(np.mean(list(errors)))


def one_cameras_pairs(photos: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Like Rendered Cube+: one camera at five presets in daylight, with truths warmer than a camera's own."""
    mistake = replace(Mistake.draw_common(np.random.default_rng(1)), light=169, green=0.05, dullness=0.5)
    presets = [replace(mistake, preset=1e6 / kelvin).render(7) for kelvin in PRESET_KELVINS]
    truths = [wb.apply_lut(photo, shift_white(wb.identity_lut(17), 35, -8)) for photo in photos]
    return [(wb.apply_lut(truth, preset.astype(np.float32)), truth) for truth in truths for preset in presets]


def forgetting(start: str, indoors: list[Path], outdoors: list[Path], scratch: Path, fields: dict) -> None:
    for folder in "input", "truth":
        (scratch / "pairs" / folder).mkdir(parents=True)
    for index, (cast, truth) in enumerate(one_cameras_pairs(read(outdoors[:_SCENES]))):
        scene, preset = divmod(index, len(PRESET_KELVINS))
        Image.fromarray(cast).save(scratch / f"pairs/input/{scene}_{preset}.png", compress_level=1)
        Image.fromarray(truth).save(scratch / f"pairs/truth/{scene}.png", compress_level=1)
    began = time.process_time()
    wb.train(**fields, init_from=start, pairs=scratch / "pairs", output_dir=scratch / "tuned")
    print(f"Tuning took {time.process_time() - began:.0f} s of CPU time")

    rng, everyday = np.random.default_rng(0), read(indoors[:_EVERYDAY])
    new_pairs = one_cameras_pairs(read(outdoors[_SCENES : _SCENES + _TESTS // len(PRESET_KELVINS)]))
    lamps = [(wb.apply_lut(photo, draw_everyday_cast(rng, mild=False)), photo) for photo in everyday[:_TESTS]]
    rows = []
    for name, model in ("before", load_model(start)), ("after", load_model(str(scratch / "tuned"))):
        moves = np.abs(mireds(model, everyday))
        scores = (f"{delta_e(model, pairs):.2f}" for pairs in (new_pairs, lamps))
        rows.append([name, *scores, f"{(moves > 30).sum()} of {len(moves)}", f"{moves.mean():.1f}"])
    heads = ["ΔE2000, that camera's other scenes", "ΔE2000, everyday photos under lamps"]
    print_table(["", *heads, "Correct everyday photos moved by over 30 mireds", "Their mean move"], rows)


def taste(start: str, indoors: list[Path], outdoors: list[Path], scratch: Path, fields: dict) -> None:
    """Half of the photos have a cast. Those from indoors are edited to be warmer, and the others left."""
    rng = np.random.default_rng(0)

    def as_shot(paths: list[Path]) -> list[np.ndarray]:
        casts = (draw_everyday_cast(rng, mild=rng.random() < 0.6) for _ in paths)
        return [wb.apply_lut(p, cast) if rng.random() < 0.5 else p for p, cast in zip(read(paths), casts, strict=True)]

    (scratch / "card").mkdir()
    for index, photo in enumerate(as_shot(indoors[:_EDITS] + outdoors[:_EDITS])):
        Image.fromarray(photo).save(scratch / f"card/{index}.jpg", quality=95)
    edits = {f"{index}.jpg": wb.Edit({"temperature": round(rng.normal(_TASTE, 3))}) for index in range(_EDITS)}
    wb.save_edits(scratch / "fixed", edits)
    began = time.process_time()
    wb.train(**fields, init_from=start, edits=scratch / "fixed", photos=scratch / "card", output_dir=scratch / "taste")
    print(f"Learning took {time.process_time() - began:.0f} s of CPU time")

    before, after, rows = load_model(start), load_model(str(scratch / "taste")), []
    for name, paths, wanted in ("indoors", indoors, _TASTE), ("outdoors", outdoors, 0):
        photos = as_shot(paths[_EDITS : _EDITS + _TESTS])
        added = mireds(after, photos) - mireds(before, photos)
        is_nearer = np.abs(added - wanted) < _TASTE / 2
        rows.append([f"{len(photos)} {name}", wanted, f"{np.median(added):.1f}", f"{is_nearer.mean():.0%}"])
    print_table(["Other photos", "Mireds wanted", "Median added", f"Within {_TASTE / 2} of it"], rows)


def main() -> None:
    experiments = {"forgetting": forgetting, "taste": taste}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--model", default="default", help="the checkpoint to start from")
    parser.add_argument("--indoors", type=Path, required=True, help="correct photos, 800 or more")
    parser.add_argument("--outdoors", type=Path, required=True, help="correct photos, 250 or more")
    train_command.add_arguments(parser, "tune")
    arguments = parser.parse_args()
    fields = train_command.fields_from(arguments) | {"config": arguments.config}
    indoors, outdoors = (
        shuffled(folder, np.random.default_rng(0)) for folder in (arguments.indoors, arguments.outdoors)
    )
    with TemporaryDirectory() as scratch:
        datasets.config.HF_DATASETS_CACHE = Path(scratch, "cache")
        experiments[arguments.experiment](arguments.model, indoors, outdoors, Path(scratch), fields)


if __name__ == "__main__":
    main()
