"""The four losses of Eq. 5, and one for the gate."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from modeling_wblut.color import srgb_to_lab
from modeling_wblut.evaluation.metrics import MASK_LEVEL
from training.recipe import Recipe

GATE_WEIGHT = 2.0
_ANGLE_WEIGHT = 0.3  # per degree, beside 1 per ΔE


def _visible(truth: Tensor) -> Tensor:
    return (truth.amax(1) > MASK_LEVEL).to(truth.dtype)


def _direction(rgb: Tensor) -> Tensor:
    lifted = rgb + 0.01  # black has no direction
    return lifted * lifted.square().sum(-1, keepdim=True).rsqrt()


def l2_loss(output: Tensor, truth: Tensor) -> Tensor:
    """Eq. 3 on (B, 3, H, W), over the pixels that are not masked. It grows with the root of the pixel count."""
    return torch.linalg.vector_norm((output - truth) * _visible(truth)[:, None], dim=(1, 2, 3)).mean()


def delta_e_loss(output: Tensor, truth: Tensor) -> Tensor:
    """A smooth stand-in for mean ΔE2000 plus angular error on (B, 3, H, W). Unsquared, it tolerates bad truths."""
    visible = _visible(truth)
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
    return (((delta_e + _ANGLE_WEIGHT * angle) * visible).sum((1, 2)) / visible.sum((1, 2)).clamp(min=1)).mean()


def gate_loss(cast_logit: Tensor, pixels: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy of "this picture has a cast". One too faint to see counts as none."""
    has_cast = ((pixels - truth).abs().mean((1, 2, 3)) * 255 / 1.5 - 1 / 2).clamp(0, 1)
    return GATE_WEIGHT * F.binary_cross_entropy_with_logits(cast_logit, has_cast)


def triplet_loss(projection: Tensor, margin: float) -> Tensor:
    """Eq. 4 on (3B, D) anchors, positives and negatives. As printed it has no floor; unit length gives it one."""
    anchor, positive, negative = F.normalize(projection.float(), dim=1).chunk(3)
    return F.triplet_margin_loss(anchor, positive, negative, margin=margin)


def smoothness_loss(luts: Tensor) -> Tensor:
    """Mean squared step between neighbouring nodes of (B, M, M, M, 3) LUTs."""
    return torch.stack([luts.diff(dim=axis).square().mean() for axis in (1, 2, 3)]).sum()


def monotonicity_loss(luts: Tensor) -> Tensor:
    """How far each channel of (B, M, M, M, 3) LUTs falls along its own axis and along gray."""
    steps = [luts[..., channel].diff(dim=3 - channel) for channel in range(3)]
    steps.append(luts.diagonal(0, 1, 2).diagonal(0, 1, 3).diff() - 0.2 / luts.shape[1])  # and no flat in a gray ramp
    return torch.stack([F.relu(-step).mean() for step in steps]).sum()


def compute_losses(model: nn.Module, batch: dict[str, Tensor], recipe: Recipe, progress: float) -> dict[str, Tensor]:
    """Each term of Eq. 5 with its weight, for a batch from `collate`. `progress` runs from 0 to 1 over training."""
    thumbnails, truths = batch["thumbnails"], batch["truths"]
    triplet_weight = recipe.triplet_weight if progress < 0.5 else recipe.late_triplet_weight
    supervised = len(thumbnails) if recipe.supervise_triplet else len(thumbnails) // 3
    if not triplet_weight:
        thumbnails = thumbnails[:supervised]
    samples = thumbnails
    if recipe.loss_pixels:
        chosen = torch.randint(thumbnails[0, 0].numel(), (recipe.loss_pixels,), device=thumbnails.device)
        samples, truths = (pixels.flatten(2)[:, :, None, chosen] for pixels in (thumbnails, truths))

    output = model(thumbnails, samples)
    pixel_loss = delta_e_loss if recipe.pixel_loss == "delta_e" else l2_loss
    luts = output["fused_lut"][:supervised]
    losses = {
        "pixel": pixel_loss(output["reconstruction"][:supervised], truths[:supervised]),
        # Without the triplet loss the projector still needs a gradient, or distributed training waits for one.
        "triplet": triplet_weight * triplet_loss(output["projection"], recipe.triplet_margin)
        if triplet_weight
        else 0 * output["projection"].sum(),
        "smoothness": recipe.smoothness_weight * smoothness_loss(luts),
        "monotonicity": recipe.monotonicity_weight * monotonicity_loss(luts),
    }
    if "cast_logit" in output:
        losses["gate"] = gate_loss(output["cast_logit"][:supervised], samples[:supervised], truths[:supervised])
    return losses
