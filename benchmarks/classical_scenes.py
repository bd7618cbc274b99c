"""Linear camera pictures of patchworks of measured surfaces under eleven lamps, in the manner of Table 4.4."""

import csv
from pathlib import Path

import colour
import numpy as np

from training.fit_cameras import WAVELENGTHS, lamp, resample

CAMERA = "Nikon_D5100"
_TUBES = ("FL11", "FL2", "FL4")  # tri-band, cool white and warm white
_KELVINS = (3000, 3500, 4100, 4700)
_BLUE_FILTER = 131  # mireds, as a full daylight conversion gel


def lamps() -> np.ndarray:
    """(11, wavelengths): three fluorescent tubes, and four lamps with and without a blue filter."""
    tubes = [colour.SDS_ILLUMINANTS[name] for name in _TUBES]
    spectra = [resample(tube.wavelengths, tube.values[:, None]) for tube in tubes]
    spectra += [lamp(1e6 / kelvin - shift) for kelvin in _KELVINS for shift in (0, _BLUE_FILTER)]
    return np.hstack(spectra).T


def make_scenes(spectra: Path, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """(count × 11, 64, 64, 3) pictures and their illuminants, each scene under every lamp in turn.

    A scene is 4 to 32 shaded rectangles of any size, which ignore the 8×8 grid. The sensor is noisy, and clips a
    hundredth of the pixels.
    """
    with (spectra / "cameras.csv").open(encoding="utf-8") as file:
        table = np.array([row[1:] for row in csv.reader(file) if row[0] == CAMERA], float)
    lit = lamps()[:, :, None] * resample(table[:, 0], table[:, 1:])
    surfaces = np.load(spectra / "reflectances.npy").reshape(-1, len(WAVELENGTHS)) @ lit
    rng, pictures = np.random.default_rng(seed), []
    for _ in range(count):
        first, *others = rng.choice(surfaces.shape[1], rng.integers(4, 33))
        layout = np.full((64, 64), first)
        for surface in others:
            (top, left), (height, width) = rng.integers(0, 58, 2), rng.integers(6, 32, 2)
            layout[top : top + height, left : left + width] = surface
        shading = np.outer(*(np.linspace(start, end, 64) for start, end in rng.uniform(0.4, 1, (2, 2))))
        light = surfaces[:, layout] * shading[..., None]
        light /= np.quantile(light.max(-1), 0.99, axis=(1, 2))[:, None, None, None]
        pictures.append((light + rng.normal(0, 0.01, light.shape) * light.clip(0) ** 0.5).clip(0, 1))
    return np.concatenate(pictures, dtype=np.float32), np.tile(lit.sum(1), (count, 1))
