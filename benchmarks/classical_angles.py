"""The counterpart of Table 4.5: the angular error of the eleven estimators on linear camera data.

python -m benchmarks.classical_angles GEHLER_LINEAR.npz SPECTRA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.classical_scenes import make_scenes
from benchmarks.timing import print_table
from modeling_wblut.classical import METHODS
from modeling_wblut.classical.fitting import fit_statistics
from modeling_wblut.classical.method import ClassicalMethod, uses_statistics
from modeling_wblut.evaluation.metrics import angular_error

FOLDS = 3
SCENES = 90
RUN = 10  # consecutive shots, which often show one place, share a fold


def cross_validate(pictures: np.ndarray, lights: np.ndarray, folds: np.ndarray) -> dict[str, np.ndarray]:
    """Each method's error on each picture, with statistics from the other folds."""
    estimates = {name: np.empty_like(lights) for name in METHODS}
    for fold in range(FOLDS):
        held_out = folds == fold
        statistics = fit_statistics(zip(pictures[~held_out], lights[~held_out], strict=True))
        for name in METHODS:
            method = ClassicalMethod(name, statistics=statistics if uses_statistics(name) else None)
            estimates[name][held_out] = [method.illuminant(picture) for picture in pictures[held_out]]
    estimates["plain mean, clipped pixels too"] = pictures.mean((1, 2), dtype=float)
    return {name: angular_error(estimate, lights) for name, estimate in estimates.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gehler", type=Path, help="holds sqrt_rgb, illuminant, and names that start with a number")
    parser.add_argument("spectra", type=Path, help="holds cameras.csv and reflectances.npy")
    arguments = parser.parse_args()
    gehler = np.load(arguments.gehler)
    shots = np.array([int(name.partition("_")[0]) for name in gehler["name"]])
    real = cross_validate((gehler["sqrt_rgb"] / np.float32(255)) ** 2, gehler["illuminant"], shots // RUN % FOLDS)
    pictures, lights = make_scenes(arguments.spectra, SCENES)
    made = cross_validate(pictures, lights, np.arange(len(pictures)) * FOLDS // len(pictures))
    print_table(
        ["Method", "Gehler-Shi median", "mean", "Eleven lamps median", "mean"],
        ([name, *(f"{f(errors[name]):.2f}" for errors in (real, made) for f in (np.median, np.mean))] for name in real),
    )
