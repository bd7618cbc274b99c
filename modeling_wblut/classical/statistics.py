"""What the statistical estimators know of each canonical illuminant, and its file."""

from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from modeling_wblut.color import RGB_TO_YCBCR
from modeling_wblut.errors import WBLUTError, naming
from modeling_wblut.media.atomic import write_atomic

DEFAULT_STATISTICS = Path(__file__).with_name("srgb.safetensors")
GRID = 32
_OCCUPIED = 1 / 600  # a share of the samples, not a count, so that one set of statistics suits any resolution
_DARK = 0.05  # of the mean brightness: below it, chroma is noise
_MAX_BYTES = 1 << 24


@dataclass(frozen=True, eq=False)
class Statistics:
    """Float32 arrays, for K canonical illuminants."""

    illuminants: np.ndarray  # (K, 3) RGB, each summing to 1
    priors: np.ndarray  # (K,) the share of the pictures that each one lit
    bounds: np.ndarray  # (2, 2) the grid's least and greatest CbCr
    occupancy: np.ndarray  # (K, 32 × 32) the share of pictures that occupy each cell
    means: np.ndarray  # (K, 2) the mean of the pictures' mean CbCr
    covariances: np.ndarray  # (K, 2, 2)

    def blend(self, weights: np.ndarray) -> np.ndarray:
        """The mean illuminant, by these (K,) weights and the priors."""
        return np.average(self.illuminants, 0, weights * self.priors)

    def save(self, path: str | PathLike[str]) -> None:
        write_atomic(Path(path), save({name: np.ascontiguousarray(array) for name, array in vars(self).items()}))

    @classmethod
    def load(cls, path: str | PathLike[str] = DEFAULT_STATISTICS) -> "Statistics":
        with naming(path), Path(path).open("rb") as file, suppress(SafetensorError, TypeError, KeyError):
            if (statistics := cls(**load(file.read(_MAX_BYTES))))._is_sound():
                return statistics
        raise WBLUTError(f"{path}: not a file of statistics from `wblut fit`")

    def _is_sound(self) -> bool:
        count, arrays = self.priors.size, vars(self).values()
        shapes = [(count, 3), (count,), (2, 2), (count, GRID**2), (count, 2), (count, 2, 2)]
        return (
            count > 0
            and [array.shape for array in arrays] == shapes
            and all(array.dtype == np.float32 and np.isfinite(array).all() for array in arrays)
            and self.occupancy.min() >= 0
            and all(
                (array > 0).all()
                for array in (self.illuminants, self.priors, np.diff(self.bounds.T), np.linalg.det(self.covariances))
            )
        )


def chroma(colors: np.ndarray) -> np.ndarray:
    """The (..., 2) CbCr of colours scaled to R + G + B = 1. Unscaled, it would tell more of exposure than of light."""
    return colors @ RGB_TO_YCBCR[1:].T.astype(np.float32) / _brightness(colors)[..., None]


def lit(colors: np.ndarray) -> np.ndarray:
    """Those of (N, 3) colours that are bright enough to have a chroma."""
    brightness = _brightness(colors)
    return colors.compress(brightness > _DARK * brightness.mean(), axis=0)


def cell_shares(colors: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each of B sets of colours, (B, N, 3), the share in each grid cell. The border cells take what lies beyond."""
    planes = zip(np.moveaxis(chroma(colors), -1, 0), *bounds, strict=True)
    cb, cr = (((plane - low) * (GRID / (high - low))).clip(0, GRID - 1).astype(np.intp) for plane, low, high in planes)
    cells = (np.arange(len(colors))[:, None] * GRID + cb) * GRID + cr
    return np.bincount(cells.ravel(), minlength=len(colors) * GRID**2).reshape(len(colors), -1) / colors.shape[1]


def is_occupied(shares: np.ndarray) -> np.ndarray:
    return shares >= np.minimum(_OCCUPIED, shares.max(-1, keepdims=True))


def occupied_cells(colors: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """A mask of the grid cells that one picture's (N, 3) colours occupy."""
    return is_occupied(cell_shares(lit(colors)[None], bounds))[0]


def _brightness(colors: np.ndarray) -> np.ndarray:
    return colors[..., 0] + colors[..., 1] + colors[..., 2]
