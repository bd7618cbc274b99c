"""The area-filtered thumbnail that every method looks at."""

from typing import Any

import numpy as np

from .images import is_tensor, peak_of, to_pixels


def make_thumbnail(image: Any, size: int) -> np.ndarray:
    if is_tensor(image):
        return thumbnail_batch(image.detach()[None], size)[0].permute(1, 2, 0).contiguous().cpu().numpy()
    try:
        from modeling_wblut.kernels import cpu
    except ImportError:
        raise
    pixels = to_pixels(image)
    return cpu.thumbnail(pixels, size, peak_of(pixels))


def thumbnail_batch(images: Any, size: int) -> Any:
    import torch

    values = (images.float() / peak_of(images)).nan_to_num(0).clamp(0, 1)
    return torch.nn.functional.adaptive_avg_pool2d(
        values[:, :3] * values[:, 3:] if images.shape[1] == 4 else values, size
    )
