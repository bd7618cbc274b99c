"""Fit the statistics that cor, gmap and nn ship with, on correct photos that the camera simulator miscolours.

python -m training.fit_classical FOLDER...
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from modeling_wblut.classical.fitting import fit_statistics, illuminant_between
from modeling_wblut.classical.statistics import DEFAULT_STATISTICS
from modeling_wblut.evaluation.pairs import find_photos
from modeling_wblut.lookup import apply_lut
from modeling_wblut.media.photo import open_photo
from modeling_wblut.simulation.simulator import Simulator

UNCAST_SHARE = 1 / 8
SAMPLE_COUNT = 16384  # with a few thousand, the rare strong casts have too few pictures each


def simulate(paths: list[Path], casts: int, seed: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The photos in random styles and with random casts, and the illuminants that these amount to."""
    simulator, rng = Simulator(casts, seed), np.random.default_rng(seed)
    for path in paths:
        thumbnail = open_photo(path).thumbnail(64)
        for _ in range(math.ceil(SAMPLE_COUNT / len(paths))):
            truth = apply_lut(thumbnail, rng.choice(simulator.styles))
            seen = truth if rng.random() < UNCAST_SHARE else apply_lut(truth, rng.choice(simulator.casts)).clip(0, 1)
            yield seen, illuminant_between(seen, truth)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="correctly balanced sRGB photos")
    parser.add_argument("--casts", type=int, default=2048, help="how many casts to simulate")
    parser.add_argument("-o", "--output", type=Path, default=DEFAULT_STATISTICS)
    arguments = parser.parse_args()
    photos = [path for folder in arguments.folders for path in find_photos(folder)]
    fit_statistics(simulate(photos, arguments.casts)).save(arguments.output)
