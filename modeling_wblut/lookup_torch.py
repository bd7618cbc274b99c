"""Tensors' way to the kernels' operators, or to the reference where the package is not installed."""

import torch
from torch import Tensor

from .lookup_reference import compute_type, reference_lookup, reference_thumbnail

try:
    from modeling_wblut.kernels import ops
except ImportError:  # Hub remote code
    ops = None  # type: ignore[assignment]


def _has_operators() -> bool:
    return ops is not None and not torch.onnx.is_in_onnx_export()


def lookup_tensor(images: Tensor, luts: Tensor) -> Tensor:
    """(B, C, H, W) images through (1 or B, M, M, M, 3) LUTs."""
    luts = luts.to(images.device, compute_type(images))
    return ops.lookup(images, luts) if _has_operators() else reference_lookup(images, luts)


def thumbnail_tensor(images: Tensor, size: int) -> Tensor:
    if images.is_floating_point() and images.shape[1:] == (3, size, size):  # as in training
        return images.float().nan_to_num().clamp(0, 1)
    if _has_operators() and not (images.requires_grad and torch.is_grad_enabled()):
        return ops.thumbnail(images, size)
    return reference_thumbnail(images, size)
