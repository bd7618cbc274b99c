"""Scene classifiers: (B, 3, S, S) sRGB thumbnails to (B, channels, side, side) features."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .histogram import BINS, bin_chroma, chroma_histogram, edge_histogram, halve, plain_votes, rough_light


class Encoder(nn.Module):
    channels: int
    side = 1


class PaperEncoder(Encoder):
    """Section 3.3: five stride-2 convolutions."""

    channels = 128

    def __init__(self, thumbnail_size: int) -> None:
        super().__init__()
        self.side = thumbnail_size // 32
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((3, 16, 32, 64, 128, 128)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.LeakyReLU(0.2), nn.InstanceNorm2d(outputs, affine=True)]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, thumbnails: Tensor) -> Tensor:
        return self.layers(thumbnails)


class ConvNorm(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.conv(features))


def conv_relu(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(ConvNorm(inputs, outputs, kernel, stride, groups), nn.ReLU(inplace=True))


class Bottleneck(nn.Module):
    """MobileNetV4's universal inverted bottleneck (Qin et al., 2024). A kernel size of 0 leaves that filter out."""

    def __init__(self, inputs: int, width: int, outputs: int, kernels: tuple[int, int], stride: int = 1) -> None:
        super().__init__()
        first, middle = kernels
        self.layers = nn.Sequential(
            *([ConvNorm(inputs, inputs, first, groups=inputs)] if first else []),
            conv_relu(inputs, width),
            *([conv_relu(width, width, middle, stride, groups=width)] if middle else []),
            ConvNorm(width, outputs),
        )
        self.skip = stride == 1

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features) if self.skip else self.layers(features)


class MobileNet(nn.Module):
    """MobileNetV4-Conv-Small up to stride 16, so that its ImageNet weights can start training."""

    channels = 96

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_relu(3, 32, 3, 2),
            conv_relu(32, 32, 3, 2),
            conv_relu(32, 32),
            conv_relu(32, 96, 3, 2),
            conv_relu(96, 64),
            Bottleneck(64, 192, 96, (5, 5), stride=2),
            *(Bottleneck(96, 192, 96, (0, 3)) for _ in range(4)),
            Bottleneck(96, 384, 96, (3, 0)),
        )

    def forward(self, thumbnails: Tensor) -> Tensor:
        standard = (thumbnails - 0.45) / 0.226  # ImageNet's mean and deviation
        features = self.layers[:5](standard.contiguous(memory_format=torch.channels_last))
        with torch.autocast("cpu", enabled=False):  # depthwise convolutions are slower in bfloat16 on a CPU
            return self.layers[5:](features.to(thumbnails.dtype))


class HistogramEncoder(Encoder):
    """Judges by the colours alone: a CNN on histograms, not pooled, as where a peak lies is the answer.

    It sees the picture after a rough balance, so that one scene looks much the same under every cast, and gets that
    balance's gains beside it.
    """

    channels = 256

    def __init__(self, thumbnail_size: int, more_votes: int = 0, more_features: int = 0) -> None:
        super().__init__()
        self.histogram_net = nn.Sequential(
            conv_relu(8 + more_votes, 32, 3, 2),
            conv_relu(32, 64, 3, 2),
            conv_relu(64, 64, 3),
            conv_relu(64, 96, 3, 2),
            conv_relu(96, 32, 3),
            nn.Flatten(),
            nn.Linear(32 * (BINS // 8) ** 2, 192),
            nn.SiLU(),
        )
        self.gain_net = nn.Sequential(nn.Linear(3, 64), nn.SiLU())
        self.mixer = nn.Sequential(nn.Linear(192 + 64 + more_features, self.channels), nn.SiLU())

    def describe(self, balanced: Tensor, votes: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The votes to count, and further features, from the roughly balanced thumbnails."""
        return votes, []

    def forward(self, thumbnails: Tensor) -> Tensor:
        rgb = thumbnails.float().contiguous()
        small = halve(rgb)
        votes = plain_votes(small)
        light = rough_light(small, votes[:, :1])
        gains = light.mean(1, keepdim=True) / light
        balanced = rgb * gains
        # Exact gray is a sign of a correct photo, and only shows before the balance.
        histograms = [chroma_histogram(small, votes[:, :2])]
        votes, features = self.describe(balanced, votes)
        histograms += [chroma_histogram(small * gains, votes), edge_histogram(balanced), bin_chroma(gains)]
        dtype = next(self.parameters()).dtype
        colours = self.histogram_net(torch.cat(histograms, 1).to(dtype, memory_format=torch.channels_last))
        with torch.autocast(rgb.device.type, enabled=False):  # half precision is too coarse for colours
            cast = torch.cat([gains[:, ::2].log() * 8, light[:, 1:2] * 2], 1).flatten(1)
            parts = [colours, self.gain_net(cast.to(dtype)), *features]
            return self.mixer(torch.cat([part.to(dtype) for part in parts], 1))[..., None, None]


class HybridEncoder(HistogramEncoder):
    """Judges by content too: a MobileNet describes the scene, and picks the pixels for histograms of its own."""

    def __init__(self, thumbnail_size: int) -> None:
        super().__init__(thumbnail_size, more_votes=4, more_features=128)
        self.backbone = MobileNet()
        self.attention = nn.Conv2d(MobileNet.channels, 4, 1)
        self.scene = conv_relu(MobileNet.channels, 128)
        self.dropout = nn.Dropout(0.1)

    def describe(self, balanced: Tensor, votes: Tensor) -> tuple[Tensor, list[Tensor]]:
        content = self.backbone(balanced.to(self.attention.weight.dtype))
        usable = votes[:, :1]
        attention = self.attention(content).float().contiguous().sigmoid()
        attention = F.interpolate(attention, size=usable.shape[2:], mode="bilinear")
        shown = F.avg_pool2d(usable, 8)
        scene = (self.scene(content) * shown).sum((2, 3)) / (shown.sum((2, 3)) + 1e-3)
        return torch.cat([votes, attention * usable], 1), [self.dropout(scene)]


ENCODERS = {"paper": PaperEncoder, "histogram": HistogramEncoder, "hybrid": HybridEncoder}
