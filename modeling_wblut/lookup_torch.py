"""The lookup on tensors."""

import torch
from torch import Tensor

from .images import peak_of


def lookup_tensor(image: Tensor, lut: Tensor) -> Tensor:
    if image.ndim == 3:
        return lookup_tensor(image[None], lut)[0]
    lut = torch.as_tensor(lut, device=image.device).float().expand(len(image), -1, -1, -1, -1)
    grid = (image[:, :3].float() / peak_of(image)).permute(0, 2, 3, 1)[:, None] * 2 - 1
    out = torch.nn.functional.grid_sample(lut.permute(0, 4, 1, 2, 3), grid, padding_mode="border", align_corners=True)[
        :, :, 0
    ]
    if not image.is_floating_point():
        out = (out.clamp(0, 1) * peak_of(image)).round()
    return torch.cat([out.to(image.dtype), image[:, 3:]], 1)
