"""The lookup as PyTorch users write it, which the CPU and GPU benchmarks race against."""

from collections.abc import Callable

import torch
from torch import Tensor


def grid_sample_lookup(images: Tensor, luts: Tensor) -> Tensor:
    grid = images.permute(0, 2, 3, 1)[:, None] * 2 - 1
    volumes = luts.permute(0, 4, 1, 2, 3)
    return torch.nn.functional.grid_sample(volumes, grid, padding_mode="border", align_corners=True).squeeze(2)


def forward_and_backward(
    lookup: Callable[[Tensor, Tensor], Tensor], images: Tensor, luts: Tensor
) -> Callable[[], object]:
    """A call that looks up, then finds the gradients for both images and LUTs."""
    inputs, upstream = [tensor.detach().requires_grad_() for tensor in (images, luts)], torch.rand_like(images)
    return lambda: torch.autograd.grad(lookup(*inputs), inputs, upstream)
