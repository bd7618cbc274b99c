"""Simulated scenes under two lights. They mix in linear light, and one camera and preset then render both."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_wblut.color import linear_to_srgb, srgb_to_linear
from modeling_wblut.histogram import extremes
from modeling_wblut.lookup import apply_lut
from modeling_wblut.luts import shift_light, shift_of
from modeling_wblut.simulation.camera import LUT_SIZE, PRESET_KELVINS

from .rooms import draw_rooms, uniform
from .triplets import Triplets

_ONE_LIGHT_SHARE = 0.3
_ROOM_SHARE = 0.4
_DRAINED_SHARE = 0.7
_DAYLIGHT = 175  # mireds


def _uniform(count: int, low: float, high: float) -> Tensor:
    return uniform(low, high, count, 1, 1, 1)


def _sometimes(count: int, share: float, high: float) -> Tensor:
    """An amount up to `high` for a share of the pictures, and 0 for the rest."""
    return _uniform(count, 0, high) * (_uniform(count, 0, 1) < share)


def _standard(planes: Tensor) -> Tensor:
    centred = planes - planes.mean((2, 3), keepdim=True)
    return centred / (centred.square().mean((2, 3), keepdim=True) + 1e-3).sqrt()


def _clouds(count: int, cells: int, size: int) -> Tensor:
    return _standard(F.interpolate(torch.randn(count, 1, cells, cells), size=size, mode="bicubic", align_corners=True))


def draw_shares(truths: Tensor) -> Tensor:
    """(B, 1, S, S) in 0..1: how much of each pixel's light is the warm one."""
    count, size = len(truths), truths.shape[-1]
    brightness = (truths.mean(1, keepdim=True) + 0.05).log()
    smooth = _uniform(count, 0, 1) * _clouds(count, 2, size) + _uniform(count, 0, 1) * _clouds(count, 4, size)
    smooth += _sometimes(count, 0.5, 0.6) * _clouds(count, 8, size)
    # Where one light casts a shadow the other rules, and surfaces that face apart meet at an edge in the picture.
    shading = _standard(brightness) * (torch.randn(count, 1, 1, 1) + _clouds(count, 3, size)) * 0.7
    tones = _standard(F.avg_pool2d((truths + 0.05).log() * (1 + torch.randn(count, 3, 1, 1)), 3, 1, 1).sum(1, True))
    surfaces = (3 * (tones + _clouds(count, 3, size))).tanh()
    field = _standard(smooth + _sometimes(count, 0.7, 0.9) * shading + _sometimes(count, 0.5, 0.9) * surfaces)
    return (field * _uniform(count, 0.6, 2.6) + 0.3 + 0.8 * torch.randn(count, 1, 1, 1)).sigmoid()


def drain_faint_colours(truths: Tensor) -> Tensor:
    """In a real photo most faint colour is itself uneven light, which a truth must not keep."""
    gray = truths.mean(1, keepdim=True)
    low, high = extremes(truths)
    faintness = (_sometimes(len(truths), _DRAINED_SHARE, 0.5) * (gray + 0.03) / (high - low + 1e-3)).square().square()
    return gray + (truths - gray) / (1 + faintness)


def light_twice(truths: Tensor, shares: Tensor, gaps: Tensor) -> tuple[Tensor, Tensor]:
    """(B, 3, S, S) pictures under two lights, balanced for their mean, and that mean's mireds above the cool light.

    `gaps` (B, 1, 1, 2) is the temperature and tint from the cool light to the warm one.
    """
    shares = shares.movedim(1, -1)
    mean = shares.mean((1, 2), keepdim=True)
    light = srgb_to_linear(truths.movedim(1, -1))
    mixed = shift_light(light, -mean * gaps).lerp(shift_light(light, (1 - mean) * gaps), shares)
    shown = linear_to_srgb(mixed).clamp(0, 1).movedim(-1, 1)
    knee = _uniform(len(truths), 0.7, 0.97)  # a camera's shoulder fades colour towards white
    blown = ((extremes(truths)[0] - knee) / (1 - knee)).clamp(0, 1).square()
    return shown.lerp(truths, blown), (mean * gaps)[:, 0, 0, 0]


class TwoLights:
    """Makes scenes from rooms, and from the correct pictures and the casts of `Triplets`."""

    def __init__(self, triplets: Triplets) -> None:
        self.triplets = triplets
        casts = triplets.simulator.casts
        self.cast_mireds = shift_of(casts[:, *(LUT_SIZE // 2,) * 3])[:, 0]

    def draw(self, rng: np.random.Generator, rows: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """(B, 3, S, S) thumbnails, their truths, and which of them have two lights."""
        triplets, count = self.triplets, len(rows)
        correct = np.stack([triplets.truth(rng, row) for row in rows]).clip(0, 1)
        photos = torch.from_numpy(correct).movedim(-1, 1).contiguous()
        clean = drain_faint_colours(photos)
        shares = draw_shares(clean)
        if rooms := int(_ROOM_SHARE * count):
            clean[:rooms], shares[:rooms] = draw_rooms(photos[:rooms])
        is_mixed = _uniform(count, 0, 1) > _ONE_LIGHT_SHARE
        # A few pairs differ much in tint, as tubes and daylight do.
        tints = torch.randn(count, 1, 1, 1) * (10 + _sometimes(count, 0.15, 50))
        lit, warmths = light_twice(clean, shares, torch.cat([_uniform(count, 70, 280), tints], -1) * is_mixed)
        thumbnails, truths = (pictures.movedim(1, -1).contiguous().numpy() for pictures in (lit, clean))
        for row, thumbnail, truth, warmth in zip(rows, thumbnails, truths, warmths.tolist(), strict=True):
            if (cast := self._cast_for(rng, warmth) if warmth else triplets.draw_cast(rng, row)) >= 0:
                apply_lut(thumbnail, triplets.simulator.casts[cast], out=thumbnail)
            triplets.flaws.spoil(rng, thumbnail, truth)
        pictures = torch.from_numpy(thumbnails.clip(0, 1)).movedim(-1, 1).contiguous()
        return pictures, torch.from_numpy(truths).movedim(-1, 1), is_mixed.flatten()

    def _cast_for(self, rng: np.random.Generator, warmth: float) -> int:
        """What a camera makes of a mean light this much warmer than daylight: with a preset, or nearly right."""
        error = _DAYLIGHT + warmth - 1e6 / rng.choice(PRESET_KELVINS) if rng.random() < 0.7 else 0.2 * warmth
        return int(np.abs(self.cast_mireds - rng.normal(error, 25)).argmin())
