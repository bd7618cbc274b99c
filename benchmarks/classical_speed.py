"""The time of one estimate from a JPEG file on one core, reading included: each DCT method against its pixel twin.

python -m benchmarks.classical_speed PHOTO.jpg...
"""

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import cores, print_table, race
from modeling_wblut.classical import METHODS, PIXELS
from modeling_wblut.classical.method import ClassicalMethod
from modeling_wblut.correction import estimate_luts, take_samples
from modeling_wblut.media.photo import open_photo
from modeling_wblut.metrics import angular_error

TWINS = {name: name.partition("-")[0] for name, (_, block) in METHODS.items() if block != PIXELS}


def estimate(method: ClassicalMethod, path: Path) -> np.ndarray:
    return estimate_luts(method, [take_samples(method, open_photo(path))])[0]


def row(label: str, path: Path, rounds: int) -> list[str]:
    seconds = race({name: partial(estimate, ClassicalMethod(name), path) for name in METHODS}, rounds)
    photo = open_photo(path)
    lights = [ClassicalMethod("grw").illuminant(photo.block_means(METHODS[name][1])) for name in ("grw", "grw-dct")]
    cells = [
        f"{1e3 * seconds[a]:.0f} / {1e3 * seconds[b]:.0f} ({seconds[b] / seconds[a]:.1f}×)" for a, b in TWINS.items()
    ]
    size = f"{photo.pixel_count / 1e6:.0f} MP, {path.stat().st_size / 1e6:.1f} MB"
    return [f"{label}, {size}", *cells, f"{angular_error(*lights):.2f}°"]


def rows(paths: list[Path], rounds: int) -> Iterator[list[str]]:
    """Each file, and again as a camera would code it, which is the harder case."""
    for path in paths:
        with Image.open(path) as image, tempfile.TemporaryDirectory() as folder:
            yield row("progressive" if image.info.get("progressive") else "baseline", path, rounds)
            image.save(copy := Path(folder, path.name), quality=97, subsampling="4:2:2")
            yield row("baseline at quality 97", copy, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with cores(1):
        print_table(["ms: DCT / pixels", *TWINS, "grw-dct from grw"], rows(arguments.photos, arguments.rounds))
