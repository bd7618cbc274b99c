"""`--lossless` against the pixel path: colour error and blocking, for weak to strong casts.

python -m benchmarks.classical_lossless PHOTO.jpg...

Both are compared with the LUT applied to the decoded pixels and never compressed again. Blocking is how much more the
error jumps between neighbouring pixels across block borders than inside blocks, in 8-bit levels.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from modeling_wblut.color import identity_lut
from modeling_wblut.evaluation.metrics import pixel_errors
from modeling_wblut.lookup import apply_lut
from modeling_wblut.luts import shift_white
from modeling_wblut.media.photo import Photo, open_photo

MIREDS = (10, 30, 60, 150)
_STRIDE = 7  # between the pixels and lines measured; it meets every place in a block


def blocking(errors: np.ndarray) -> float:
    excesses = []
    for lines in (errors, errors.swapaxes(0, 1)):
        steps = np.abs(np.diff(lines[::_STRIDE], axis=1)).mean(0).mean(1)
        at_border = np.arange(len(steps)) % 8 == 7
        excesses.append(steps[at_border].mean() - steps[~at_border].mean())
    return float(np.mean(excesses))


def measure(path: Path, lut: np.ndarray, lossless: bool) -> list[float]:
    data = open_photo(path).encode(lut, lossless=lossless)
    codec = open_photo(path).codec
    wanted = apply_lut(codec.decode(), codec.space.move_lut(lut))[..., :3]
    got = Photo(data, "jpeg").codec.decode()[..., :3]
    shown = (codec.space.to_srgb(pixels[::_STRIDE, ::_STRIDE] / np.float32(255)) for pixels in (got, wanted))
    errors = pixel_errors(*shown)["delta_e"]
    return [errors.mean(), np.quantile(errors, 0.99), blocking(got.astype(np.int16) - wanted)]


def rows(paths: list[Path]) -> Iterator[list[str]]:
    for mireds in MIREDS:
        lut = shift_white(identity_lut(17), -mireds, 0)
        results = [np.mean([measure(path, lut, lossless) for path in paths], 0) for lossless in (True, False)]
        yield [f"{mireds} mireds", *(f"{a:.{n}f} / {b:.{n}f}" for a, b, n in zip(*results, (2, 1, 2), strict=True))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    print_table(["Lossless / pixels", "Mean ΔE2000", "99th percentile", "Blocking"], rows(parser.parse_args().photos))
