"""Scene classifiers: (B, 3, S, S) sRGB thumbnails to (B, channels, side, side) features."""

import os
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .histogram import BINS, chroma_histogram, edge_histogram, halve, plain_votes, visibility

X = os.environ.get("X", "").split(",")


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


class HistogramNet(nn.Module):
    """A CNN on (B, histograms, BINS, BINS). It is not pooled, as where a peak lies is the answer."""

    channels = 256

    def __init__(self, histograms: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_relu(histograms + 2, 32, 3, 2),
            conv_relu(32, 64, 3, 2),
            conv_relu(64, 64, 3),
            conv_relu(64, 96, 3, 2),
            conv_relu(96, 48, 3),
            nn.Flatten(),
            nn.Linear(48 * (BINS // 8) ** 2, self.channels),
            nn.SiLU(),
        )

    def forward(self, histograms: Tensor) -> Tensor:
        axis = torch.linspace(-2, 2, BINS, device=histograms.device)
        places = torch.stack(torch.meshgrid(axis, axis, indexing="ij")).expand(histograms.shape[0], -1, -1, -1)
        planes = torch.cat([histograms, places], 1)
        return self.layers(planes.to(next(self.parameters()).dtype, memory_format=torch.channels_last))


class HistogramEncoder(Encoder):
    """Judges by the colours alone."""

    channels = HistogramNet.channels

    def __init__(self, thumbnail_size: int) -> None:
        super().__init__()
        self.histogram_net = HistogramNet(4)

    def forward(self, thumbnails: Tensor) -> Tensor:
        rgb = thumbnails.float().contiguous()
        small = rgb if "full" in X else halve(rgb)
        histograms = [chroma_histogram(small, plain_votes(small)), edge_histogram(rgb)]
        return self.histogram_net(torch.cat(histograms, 1))[..., None, None]


class HybridEncoder(Encoder):
    """Judges by colours and content: a MobileNet describes the scene, and picks pixels for histograms of its own."""

    channels = HistogramNet.channels + 192
    attention_maps = 4

    def __init__(self, thumbnail_size: int) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.attention = nn.Conv2d(MobileNet.channels, self.attention_maps, 1)
        self.scene = conv_relu(MobileNet.channels, 192)
        self.histogram_net = HistogramNet(4 + self.attention_maps * ("noatt" not in X))
        self.dropout = nn.Dropout(0.2)

    def forward(self, thumbnails: Tensor) -> Tensor:
        content = self.backbone(thumbnails)
        rgb = thumbnails.float().contiguous()
        small = halve(rgb)
        votes = plain_votes(small)
        if "noatt" not in X:
            attention = self.attention(content).float().contiguous().sigmoid()
            attention = F.interpolate(attention, size=small.shape[-1], mode="bilinear")
            votes = torch.cat([votes, attention * votes[:, :1]], 1)
        colours = self.histogram_net(torch.cat([chroma_histogram(small, votes), edge_histogram(rgb)], 1))
        shown = F.avg_pool2d(visibility(small), 8)
        scene = (self.scene(content) * shown).sum((2, 3)) / (shown.sum((2, 3)) + 1e-3)
        return torch.cat([colours, self.dropout(scene).to(colours.dtype)], 1)[..., None, None]


ENCODERS = {"paper": PaperEncoder, "histogram": HistogramEncoder, "hybrid": HybridEncoder}
