"""The area-filtered thumbnail that every method looks at, in training and in every interface.

Its windows are those of torch's `adaptive_avg_pool2d`. Floats are clamped to 0..1 first, with NaN as 0, and alpha is
multiplied in, so that what is transparent is black.
"""

from typing import Any

import numpy as np

from .images import as_batch, is_tensor, to_pixels
from .lookup import cpu


def make_thumbnail(image: Any, size: int) -> np.ndarray:
    """One PIL image, (H, W, C) array or (C, H, W) tensor as (size, size, 3) float32 in 0..1."""
    if not is_tensor(image):
        pixels = to_pixels(image)
        if cpu is not None:
            _check_sizes(pixels.shape[0], pixels.shape[1], size)
            return cpu.thumbnail(pixels, size)
        import torch

        image = torch.from_numpy(pixels.copy()).permute(2, 0, 1)
    if len(as_batch(image)) != 1:
        raise ValueError(f"expected one image, not a batch of {len(image)}")
    return thumbnail_batch(image.detach(), size)[0].permute(1, 2, 0).contiguous().cpu().numpy()


def thumbnail_batch(images: Any, size: int) -> Any:
    """A (B, C, H, W) tensor as (B, 3, size, size) float32 in 0..1, on the same device, without a float copy."""
    from .lookup_torch import thumbnail_tensor

    images = as_batch(images)
    _check_sizes(images.shape[2], images.shape[3], size)
    return thumbnail_tensor(images, size)


def _check_sizes(height: int, width: int, size: int) -> None:
    if height < 1 or width < 1:
        raise ValueError(f"the image is empty: {width}×{height} pixels")
    if size < 1:
        raise ValueError(f"a thumbnail's size must be positive, not {size}")
