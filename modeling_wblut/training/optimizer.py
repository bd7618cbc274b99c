"""The optimiser and its schedule."""

import math

import torch
from torch import Tensor, nn

from .precision import coarsened
from .recipe import TrainingRecipe

_WARMUP_SHARE = 0.03
_MOMENTUM = 0.9
_BASES_RATE_SHARE = 0.2  # the basis LUTs' entries are small


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1, by the quintic Newton-Schulz iteration of Jordan et al. (2024)."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    matrix = coarsened(matrix / (matrix.norm() + 1e-7))
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.AdamW):
    """Muon for groups marked `orthogonal` and AdamW for the rest. torch's own Muon takes no convolutions."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"] if group["orthogonal"] else ():
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                self.state[weight].setdefault("step", torch.zeros(()))  # AdamW expects one when it loads a state
                update = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
                rate = group["lr"] * 0.2 * max(update.shape) ** 0.5  # the size of an Adam step
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(_orthogonalize(update).reshape(weight.shape), alpha=rate)
                weight.grad = None
        super().step()


def build_optimizer(model: nn.Module, recipe: TrainingRecipe) -> torch.optim.Optimizer:
    groups: dict[tuple[float, bool, bool], list[Tensor]] = {}
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        share = _BASES_RATE_SHARE if recipe.optimizer == "muon" and name.startswith("bases.") else 1.0
        is_matrix = name.endswith("weight") and parameter.ndim > 1
        orthogonal = recipe.optimizer == "muon" and is_matrix and len(parameter) > 20 and parameter[0].numel() > 27
        if name.startswith("encoder.backbone."):  # pretrained: small steps, or it forgets what things are
            share, orthogonal = recipe.backbone_rate, False
        groups.setdefault((share, is_matrix, orthogonal), []).append(parameter)
    return Muon(
        {"params": group, "share": share, "weight_decay": recipe.weight_decay * is_matrix, "orthogonal": orthogonal}
        for (share, is_matrix, orthogonal), group in groups.items()
    )


def set_learning_rate(optimizer: torch.optim.Optimizer, recipe: TrainingRecipe, progress: float) -> None:
    """`progress` runs from 0 to 1 over training."""
    factor = min(1, progress / _WARMUP_SHARE) * (1 + math.cos(math.pi * progress)) / 2
    for group in optimizer.param_groups:
        group["lr"] = recipe.learning_rate * group["share"] * (factor if recipe.schedule == "cosine" else 1)
