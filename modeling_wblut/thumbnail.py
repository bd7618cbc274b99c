"""What a method sees of a picture, in training and in every interface: an area-filtered square, or block means.

Floats are clamped to 0..1 first, with NaN as 0, and alpha is multiplied in, so that what is transparent is black.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .images import Image, as_batch, is_tensor, peak_of, to_pixels
from .lookup import cpu
from .spaces import SRGB, ColorSpace

if TYPE_CHECKING:
    from torch import Tensor

MAX_SAMPLES = 1 << 18
_GOLDEN = (5**0.5 - 1) / 2
_BORDER_NOISE = 0.03  # a line's mean distance from its median colour, up to which it is plain
_WIDEST_BORDER = 0.22


def make_thumbnail(image: Image, size: int) -> np.ndarray:
    """Average a picture down to a square, over the windows of torch's `adaptive_avg_pool2d`.

    Args:
        image: one PIL image, (H, W, C) array or (C, H, W) tensor.
        size: the square's side, from 1 up.

    Returns:
        (size, size, 3) float32 in 0..1.

    >>> make_thumbnail(Image.open("photo.jpg"), 64).shape
    (64, 64, 3)
    """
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


def thumbnail_batch(images: "Tensor", size: int) -> "Tensor":
    """`make_thumbnail` for a batch, on its own device and without a float copy.

    Args:
        images: a (B, C, H, W) tensor.
        size: the square's side, from 1 up.

    Returns:
        (B, 3, size, size) float32 in 0..1.

    >>> import torch
    >>> thumbnail_batch(torch.rand(2, 3, 90, 120), 64).shape
    torch.Size([2, 3, 64, 64])
    """
    from .lookup_torch import thumbnail_tensor

    images = as_batch(images)
    _check_sizes(images.shape[2], images.shape[3], size)
    return thumbnail_tensor(images, size)


def _check_sizes(height: int, width: int, size: int) -> None:
    if height < 1 or width < 1:
        raise ValueError(f"the image is empty: {width}×{height} pixels")
    if size < 1:
        raise ValueError(f"a thumbnail's size must be positive, not {size}")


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


class Picture(Protocol):
    """A photo file, a video's frame or an image in memory. Coordinates are as displayed."""

    @property
    def size(self) -> tuple[int, int]: ...

    def thumbnail(self, size: int) -> np.ndarray: ...

    def block_means(self, block: int) -> np.ndarray: ...

    def color_at(self, x: int, y: int) -> np.ndarray: ...


def tone_samples(picture: Picture) -> np.ndarray:
    """(N, 3) colours from all over a picture but its borders, to find its black and white in."""
    # A thumbnail averages the extremes away; small blocks only the noise and dust.
    block = 8 if min(picture.size) >= 1024 else 4 if min(picture.size) >= 256 else 1
    colors = _without_borders(picture.block_means(block)).reshape(-1, 3)
    return colors[colors.any(1)] if colors.any() else colors  # what is transparent reads as pure black


def _without_borders(colors: np.ndarray) -> np.ndarray:
    """(H, W, 3) without a print's margin, the scanner's lid around that, or a film's bars."""
    for _ in range(4):  # rows and columns twice, as one side's border hides that the next is plain
        top, bottom = _border_width(colors), _border_width(colors[::-1])
        colors = colors[top : len(colors) - bottom].swapaxes(0, 1)
    return colors


def _border_width(lines: np.ndarray) -> int:
    """The plain lines at the start, if an edge ends them. A clear sky is plain too, but ends in no straight edge."""
    lines = lines[: int(len(lines) * _WIDEST_BORDER)]
    if len(lines) < 4:
        return 0
    medians = np.median(lines, axis=1, keepdims=True)
    is_plain = np.abs(lines - medians).mean((1, 2)) < _BORDER_NOISE
    width = len(lines) if is_plain.all() else int(is_plain.argmin())
    if not width:
        return 0
    # The edge may be soft or aslant, so it is looked for a little further in, and cut off with the border.
    slack = max(2, len(lines) // 8)
    beyond = np.abs(lines[slack : width + slack] - medians[: min(width, len(lines) - slack)]).max(2)
    edges = np.flatnonzero(np.median(beyond, axis=1) > 2 * _BORDER_NOISE)
    return int(edges[-1]) + slack + 1 if len(edges) else 0


def spot_window(size: tuple[int, int], x: int, y: int) -> tuple[slice, slice]:
    """The rows and columns that a gray spot averages: a hundredth of the short side, and at least 5 pixels."""
    reach = max(2, min(size) // 200)
    return slice(max(y - reach, 0), y + reach + 1), slice(max(x - reach, 0), x + reach + 1)


@dataclass
class ImageInMemory:
    image: Any
    space: ColorSpace = SRGB

    @property
    def size(self) -> tuple[int, int]:
        if is_tensor(self.image):
            return self.image.shape[2], self.image.shape[1]
        return (self.image.shape[1], self.image.shape[0]) if isinstance(self.image, np.ndarray) else self.image.size

    def thumbnail(self, size: int) -> np.ndarray:
        return self.space.to_srgb(make_thumbnail(self.image, size))

    def block_means(self, block: int) -> np.ndarray:
        return self.space.to_srgb(block_means(self.image, block))

    def color_at(self, x: int, y: int) -> np.ndarray:
        rows, columns = spot_window(self.size, x, y)
        patch = self.image[:, rows, columns] if is_tensor(self.image) else to_pixels(self.image)[rows, columns]
        return self.space.to_srgb(make_thumbnail(patch, 1))[0, 0]
