"""The shipped encoder: each part of the picture is recognised, and votes for the light that explains its colour."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .backbone import PATCH, WIDTH, Backbone
from .encoders import Encoder, Reading, conv_relu, histogram_net
from .histogram import halve, histograms, log_brightness, log_chroma, plain_votes, rough_light

LAYERS = 6
_BALLOTS, _MARKS = 4, 4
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
    """(B, 3, S, S) `pictures` without the plain frame or bars that `thumbnails` have, stretched back to their size."""
    with torch.autocast(thumbnails.device.type, enabled=False):
        return _inside(thumbnails)[:, None] @ pictures @ _inside(thumbnails.mT).mT[:, None]


def _gains(light: Tensor) -> Tensor:
    """(B, 3, 1, 1) gains that keep brightness, for a (B, 2, 1, 1) log chroma of the light."""
    colour = torch.cat([light[:, :1], torch.zeros_like(light[:, :1]), light[:, 1:]], 1).exp()
    return colour.mean(1, keepdim=True) / colour


class VotingEncoder(Encoder):
    """The backbone sees the picture after a rough balance, so it cannot learn that orange rooms are right.

    Its votes give a better balance. Histograms around that one refine it, and show how the camera bent the colours.
    """

    channels = 256
    subject_channels = 2 * WIDTH

    def __init__(self, thumbnail_size: int) -> None:
        super().__init__()
        self.backbone = Backbone(thumbnail_size, LAYERS)
        self.meaning = nn.Sequential(nn.Dropout(0.1), nn.Linear(WIDTH, 4 * 48))
        self.detail = conv_relu(7, 32, 3, 2)
        self.cells = nn.Sequential(conv_relu(48 + 32, 48), conv_relu(48, 48, 3))
        self.cell_head = nn.Conv2d(48, 3 + _BALLOTS + _MARKS, 1)
        self.histogram_net = histogram_net()
        self.light_net = nn.Sequential(nn.Linear(3 + 5 * _BALLOTS, 128), nn.SiLU())
        self.mixer = nn.Sequential(nn.Linear(192 + 128, self.channels), nn.SiLU())

    def read(self, thumbnails: Tensor) -> Reading:
        dtype, whole = self.cell_head.weight.dtype, thumbnails.float().contiguous()
        rgb = trim_border(whole, whole)
        half = halve(rgb)
        cells = halve(half)
        votes = plain_votes(cells)
        usable = votes[:, :1]
        rough = rough_light(cells, usable)

        gains = rough.mean(1, keepdim=True).pow(0.3) * 0.7 / rough  # dim pictures are lifted too
        tokens, predictions = self._recognise(rgb * gains, half * gains, usable)
        true_chroma, log_spread, ballots, marks = predictions.split([2, 1, _BALLOTS, _MARKS], 1)

        with torch.autocast(rgb.device.type, enabled=False):  # half precision is too coarse for colours
            log_spread = log_spread.clamp(-2.5, 3) - 2.5
            lights = (log_chroma(cells) - true_chroma / 4).flatten(2).mT
            logits = (ballots - 2 * log_spread.detach() + (usable + 1e-4).log()).flatten(2)
            shares = logits.softmax(2)
            light = shares @ lights
            discord = (shares @ lights.square() - light.square()).clamp(min=1e-5).sqrt()
            support = logits.logsumexp(2) / 4 - 3
            summary = [4 * light.flatten(1), 8 * discord.flatten(1), support]
            summary += [4 * log_chroma(rough).flatten(1), 2 * rough[:, 1].flatten(1)]
            summary = self.light_net(torch.cat(summary, 1).to(dtype))
            voted = light.mean(1)
            counts = histograms(half, cells, votes, _gains(voted.detach()[..., None, None]), usable * marks.sigmoid())
        colours = self.histogram_net(counts.to(dtype, memory_format=torch.channels_last))
        with torch.autocast(rgb.device.type, enabled=False):
            features = self.mixer(torch.cat([colours.to(dtype), summary], 1))
        subject = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        return Reading(features[..., None, None], subject, torch.cat([true_chroma / 4, log_spread], 1), voted)

    def _recognise(self, balanced: Tensor, half: Tensor, usable: Tensor) -> tuple[Tensor, Tensor]:
        """The backbone's tokens, and what follows from them for each cell of 4×4 pixels."""
        import os  # EXPERIMENT

        if os.environ.get("GREY"):  # EXPERIMENT
            balanced = balanced.mean(1, keepdim=True).expand_as(balanced)  # EXPERIMENT
        tokens = self.backbone(balanced.clamp(max=1.1))
        side = balanced.shape[2] // PATCH
        meaning = F.pixel_shuffle(self.meaning(tokens[:, 1:]).mT.unflatten(2, (side, side)), 2)
        meaning = F.interpolate(meaning, size=usable.shape[2:], mode="bilinear")
        planes = torch.cat([3 * log_chroma(half), log_brightness(half) + 1, half.clamp(max=1.1) * 2 - 1], 1)
        planes = torch.cat([planes, F.interpolate(usable, scale_factor=2.0)], 1)
        detail = self.detail(planes.to(self.cell_head.weight.dtype, memory_format=torch.channels_last))
        joined = torch.cat([meaning.to(detail.dtype), detail], 1).contiguous(memory_format=torch.channels_last)
        return tokens, self.cell_head(self.cells(joined)).float().contiguous()
