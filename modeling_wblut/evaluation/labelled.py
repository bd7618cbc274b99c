"""A user's labelled pictures, as `fit_statistics` takes them: from a table of illuminants, or from pairs."""

import csv
from pathlib import Path

import numpy as np

from modeling_wblut.classical.fitting import illuminant_between
from modeling_wblut.errors import WBLUTError, naming
from modeling_wblut.media.photo import open_photo
from modeling_wblut.thumbnail import block_means

from .pairs import Pair

_COLUMNS = ("file", "r", "g", "b")
_PAIR_SIDE = 256


def read_labels(table: Path) -> list[tuple[Path, np.ndarray]]:
    """The pictures and RGB illuminants in a CSV file with the columns file, r, g and b. Names start at its folder."""
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, skipinitialspace=True)
            rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except (UnicodeDecodeError, csv.Error) as error:
        raise WBLUTError(f"{table}: save it as CSV in UTF-8 ({error})") from error
    header = [name.strip().lower() for name in rows[0][1]] if rows else []
    if any(header.count(name) != 1 for name in _COLUMNS):
        raise WBLUTError(f"{table}: the first line must name the columns {','.join(_COLUMNS)}, with commas between")
    labels = []
    for line, row in rows[1:]:
        if len(row) != len(header):
            raise WBLUTError(f"{table}, line {line}: {len(row)} fields, but the first line has {len(header)}")
        name, *numbers = (row[header.index(column)] for column in _COLUMNS)
        try:
            illuminant = np.array(numbers, float)
        except ValueError:
            illuminant = np.zeros(3)
        if not (np.isfinite(illuminant) & (illuminant > 0)).all():
            raise WBLUTError(f"{table}, line {line}: r, g and b must be positive numbers, not {', '.join(numbers)}")
        labels.append((table.parent / name, illuminant))
    return labels


def from_label(path: Path, illuminant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples of a picture whose illuminant is given in the file's own values, and that illuminant in theirs."""
    photo = open_photo(path)
    return photo.block_means(1), photo.codec.space.to_srgb(illuminant / illuminant.max() / 2).clip(min=1e-4)


def from_pair(pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    """The samples of a pair's input, and the illuminant that its truth implies."""
    photo = open_photo(pair.input)
    with naming(f"its truth {pair.truth}"):
        truth = open_photo(pair.truth).preview(_PAIR_SIDE)
    samples, wanted = (block_means(pixels, 1) for pixels in pair.align(photo.preview(_PAIR_SIDE), truth, photo.size))
    return samples, illuminant_between(samples, wanted)
