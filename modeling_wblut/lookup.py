"""Apply a 3D LUT to an image."""

from typing import Any

import numpy as np

from .images import from_pixels, is_tensor, peak_of, to_pixels


def apply_lut(image: Any, lut: Any, *, out: np.ndarray | None = None) -> Any:
    if isinstance(image, list | tuple):
        return [apply_lut(one, lut) for one in image]
    if is_tensor(image):
        from .lookup_torch import lookup_tensor

        return lookup_tensor(image, lut)
    try:
        from modeling_wblut.kernels import cpu
    except ImportError:
        raise
    pixels = to_pixels(image)
    lut = np.ascontiguousarray(lut.detach().cpu() if is_tensor(lut) else lut, np.float32)
    out = np.empty(pixels.shape, pixels.dtype) if out is None else out
    cpu.lookup(pixels, lut, out, peak_of(pixels), 0.0 if pixels.dtype.kind == "f" else 0.5)
    return from_pixels(out, image)
