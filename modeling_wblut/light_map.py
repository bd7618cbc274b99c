"""The network that maps mixed light: where a globally corrected thumbnail is still too warm or too cool."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .encoders import conv_relu
from .gate import ramp
from .histogram import halve, visibility
from .luts import guide_values
from .thumbnail import thumbnail_batch

_SIDE = 32
_MIREDS = 40.0  # the size of a typical output
_GATE_LOGITS = (-2.0, 1.2)  # the log odds of mixed light at which the map starts, and is at full strength


class LightMap(NamedTuple):
    """
    Args:
        grid: (B, 8, 8, 4). A pixel's change of temperature, in mireds, is its three `guide_values` and 1 times these.
        tint: (B, 2), the change of tint at no change of temperature, and for each mired.
        mixed_logit: (B,), the log odds that a picture has more than one light.
    """

    grid: Tensor
    tint: Tensor
    mixed_logit: Tensor


class LightMapper(nn.Module):
    """A small U-Net. It sees colours only after the global correction, so it suits any global weights."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            conv_relu(8, 24), conv_relu(24, 32, 3, 2), conv_relu(32, 32, 3), conv_relu(32, 64, 3, 2)
        )
        self.coarse = nn.Sequential(conv_relu(64, 64, 3, 2), conv_relu(64, 64, 3))
        self.scene = nn.Sequential(nn.Linear(3 * 64, 128), nn.SiLU(), nn.Linear(128, 64))
        self.spread = conv_relu(64, 64, 3)
        self.merge = nn.Sequential(conv_relu(2 * 64, 64), conv_relu(64, 64, 3), conv_relu(64, 48, 3))
        self.grid_head = nn.Conv2d(48, 4, 1)
        self.scene_head = nn.Linear(64 + 48, 3)

    def forward(self, thumbnails: Tensor) -> LightMap:
        """For (B, 3, S, S) globally corrected thumbnails. The map fades to zeros as one light becomes likely."""
        planes = describe(thumbnails)
        plain, mirrored = self.from_planes(planes), self.from_planes(planes.flip(3))  # their mean is steadier
        mirrored = mirrored._replace(grid=mirrored.grid.flip(2))
        grid, tint, mixed_logit = ((first + second) / 2 for first, second in zip(plain, mirrored, strict=True))
        gate = ramp(mixed_logit, _GATE_LOGITS)
        return LightMap(grid * gate[:, None, None, None], torch.stack([tint[:, 0] * gate, tint[:, 1]], 1), mixed_logit)

    def from_planes(self, planes: Tensor) -> LightMap:
        """The best guess for every picture, however unlikely its mixed light, from what `describe` gives."""
        fine = self.fine(planes.to(self.grid_head.weight.dtype, memory_format=torch.channels_last))
        coarse = self.coarse(fine)
        scene = self.scene(torch.cat([fine.mean((2, 3)), coarse.mean((2, 3)), coarse.amax((2, 3))], 1))
        coarse = self.spread(coarse + scene[..., None, None])
        merged = self.merge(torch.cat([fine, F.interpolate(coarse, scale_factor=2.0, mode="bilinear")], 1))
        whole = self.scene_head(torch.cat([F.silu(scene), merged.mean((2, 3))], 1)).float()
        grid = self.grid_head(merged).float().permute(0, 2, 3, 1) * _MIREDS
        return LightMap(grid, torch.stack([whole[:, 0] * (_MIREDS / 4), whole[:, 1] / 4], 1), whole[:, 2])


def describe(thumbnails: Tensor) -> Tensor:
    """(B, 8, 32, 32): the colours, and the colour and strength of the edges, on which shading shows the light."""
    rgb = thumbnail_batch(thumbnails, 2 * _SIDE).contiguous()
    shown = (halve(visibility(rgb)) * 4 - 3).clamp(min=0)
    linear = rgb * rgb
    diagonals = linear[..., ::2, ::2] - linear[..., 1::2, 1::2], linear[..., ::2, 1::2] - linear[..., 1::2, ::2]
    edges = (diagonals[0].abs() + diagonals[1].abs() + 1e-3).sqrt()
    colours, edges = (guide_values(planes.movedim(1, -1)).movedim(-1, 1) for planes in (halve(rgb), edges))
    return torch.cat([colours, edges, (halve(rgb).mean(1, keepdim=True) + 0.03).log() + 1, shown], 1) * shown
