"""Apply an RGB LUT to YCbCr planes where they lie, with no RGB picture in between."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from modeling_wblut.kernels.pool import run_strips
from modeling_wblut.kernels.view import View

from .native import kernel


def lookup_planes(
    planes: Sequence[np.ndarray], block: tuple[int, int], to_rgb: np.ndarray, peak: int, lut: np.ndarray
) -> None:
    """Look up each luma sample with its block's chroma. A block's new chroma is the mean of its pixels'.

    The table holds what to add to the stored codes. So the identity changes nothing, and codes outside the RGB cube
    (above white, say) keep their distance from it, except that a LUT which drains colour drains theirs too.

    Args:
        planes: writable luma and two chroma planes, all uint8 or all uint16, with contiguous rows.
        block: the rows and columns of luma to one chroma sample. The chroma planes cover the luma, rounded up.
        to_rgb: the 3×4 matrix from (Y, Cb, Cr, 1) to RGB in 0..1.
        peak: the largest code.
        lut: (M, M, M, 3) float32.
    """
    table, gain = _table(lut, to_rgb)
    numbers = np.append(to_rgb, gain).astype(np.float32)
    views = [n for plane in planes for n in View(plane.ctypes.data, 0, plane.strides[0] // plane.itemsize, 1, 0)]
    height, width = planes[0].shape
    change = kernel("numba_planes", "make_planes", planes[0].dtype.name, block[1])
    addresses = numbers.ctypes.data, table.ctypes.data
    work = partial(change, *views, height, width, block[0], peak, *addresses, len(lut))
    run_strips(work, -(-height // block[0]), width * block[0])


def _table(lut: np.ndarray, to_rgb: np.ndarray) -> tuple[np.ndarray, float]:
    """The share of chroma that the LUT keeps, and for each node what to add to that share of Cb and Cr, and to Y."""
    to_codes = np.linalg.inv(np.vstack([to_rgb, (0, 0, 0, 1)]))[[1, 2, 0, 3]].T.astype(np.float32)
    nodes = _nodes(len(lut))
    table = lut.reshape(-1, 3).clip(0, 1) @ to_codes[:3]
    probes = slice(None, None, len(nodes) // 1000 | 1)
    before = nodes[probes] @ to_codes[:, :2]
    before -= before.mean(0)
    gain = float(np.clip((before * table[probes, :2]).sum() / (before * before).sum(), 0, 1))
    kept = to_codes * np.array([gain, gain, 1, 1], np.float32)
    kept[3] -= to_codes[3]
    table -= nodes @ kept
    return table, gain


@lru_cache(maxsize=1)
def _nodes(size: int) -> np.ndarray:
    """Each node's (red, green, blue, 1)."""
    nodes = np.ones((size**3, 4), np.float32)
    nodes[:, 2::-1] = np.linspace(0, 1, size, dtype=np.float32)[np.indices((size,) * 3).reshape(3, -1).T]
    return nodes
