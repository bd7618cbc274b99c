"""The lookup and the thumbnail in plain PyTorch: what the kernels must equal, and what runs where they cannot.

Images are (B, 3 or 4, H, W), and LUTs (1 or B, M, M, M, 3) in `compute_type(images)`.
"""

from itertools import product

import torch
from torch import Tensor

from .images import peak_of

_STRIP_PIXELS = 1 << 21  # a pixel needs about 150 bytes of temporaries


def compute_type(images: Tensor) -> torch.dtype:
    return torch.float64 if images.dtype == torch.float64 else torch.float32


def _levels(images: Tensor) -> Tensor:
    """Values in 0..1, with NaN as 0. Unlike `clamp`, this passes no gradient to a NaN."""
    values = images.to(compute_type(images)) / peak_of(images)
    return torch.where(values >= 0, values, 0).clamp(max=1)


def _locate(images: Tensor, luts: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's first node in the flattened LUTs (B, H, W), and its way into the cell (B, H, W, 3)."""
    count, size = luts.shape[:2]
    positions = _levels(images[:, :3]).permute(0, 2, 3, 1) * (size - 1)
    cells = positions.detach().long().clamp(max=size - 2)
    red, green, blue = cells.unbind(-1)
    items = torch.arange(count, device=images.device)[:, None, None]
    return ((items * size + blue) * size + green) * size + red, positions - cells


def _interpolate(table: Tensor, size: int, nodes: Tensor, fractions: Tensor, axis: int = 2) -> Tensor:
    if axis < 0:
        return table[nodes]
    low, high = (_interpolate(table, size, nodes + step, fractions, axis - 1) for step in (0, size**axis))
    return low + (high - low) * fractions[..., axis, None]


def reference_lookup(images: Tensor, luts: Tensor) -> Tensor:
    """Trilinear interpolation. Integers are clamped and rounded; floats are the LUT's values as they are."""
    height, width = images.shape[2:]
    if height > 1 and height * width > _STRIP_PIXELS:
        return torch.cat([reference_lookup(half, luts) for half in images.chunk(2, 2)], 2)
    colors = _interpolate(luts.reshape(-1, 3), luts.shape[1], *_locate(images, luts)).permute(0, 3, 1, 2)
    if not images.is_floating_point():
        colors = (_levels(colors) * peak_of(images) + 0.5).floor()
    return torch.cat([colors.to(images.dtype), images[:, 3:]], 1) if images.shape[1] == 4 else colors.to(images.dtype)


def reference_backward(upstream: Tensor, images: Tensor, luts: Tensor) -> tuple[Tensor, Tensor]:
    """The gradients of `reference_lookup` for images and LUTs, spelled out: autograd is off inside an operator."""
    nodes, fractions = _locate(images, luts)
    table, size = luts.reshape(-1, 3), luts.shape[1]
    given = upstream[:, :3].permute(0, 2, 3, 1).to(luts.dtype)
    slopes, sums = torch.zeros_like(fractions), torch.zeros_like(table)
    for ups in product((0, 1), repeat=3):
        corner = nodes + sum(up * size**axis for axis, up in enumerate(ups))
        red, green, blue = (way if up else 1 - way for way, up in zip(fractions.unbind(-1), ups, strict=True))
        sums = sums.index_add(0, corner.flatten(), (given * (red * green * blue)[..., None]).reshape(-1, 3))
        others = [
            weight if up else -weight for weight, up in zip((green * blue, red * blue, red * green), ups, strict=True)
        ]
        slopes = slopes + torch.stack(others, -1) * (given * table[corner]).sum(-1, keepdim=True)
    inside = (images[:, :3] >= 0) & (images[:, :3] <= 1)
    colors = torch.where(inside, slopes.permute(0, 3, 1, 2) * (size - 1), 0).to(images.dtype)
    return torch.cat([colors, upstream[:, 3:]], 1), sums.view(luts.shape)


def reference_thumbnail(images: Tensor, size: int) -> Tensor:
    values = _levels(images)
    values = values[:, :3] * values[:, 3:] if images.shape[1] == 4 else values
    if images.device.type == "mps":  # its pooling needs sizes that divide evenly
        return reference_thumbnail(values.cpu(), size).to(images.device)
    if values.is_cuda:  # its gradient for channels-last images runs out of shared memory on wide ones
        values = values.contiguous()
    # Two passes keep the sums short enough for float32.
    rows = torch.nn.functional.adaptive_avg_pool2d(values, (size, images.shape[3]))
    return torch.nn.functional.adaptive_avg_pool2d(rows, size).float()
