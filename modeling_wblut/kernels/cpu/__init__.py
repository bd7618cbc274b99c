"""The CPU kernels on NumPy arrays. Callers check shapes and types; any strides will do.

Images are aligned (B, H, W, C) or (H, W, C) arrays of uint8, uint16, float32 or float64, with 3 or 4 channels.
LUTs are (1 or B, M, M, M, 3).
"""

from functools import partial

import numpy as np

from modeling_wblut.kernels.pool import run_strips, thread_count
from modeling_wblut.kernels.view import FINITE, IDENTITY, STRIDED, View, join_rows, layout_of

from .native import host_cpu, kernel

_NAMES = {np.dtype(name): name for name in ("uint8", "uint16", "float32", "float64")}  # `dtype.name` takes 2 µs
_PART_PIXELS = 1 << 18
_MAX_PARTS = 16
_MAX_SLICED_SIZE = 33  # a finer LUT's slices outgrow the cache


def describe() -> str:
    return f"Numba kernels, compiled for {host_cpu()[0]}, on {thread_count()} thread(s)"


def _address(array: np.ndarray) -> int:
    return array.ctypes.data


def _view(images: np.ndarray) -> View:
    row, pixel, channel = images.strides[-3:]
    size = images.itemsize
    return View(_address(images), images.strides[0] // size, row // size, pixel // size, channel // size)


def _tables(luts: np.ndarray, images: np.ndarray) -> tuple[np.ndarray, int]:
    real = "float64" if images.itemsize == 8 else "float32"
    luts = np.ascontiguousarray(luts, real)
    tables = np.empty((*luts.shape[:-1], 4), real)
    return tables, kernel("numba_lookup", "make_tables", real)(_address(luts), _address(tables), *luts.shape[:2])


def lookup(images: np.ndarray, luts: np.ndarray, out: np.ndarray, *, require_finite: bool = False) -> None:
    """Write the result into `out`, which is `images` itself or does not overlap it."""
    tables, flags = _tables(luts, images)
    if require_finite and not flags & FINITE:
        raise ValueError("the LUT holds NaN or infinite values")
    if flags & IDENTITY:  # its corners alone give every float back exactly, which nodes like 1/12 cannot
        step = tables.shape[1] - 1
        tables = np.ascontiguousarray(tables[:1, ::step, ::step, ::step].round())
    if len(tables) == 1 and _suits_slices(images, out, tables.shape[1]):
        return _lookup_bytes(images, tables[0], out)
    source, target = _view(images), _view(out)
    height, width, channels = images.shape[-3:]
    forward = kernel(
        "numba_lookup", "make_forward", _NAMES[images.dtype], channels, layout_of(source), layout_of(target)
    )
    table_step = tables[0].size if len(tables) > 1 else 0
    extent = join_rows(height, width, source, target)
    run_strips(
        partial(forward, *source, *target, *extent, _address(tables), table_step, tables.shape[1]),
        images.size // channels,
        1,
    )


def _suits_slices(images: np.ndarray, out: np.ndarray, size: int) -> bool:
    """Whether `numba_bytes` can do the work, and has enough pixels to repay making its 256 slices."""
    is_packed = images.dtype == np.uint8 and images.flags.c_contiguous and out.flags.c_contiguous
    return is_packed and size <= _MAX_SLICED_SIZE and images.size >= 8 * 256 * size**2


def _lookup_bytes(images: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    size, channels = len(table), images.shape[-1]
    slices = np.empty((256, size, size, 4), np.float32)
    kernel("numba_bytes", "make_slices")(_address(table), size, _address(slices))
    arguments = _address(images), _address(out), _address(slices), size
    run_strips(partial(kernel("numba_bytes", "make_bytes", channels), *arguments), images.size // channels, 1)


def lookup_local(image: np.ndarray, guide: np.ndarray, ladder: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Blend each pixel of one image from two neighbours in a `ladder` of LUTs, into `out`, as `lookup` does.

    `rows` is (H, cells, 4). Interpolated along a row, it holds the factors of a pixel's three values in the `guide`
    LUT, and of 1. Their sum is the pixel's place on the ladder.
    """
    tables, flags = _tables(np.concatenate([guide[None], ladder]), image)
    if not flags & FINITE or not np.abs(rows).max(initial=0) < 1e30:
        raise ValueError("the correction holds NaN or infinite values")
    tables[0, ..., 3] = 1
    pairs = np.concatenate([tables[1:-1], tables[2:]], -1)
    factors = np.ascontiguousarray(np.concatenate([rows, rows[:, -1:]], 1), tables.dtype)
    source, target = _view(image), _view(out)
    height, width, channels = image.shape
    local = kernel("numba_local", "make_local", _NAMES[image.dtype], channels, layout_of(source), layout_of(target))
    arguments = width, _address(tables), _address(pairs), len(guide), len(ladder), _address(factors), rows.shape[1]
    run_strips(partial(local, *source, *target, *arguments), height, width)


def lookup_backward(
    upstream: np.ndarray,
    images: np.ndarray,
    luts: np.ndarray,
    image_gradient: np.ndarray | None,
    lut_gradient: np.ndarray | None,
) -> None:
    """Fill the colour channels of `image_gradient` and the contiguous `lut_gradient`, where given.

    The parts that are summed depend on the shapes alone, so the result is the same on any number of threads.
    """
    for_image, for_lut = image_gradient is not None, lut_gradient is not None
    tables = _tables(luts, images)[0] if for_image else luts
    views = _view(images), _view(upstream), _view(images if image_gradient is None else image_gradient)
    layout = layout_of(views[0]) if layout_of(views[0]) == layout_of(views[2]) else STRIDED
    backward = kernel(
        "numba_lookup", "make_backward", _NAMES[images.dtype], layout, layout_of(views[1]), for_image, for_lut
    )
    count, size = luts.shape[:2]
    lut_pixels = images[..., 0].size // count
    parts = min(max(lut_pixels // max(_PART_PIXELS, 8 * size**3), 1), _MAX_PARTS)
    gradients = lut_gradient
    if gradients is None or parts > 1:
        gradients = np.empty((count, parts * for_lut, *luts.shape[1:]), images.dtype)
    extent = join_rows(images.shape[1], images.shape[2], *views)

    def work(first: int, last: int) -> None:
        sums = np.empty(4 * size**3 * for_lut)
        backward(
            *views[0],
            *views[1],
            *views[2],
            *extent,
            _address(tables),
            size,
            _address(gradients),
            _address(sums),
            lut_pixels,
            parts,
            first,
            last,
        )

    run_strips(work, count * parts, lut_pixels // parts)
    if for_lut and parts > 1:
        gradients.sum(1, out=lut_gradient)


def thumbnail(images: np.ndarray, size: int) -> np.ndarray:
    """Area-filter to float32 (..., size, size, 3) in 0..1."""
    height, width, channels = images.shape[-3:]
    source, out = _view(images), np.empty((*images.shape[:-3], size, size, 3), np.float32)
    reduce = kernel("numba_thumbnail", "make_thumbnail", _NAMES[images.dtype], channels, layout_of(source))

    def work(start: int, stop: int) -> None:
        scratch = np.empty(4 * (size + width))
        reduce(*source, height, width, _address(out), size, _address(scratch), start, stop)

    run_strips(work, out.size // (3 * size), height * width // size, strip_pixels=1 << 20)
    return out
