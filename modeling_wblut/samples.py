"""What the classical methods look at: a picture's pixels, or the means of its blocks, as a JPEG would hold them."""

from typing import Any

import numpy as np

from .images import as_batch, is_tensor, peak_of, to_pixels

MAX_SAMPLES = 1 << 18
_GOLDEN = (5**0.5 - 1) / 2


def spread(height: int, width: int, limit: int = MAX_SAMPLES) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of at most `limit` points all over a grid. Their steps vary, so no pattern hides in them."""

    def along(length: int, count: int) -> np.ndarray:
        edges = np.arange(count + 1) * length // count
        return edges[:-1] + (np.arange(count) * _GOLDEN % 1 * np.diff(edges)).astype(np.int64)

    rows = int(np.clip((limit * height / width) ** 0.5, 1, min(height, limit)))
    return along(height, rows), along(width, min(width, limit // rows))


def block_means(image: Any, block: int) -> np.ndarray:
    """The mean colours of one image's `block`×`block` squares, as (H, W, 3) float32 in 0..1; 1 gives its pixels.

    Squares at the edges repeat the last row and column, as JPEG encoders do. Past `MAX_SAMPLES`, a `spread` of them
    is taken. As in a thumbnail, floats are clamped, and what is transparent is black.
    """
    pixels = _tensor_pixels(image) if is_tensor(image) else to_pixels(image)
    height, width, channels = pixels.shape
    if not pixels.size:
        raise ValueError(f"the image is empty: {width}×{height} pixels")
    rows, columns = spread(-(-height // block), -(-width // block))
    columns = (columns * block + np.arange(block)[:, None]).clip(max=width - 1)
    total = np.zeros((len(rows), columns.shape[1], 3), np.float32)
    for offset in range(block):
        picked = pixels[(rows * block + offset).clip(max=height - 1)].take(columns, axis=1)
        values = picked / np.float32(peak_of(pixels))
        values = np.nan_to_num(values).clip(0, 1) if pixels.dtype.kind == "f" else values
        total += (values[..., :3] * values[..., 3:] if channels == 4 else values).sum(1)
    return total / block**2


def _tensor_pixels(tensor: Any) -> np.ndarray:
    batch = as_batch(tensor.detach())
    if len(batch) != 1:
        raise ValueError(f"expected one image, not a batch of {len(batch)}")
    return (batch.float() if batch.is_floating_point() else batch)[0].permute(1, 2, 0).cpu().numpy()
