"""Derive cameras.json, the simulator's table, from measured spectra. Needs colour-science.

python -m training.fit_cameras SENSITIVITIES.csv REFLECTANCES.npy
"""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path

import colour
import numpy as np

from modeling_wblut.color import D65_XYZ, XYZ_TO_SRGB
from modeling_wblut.simulation.camera import CAMERA_TABLE

WAVELENGTHS = np.arange(380, 781, 4)
MIREDS = [70, 110, 154, 190, 240, 290, 350, 420, 500]
CREDIT = (
    "Derived from camera sensitivities in rawtoaces-data (Academy Software Foundation, Apache-2.0) "
    "and the surface reflectances of Barnard et al., 'A Data Set for Colour Research', 2002."
)


def resample(wavelengths: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(WAVELENGTHS, wavelengths, column) for column in values.T], axis=1)


def lamp(mired: float) -> np.ndarray:
    """CIE daylight from 4000 K up and a black body below, as a (wavelength, 1) column."""
    kelvin = 1e6 / mired
    if kelvin < 4000:
        spectrum = colour.sd_blackbody(kelvin)
    else:
        spectrum = colour.sd_CIE_illuminant_D_series(colour.temperature.CCT_to_xy_CIE_D(kelvin))
    return resample(spectrum.wavelengths, spectrum.values[:, None])


def fit(sensitivities: np.ndarray, reflectances: np.ndarray) -> dict[str, list]:
    """For each lamp: the camera's white, and the white-preserving matrix from balanced camera RGB to linear sRGB."""
    cmfs = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]
    observer = resample(cmfs.wavelengths, cmfs.values)
    whites, matrices = [], []
    for spectrum in map(lamp, MIREDS):
        white, white_xyz = (spectrum * sensitivities).sum(0), (spectrum * observer).sum(0)
        adapt = colour.adaptation.matrix_chromatic_adaptation_VonKries(white_xyz, D65_XYZ, "Bradford")
        target = reflectances @ (spectrum * observer) @ (XYZ_TO_SRGB @ adapt).T
        seen = reflectances @ (spectrum * sensitivities) / white
        # Fitting differences from green makes each row sum to one.
        red, blue = np.linalg.lstsq(seen[:, ::2] - seen[:, 1:2], target - seen[:, 1:2])[0]
        matrices.append(np.stack([red, 1 - red - blue, blue], axis=1))
        whites.append(white / white[1])
    return {"white": np.round(whites, 4).tolist(), "to_srgb": np.round(matrices, 3).tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sensitivities", type=Path, help="CSV with the columns camera, nm, r, g, b")
    parser.add_argument("reflectances", type=Path, help="array of surfaces sampled at 380:4:780 nm")
    arguments = parser.parse_args()
    rows = defaultdict(list)
    for row in csv.DictReader(arguments.sensitivities.read_text(encoding="utf-8-sig").splitlines()):
        rows[row["camera"]].append([float(row[column]) for column in ("nm", "r", "g", "b")])
    reflectances = np.load(arguments.reflectances).astype(np.float64)
    tables = {name: np.array(table) for name, table in rows.items()}
    cameras = {name: fit(resample(table[:, 0], table[:, 1:]), reflectances) for name, table in tables.items()}
    CAMERA_TABLE.write_text(json.dumps({"credit": CREDIT, "mireds": MIREDS, "cameras": cameras}) + "\n")


if __name__ == "__main__":
    main()
