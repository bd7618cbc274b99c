"""Taking a print's frame or a film's bars off a thumbnail, so that they do not sway its estimate."""

import torch
from torch import Tensor

_BORDER_NOISE = 0.02  # a row's mean distance from the border's colour, up to which it is all border
_WIDEST_BORDER = 0.22


def _inside(lines: Tensor) -> Tensor:
    """(B, S, S) weights that stretch what lies between a border's two sides over all S lines of (B, 3, S, S)."""
    size = lines.shape[2]
    reach = int(size * _WIDEST_BORDER)
    ends = torch.stack([lines[:, :, :reach], lines[:, :, -reach:].flip(2)], 2)
    colour = ends[:, :, :, :1].mean((2, 3, 4), keepdim=True)
    distance = (ends - colour).abs().mean((1, 4))
    widths = (1 - (distance / _BORDER_NOISE - 1).relu().cumsum(2)).relu().sum(2)
    widths = (widths + 1) * widths.amin(1, keepdim=True).clamp(max=1)  # and the line that is part border
    steps = torch.arange(size, device=lines.device)
    places = widths[:, :1] + steps * (1 - widths.sum(1, keepdim=True) / (size - 1))
    return (1 - (places[:, :, None] - steps).abs()).relu()


def trim_border(thumbnails: Tensor, pictures: Tensor) -> Tensor:
    """(B, C, S, S) `pictures` without the plain frame or bars that `thumbnails` have, stretched back to their size."""
    with torch.autocast(thumbnails.device.type, enabled=False):
        return _inside(thumbnails)[:, None] @ pictures @ _inside(thumbnails.mT).mT[:, None]
