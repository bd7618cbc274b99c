"""The losses that need only a picture and its truth, which `WBLUTModel.forward` and the trainer share."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .color import MASK_LEVEL, srgb_to_lab
from .images import peak_of

GATE_WEIGHT = 2.0
_ANGLE_WEIGHT = 0.3  # per degree, beside 1 per ΔE
_MONOTONICITY_WEIGHT = 10.0
_LOSS_SIDE = 64


def visible_in(truth: Tensor) -> Tensor:
    return (truth.amax(1) > MASK_LEVEL).to(truth.dtype)


def _direction(rgb: Tensor) -> Tensor:
    lifted = rgb + 0.01  # black has no direction
    return lifted * lifted.square().sum(-1, keepdim=True).rsqrt()


def mean_where(values: Tensor, mask: Tensor) -> Tensor:
    """Each picture's mean of (B, ...) values where the mask is 1, or 0 if it is nowhere."""
    return (values * mask).flatten(1).sum(1) / mask.flatten(1).sum(1).clamp(min=1)


def delta_e_loss(output: Tensor, truth: Tensor) -> Tensor:
    return colour_errors(output, truth).mean()


def colour_errors(output: Tensor, truth: Tensor) -> Tensor:
    """A smooth stand-in for mean ΔE2000 plus angular error, of each (3, H, W). Unsquared, it tolerates bad truths."""
    visible = visible_in(truth)
    output, truth = output.movedim(1, -1), truth.movedim(1, -1)
    (lightness, a, b), (true_lightness, true_a, true_b) = srgb_to_lab(output).unbind(-1), srgb_to_lab(truth).unbind(-1)
    stretch = 1.5 - 0.5 * (torch.hypot(true_a, true_b) / 35).clamp(max=1) ** 2  # CIEDE2000 widens a* near gray
    a, true_a = a * stretch, true_a * stretch
    chroma, true_chroma = (a * a + b * b + 1e-3).sqrt(), (true_a * true_a + true_b * true_b + 1e-3).sqrt()
    mean_chroma = (chroma.detach() + true_chroma) / 2
    d_chroma = (chroma - true_chroma) ** 2
    d_hue = ((a - true_a) ** 2 + (b - true_b) ** 2 - d_chroma).clamp(min=0)
    d_lightness = ((lightness - true_lightness) / (1 + 0.013 * (true_lightness - 50).abs())) ** 2
    delta_e = (
        d_lightness + d_chroma / (1 + 0.045 * mean_chroma) ** 2 + d_hue / (1 + 0.015 * mean_chroma) ** 2 + 1e-3
    ).sqrt()
    chord = _direction(output) - _direction(truth)
    angle = torch.rad2deg((chord.square().sum(-1) + 1e-7).sqrt())
    return mean_where(delta_e + _ANGLE_WEIGHT * angle, visible)


def gate_loss(cast_logit: Tensor, pixels: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy of "this picture has a cast", where there is a truth. One too faint to see counts as none."""
    visible = visible_in(truth)
    has_cast = (mean_where((pixels - truth).abs().mean(1), visible) * 255 / 1.5 - 1 / 2).clamp(0, 1)
    return GATE_WEIGHT * F.binary_cross_entropy_with_logits(cast_logit, has_cast, visible.flatten(1).amax(1))


def smoothness_loss(luts: Tensor) -> Tensor:
    """Mean squared step between neighbouring nodes of (B, M, M, M, 3) LUTs."""
    return torch.stack([luts.diff(dim=axis).square().mean() for axis in (1, 2, 3)]).sum()


def monotonicity_loss(luts: Tensor) -> Tensor:
    """How far each channel of (B, M, M, M, 3) LUTs falls along its own axis and along gray."""
    steps = [luts[..., channel].diff(dim=3 - channel) for channel in range(3)]
    steps.append(luts.diagonal(0, 1, 2).diagonal(0, 1, 3).diff() - 0.2 / luts.shape[1])  # and no flat in a gray ramp
    return torch.stack([F.relu(-step).mean() for step in steps]).sum()


def supervised_loss(
    pixels: Tensor, results: Tensor, truths: Tensor, fused_luts: Tensor, cast_logit: Tensor | None
) -> Tensor:
    """The pixel, smoothness, monotonicity and gate terms, for (B, 3, H, W) of any type, on a grid of their pixels."""
    rows, columns = (slice(None, None, max(1, side // _LOSS_SIDE)) for side in truths.shape[2:])
    pixels, results, truths = (each[:, :3, rows, columns].float() / peak_of(each) for each in (pixels, results, truths))
    with torch.autocast(truths.device.type, enabled=False):  # half precision is too coarse for colours
        loss = delta_e_loss(results, truths)
        loss = loss + smoothness_loss(fused_luts) + _MONOTONICITY_WEIGHT * monotonicity_loss(fused_luts)
        return loss if cast_logit is None else loss + gate_loss(cast_logit, pixels, truths)
