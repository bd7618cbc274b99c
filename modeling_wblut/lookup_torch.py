"""Tensors' way to the kernels' operators, or to the reference where the package is not installed."""

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from .lookup_reference import compute_type, reference_lookup, reference_thumbnail

try:
    from modeling_wblut import operators
except ImportError:  # Hub remote code
    operators = None  # type: ignore[assignment]


def _suits_operators(*tensors: Tensor) -> bool:
    """ONNX and `torch.func` need plain PyTorch, and in forward mode an operator's derivative would silently be zero."""
    if operators is None or torch.onnx.is_in_onnx_export() or torch._C._are_functorch_transforms_active():
        return False
    return all(unpack_dual(tensor).tangent is None for tensor in tensors)


def lookup_tensor(images: Tensor, luts: Tensor) -> Tensor:
    """(B, C, H, W) images through (1 or B, M, M, M, 3) LUTs."""
    luts = luts.to(images.device, compute_type(images))
    return operators.lookup(images, luts) if _suits_operators(images, luts) else reference_lookup(images, luts)


def thumbnail_tensor(images: Tensor, size: int) -> Tensor:
    if images.is_floating_point() and images.shape[1:] == (3, size, size):  # as in training
        return images.float().nan_to_num().clamp(0, 1)
    if _suits_operators(images) and not (images.requires_grad and torch.is_grad_enabled()):
        return operators.thumbnail(images, size)
    return reference_thumbnail(images, size)
