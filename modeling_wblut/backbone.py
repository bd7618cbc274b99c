"""The first layers of DINOv2-small (Oquab et al., 2023), which tell what each part of a picture shows.

transformers has this network too, but renames its weights between versions, and a checkpoint must outlive that.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PATCH = 14
WIDTH = 384
_HEADS = 6
_SKIP_SHARE = 0.1  # in training, of pictures that pass a branch by
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


class _Linear(nn.Linear):
    """On a CPU, inference goes through oneDNN: torch's usual BLAS takes twice as long on AMD's processors."""

    def forward(self, tokens: Tensor) -> Tensor:
        is_recorded = torch.compiler.is_compiling() or torch.jit.is_tracing()
        if is_recorded or not (_HAS_ONEDNN and torch.is_inference_mode_enabled() and tokens.is_cpu):
            return super().forward(tokens)
        if tokens.dtype != torch.float32 or torch.is_autocast_enabled("cpu"):  # half precision uses oneDNN anyway
            return super().forward(tokens)
        return super().forward(tokens.to_mkldnn()).to_dense()


class Branch(nn.Module):
    """A residual branch: a norm, a wider layer, attention or GELU, and a scaled way back."""

    def __init__(self, attends: bool) -> None:
        super().__init__()
        self.attends = attends
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.widen = _Linear(WIDTH, WIDTH * (3 if attends else 4))
        self.narrow = _Linear(WIDTH * (1 if attends else 4), WIDTH)
        self.scale = nn.Parameter(torch.empty(WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        learns = self.training and self.scale.requires_grad
        wide = self.widen(self.norm(tokens))
        if self.attends:
            queries, keys, values = wide.unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()
            if learns and tokens.is_cpu:  # the fused kernel's backward pass is six times as slow there
                wide = (queries * queries.shape[3] ** -0.5 @ keys.mT).softmax(3) @ values
            else:
                wide = F.scaled_dot_product_attention(queries, keys, values)
            wide = wide.transpose(1, 2).flatten(2)
        else:
            wide = F.gelu(wide)
        scale = F.dropout(tokens.new_ones(len(tokens), 1, 1), _SKIP_SHARE) * self.scale if learns else self.scale
        return torch.addcmul(tokens, self.narrow(wide), scale)


class Backbone(nn.Module):
    """(B, 3, S, S) sRGB in 0..1 to (B, 1 + (S / PATCH)², WIDTH): a token for the whole, then one for each patch."""

    def __init__(self, size: int, layers: int) -> None:
        super().__init__()
        self.embed = nn.Linear(3 * PATCH**2, WIDTH)
        self.positions = nn.Parameter(torch.empty(1 + (size // PATCH) ** 2, WIDTH))
        self.branches = nn.Sequential(*(Branch(attends) for _ in range(layers) for attends in (True, False)))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)

    def forward(self, rgb: Tensor) -> Tensor:
        standard = (rgb - 0.45) / 0.226  # ImageNet's mean and deviation
        patches = F.pixel_unshuffle(standard, PATCH).flatten(2).transpose(1, 2)
        tokens = F.pad(self.embed(patches.to(self.positions.dtype)), (0, 0, 1, 0)) + self.positions
        return self.norm(self.branches(tokens))
