"""Whether a picture should be corrected at all, and whether the result can be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from .encoders import Encoder
from .histogram import extremes

if TYPE_CHECKING:  # loading it registers the model, which needs this module whole
    from .configuration_wblut import WBLUTConfig

_GREYSCALE_CHROMA = 0.5 / 255
_ERROR_PER_CHROMA = 90  # about the colour error of a middle gray, for each unit between its channels


class Judge(nn.Module):
    """From what a picture shows and what its colours are, to `WBLUTOutput.judgement`."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.subject = nn.Sequential(nn.Dropout(0.3), nn.Linear(encoder.subject_channels, 64), nn.SiLU())
        self.head = nn.Sequential(nn.Linear(64 + encoder.channels, 128), nn.SiLU(), nn.Linear(128, 3))

    def forward(self, subject: Tensor, features: Tensor) -> Tensor:
        return self.head(torch.cat([self.subject(subject), features.flatten(1)], 1))


def ramp(logits: Tensor, ends: Sequence[float]) -> Tensor:
    """0 up to the first end and 1 from the second, with no cliff between."""
    return ((logits - ends[0]) / (ends[1] - ends[0])).clamp(0, 1)


def _spared(config: WBLUTConfig, judgement: Tensor) -> tuple[Tensor, Tensor]:
    """The shares of a correction that are held back for intended colour, and for a graphic."""
    return ramp(judgement[:, 0], config.intent_logits), ramp(judgement[:, 1], config.graphic_logits)


def find_gate(config: WBLUTConfig, thumbnails: Tensor, cast_logit: Tensor, judgement: Tensor | None) -> Tensor:
    """(B,): from 0 for a picture that is greyscale, right or meant as it is, to 1 for one that surely has a cast."""
    low, high = extremes(thumbnails)
    coloured = ((high - low).amax((1, 2, 3)) / _GREYSCALE_CHROMA - 1).clamp(0, 1)
    gate = ramp(cast_logit, config.gate_logits) * coloured
    return gate if judgement is None else gate * (1 - torch.maximum(*_spared(config, judgement)))


def find_remarks(config: WBLUTConfig, gate: Tensor, judgement: Tensor, forced_luts: Tensor) -> Tensor:
    """`Assessment.remarks`. A result is doubtful when the error to expect of it, gate and all, passes a limit."""
    meant, log_error = judgement[:, :2].amax(1), judgement[:, 2]
    middle = forced_luts.shape[1] // 2
    gray = forced_luts[:, middle, middle, middle]
    size = _ERROR_PER_CHROMA * (gray.amax(1) - gray.amin(1))
    done_wrong = gate * (log_error.exp() + size * meant.sigmoid())
    left_in = (1 - gate) * size * (-meant).sigmoid()
    is_intended, is_graphic = (share == 1 for share in _spared(config, judgement))
    is_doubtful, is_wrong = (done_wrong + left_in > config.doubt_limit) & ~is_graphic, done_wrong > left_in
    return torch.stack([is_intended & ~is_graphic, is_graphic, is_doubtful & is_wrong, is_doubtful & ~is_wrong], 1)
