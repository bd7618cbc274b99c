"""LUT files: any as the one 3D LUT on 0..1 that the lookup takes, and that as a .cube file."""

from os import PathLike
from pathlib import Path

import numpy as np

from modeling_wblut.color import identity_lut
from modeling_wblut.errors import UsageError, WBLUTError, naming
from modeling_wblut.images import peak_of
from modeling_wblut.luts import map_colors, resample
from modeling_wblut.media.atomic import write_atomic
from modeling_wblut.media.photo import PHOTO_SUFFIXES, open_photo

from .cube import MAX_LATTICE, Cube, format_cube, parse_cube

_BAKE_SIZES = (33, 65, 129)
_BAKE_TOLERANCE = 0.5 / 255


def read_lut(path: str | PathLike[str]) -> np.ndarray:
    """Read a LUT file. A malformed one raises `WBLUTError`, with the line and the cause.

    Args:
        path: a .cube file with a 1D table, a 3D one or both, or a Hald image.

    Returns:
        (M, M, M, 3) float32, indexed [blue, green, red], as `apply_lut` takes it.

    >>> write_lut("look.cube", wb.identity_lut(5))
    >>> read_lut("look.cube").shape
    (5, 5, 5, 3)
    """
    path = Path(path)
    with naming(path):
        if path.suffix.lower() in PHOTO_SUFFIXES:
            return _read_hald(path)
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            return bake(parse_cube(lines))


def write_lut(path: str | PathLike[str], lut: np.ndarray, size: int | None = None) -> None:
    """Write a .cube file. One that exists is replaced, once the new one is whole.

    Args:
        path: a name that ends in .cube.
        lut: (M, M, M, 3) floats in 0..1, indexed [blue, green, red].
        size: resample it to this many nodes a side, from 2 to 256. Editors favour 33 and 65.

    >>> write_lut("look.cube", wb.estimate("photo.jpg").lut, size=33)
    >>> read_lut("look.cube").shape
    (33, 33, 33, 3)
    """
    path, lut = Path(path), np.asarray(lut)
    if path.suffix.lower() != ".cube":  # a slip must not replace a picture
        raise UsageError(f"a LUT file's name must end in .cube, unlike {path}")
    if lut.shape != (*lut.shape[:1] * 3, 3) or lut.dtype.kind != "f" or not np.isfinite(lut).all():
        raise ValueError(f"a LUT must be (M, M, M, 3) finite floats, not {lut.shape} {lut.dtype}")
    size = len(lut) if size is None else size
    if not 2 <= size <= MAX_LATTICE:
        raise ValueError(f"size must be from 2 to {MAX_LATTICE}, not {size}")
    write_atomic(path, format_cube(resample(lut, size)).encode())


def bake(cube: Cube) -> np.ndarray:
    """Fold curves and input ranges into the smallest lattice that follows them. The largest has every 8-bit colour."""
    if cube.lut is not None and cube.is_plain:
        return cube.lut
    grays = np.arange(256).repeat(3).reshape(-1, 3)
    probes = np.concatenate([grays, np.random.default_rng(0).integers(256, size=(50_000, 3))]) / 255
    wanted = cube(probes).clip(0, 1)
    for size in _BAKE_SIZES:
        lut = _sample(cube, size)
        if np.abs(map_colors(lut, probes).clip(0, 1) - wanted).max() <= _BAKE_TOLERANCE:
            return lut
    return _sample(cube, MAX_LATTICE)


def _sample(cube: Cube, size: int) -> np.ndarray:
    lut = identity_lut(size)
    for plane in lut:
        plane[:] = cube(plane)
    return lut


def _read_hald(path: Path) -> np.ndarray:
    """A Hald image of level n is n³ pixels square, and lists an n² lattice in a .cube file's order."""
    photo = open_photo(path)
    width, height = photo.size
    size = round(width ** (2 / 3))
    if width != height or size**3 != width * height or not 2 <= size <= MAX_LATTICE:
        raise WBLUTError(f"{width}×{height} is not the size of a Hald image (8, 27, 64, ... 4096 pixels square)")
    try:
        pixels = photo.codec.decode()  # as stored: a colour profile or rotation must not touch a table
    except (ValueError, RuntimeError) as error:
        raise WBLUTError("the Hald image is truncated or damaged") from error
    return (pixels[..., :3].astype(np.float32) / peak_of(pixels)).reshape(size, size, size, 3)
