"""Where bfloat16 pays. On a CPU that lacks it, PyTorch's stand-in is many times slower than float32."""

import torch

from .recipe import TrainingRecipe

CPU_HAS_BFLOAT16 = torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def mixed_precision(recipe: TrainingRecipe) -> str | None:
    """What accelerate is asked for."""
    if recipe.mixed_precision == "bf16" and not (torch.accelerator.is_available() or CPU_HAS_BFLOAT16):
        return "no"
    return None if recipe.mixed_precision == "auto" else recipe.mixed_precision


def coarsened(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix in the type that its device multiplies fastest."""
    return matrix if matrix.is_cpu and not CPU_HAS_BFLOAT16 else matrix.bfloat16()
