"""One photographer's taste: a change of temperature and tint after the correction, by what a picture shows."""

import torch
from torch import Tensor, nn

from .color import linear_to_srgb, srgb_to_linear
from .luts import ROLL_OFF_START, shift_light

OWN_CUES = 3


def cues(content: Tensor, luts: Tensor) -> Tensor:
    """What a taste goes by: (B, C) features, and how far the correction warms, cools and tints a middle gray."""
    middle = luts.shape[1] // 2
    red, green, blue = (luts[:, middle, middle, middle] + 0.01).log().unbind(1)
    own = torch.stack([(red - blue).relu(), (blue - red).relu(), (red + blue) / 2 - green], 1)
    return torch.cat([content.float(), own], 1)


def shift_luts(luts: Tensor, shifts: Tensor, nodes: Tensor) -> Tensor:
    """`luts.shift_white` for (B, M, M, M, 3) tensors and (B, 2) shifts. `nodes` is the identity; white stays."""
    shifted = linear_to_srgb(shift_light(srgb_to_linear(luts), shifts[:, None, None, None])).clamp(0, 1)
    blown = ((nodes.amin(-1, keepdim=True) - ROLL_OFF_START) / (1 - ROLL_OFF_START)).clamp(0, 1).square()
    return torch.where((shifts == 0).all(1)[:, None, None, None, None], luts, shifted + blown * (luts - shifted))


class Taste(nn.Module):
    """From `cues` to (B, 2) mireds and tint. It is linear, and never goes beyond what the photographer did."""

    weight: Tensor
    bias: Tensor
    limits: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        # Buffers: they are solved for, and gradient descent must leave them.
        self.register_buffer("weight", torch.zeros(channels + OWN_CUES, 2))
        self.register_buffer("bias", torch.zeros(2))
        self.register_buffer("limits", torch.zeros(2, 2))

    def forward(self, cues: Tensor) -> Tensor:
        low, high = self.limits.float()
        return (cues @ self.weight.float() + self.bias.float()).maximum(low).minimum(high)
