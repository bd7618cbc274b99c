"""`RandomCast` beside an 11-term polynomial in NumPy, on one core: python -m benchmarks.augmentation [PHOTO]"""

import sys
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import modeling_wblut as wb

from .timing import VERSUS, Rows, cores, print_table, versus


def polynomial(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """In float32, and with its matrix given. Afifi and Brown's augmenter does this with nine terms, in float64."""
    r, g, b = pixels.reshape(-1, 3).T.astype(np.float32, order="C") / 255
    terms = np.stack([r, g, b, r * g, r * b, g * b, r * r, g * g, b * b, r * g * b, np.ones_like(r)])
    return ((terms.T @ matrix).clip(0, 1) * 255 + 0.5).astype(np.uint8).reshape(pixels.shape)


def rows(photo: Image.Image) -> Rows:
    augment, matrix = wb.RandomCast(seed=0), np.random.default_rng(0).random((11, 3), np.float32) / 4
    for _ in range(8000):  # as in training, where each cast is made once and used often
        augment.draw()
    for side in 224, 512:
        pixels = np.array(photo.resize((side, side)))
        ours, peer = (
            min(timeit.repeat(call, timer=time.process_time, repeat=10, number=50)) / 50
            for call in (partial(augment, pixels), partial(polynomial, pixels, matrix))
        )
        yield [f"{side} px, uint8 array", *versus(ours, "11-term polynomial", peer)]


if __name__ == "__main__":
    path = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "space/examples/cat.jpg"
    with cores(1):
        print_table(["A cast, in CPU time", *VERSUS], rows(Image.open(path).convert("RGB")))
