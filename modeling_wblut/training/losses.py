"""The whole loss of a batch of triplets: Eq. 5, and the terms of the gate, the judge and the votes."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_wblut.borders import trim_border
from modeling_wblut.histogram import halve, log_chroma
from modeling_wblut.losses import colour_errors, gate_loss, mean_where, monotonicity_loss, smoothness_loss, visible_in

from .recipe import TrainingRecipe

_INTENT_WEIGHT, _DOUBT_WEIGHT = 5.0, 0.2
_CHROMA_STEP, _LOGIT_STEPS = 45.0, {"cast_logit": 0.15, "judgement": 0.1}  # to about ΔE
_REAL_CAST_STEADINESS = 1.2  # further weight: real rooms are lit less evenly than simulated ones
_SURFACE_WEIGHT, _LIGHT_WEIGHT = 2.0, 8.0


def l2_loss(output: Tensor, truth: Tensor) -> Tensor:
    """Eq. 3 on (B, 3, H, W), over the pixels that are not masked. It grows with the root of the pixel count."""
    return torch.linalg.vector_norm((output - truth) * visible_in(truth)[:, None], dim=(1, 2, 3)).mean()


def judge_loss(judgement: Tensor, left_alone: Tensor, errors: Tensor) -> Tensor:
    """Cross-entropy of intended colour and of graphics, and a Poisson loss, least at the mean of the errors."""
    log_error, has_truth = judgement[:, 2], 1 - left_alone.amax(1)
    doubt = F.poisson_nll_loss(log_error, errors.detach(), reduction="none") * has_truth
    kinds = F.binary_cross_entropy_with_logits(judgement[:, :2], left_alone * 0.98 + 0.002)
    return _INTENT_WEIGHT * kinds + _DOUBT_WEIGHT * doubt.mean()


def vote_loss(surfaces: Tensor, light: Tensor, thumbnails: Tensor, truths: Tensor) -> Tensor:
    """How unlikely each cell's true colour is under its Laplace guess, and how far off the voted light is."""
    planes = torch.cat([thumbnails, truths, visible_in(truths)[:, None]], 1)
    seen, true, shown = halve(halve(trim_border(thumbnails, planes))).split(3, 1)
    weights = (shown > 0.95) * (true.mean(1, keepdim=True) * 4).clamp(max=1)  # dark cells' chroma is noise
    true_chroma, log_spread = surfaces.split(2, 1)
    misses = (true_chroma - log_chroma(true)).abs().mean(1, keepdim=True) / log_spread.exp() + log_spread
    grayness = weights / (1 + (4 * log_chroma(true)).square().sum(1, keepdim=True))
    light_misses = ((log_chroma(seen) - log_chroma(true) - light[..., None, None]) * grayness).sum((2, 3))
    light_misses = light_misses.abs().sum(1) / grayness.sum((1, 2, 3)).clamp(min=1)
    return (_SURFACE_WEIGHT * mean_where(misses, weights) + _LIGHT_WEIGHT * light_misses).mean()


def triplet_loss(projection: Tensor, margin: float) -> Tensor:
    """Eq. 4 on (3B, D) anchors, positives and negatives. As printed it has no floor; unit length gives it one."""
    anchor, positive, negative = F.normalize(projection.float(), dim=1).chunk(3)
    return F.triplet_margin_loss(anchor, positive, negative, margin=margin)


def random_crops(pictures: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """Most of each (3, S, S) picture, from one of its corners, at the same size."""
    scales, places = torch.rand(2, len(pictures), 2, generator=generator, device=pictures.device)
    scales, places = 0.96 - 0.16 * scales, places.round()
    maps = torch.cat([scales.diag_embed(), ((1 - scales) * (2 * places - 1))[..., None]], 2)
    grid = F.affine_grid(maps, list(pictures.shape), align_corners=True)
    return F.grid_sample(pictures, grid, align_corners=True)


def steadiness_loss(output: dict[str, Tensor], samples: Tensor, weights: Tensor) -> Tensor:
    """How far the first results, for these `samples`, lie from the last, which are those of their crops. In about ΔE.

    It is a root mean square, as a few large jumps matter more than many small ones, and takes ratios of the channels,
    or dim pictures would hardly count.
    """
    count = len(samples)

    def distance(first: Tensor, second: Tensor) -> Tensor:
        return (first - second).abs().reshape(count, -1).mean(1)

    results = output["reconstruction"]
    seen, whole, crop = (log_chroma(pixels + 0.07) for pixels in (samples, results[:count], results[-count:]))
    size = distance(whole, seen) + distance(crop, seen) + 0.04
    # Or correcting less would be the easy way out. At a power of 1, corrections grow instead.
    steps = [_CHROMA_STEP * weights * distance(whole, crop) * (size.detach() / size) ** 0.6]
    for name in sorted(_LOGIT_STEPS.keys() & output.keys()):
        steps.append(_LOGIT_STEPS[name] * distance(output[name][:count], output[name][-count:]))
    return torch.stack([step.norm() for step in steps]).sum() / count**0.5


def compute_losses(
    model: Callable[[Tensor, Tensor], dict[str, Tensor]],
    batch: dict[str, Tensor],
    recipe: TrainingRecipe,
    progress: float,
) -> dict[str, Tensor]:
    """Each term of Eq. 5 with its weight, for a batch from `unpack`. `progress` runs from 0 to 1 over training."""
    thumbnails, truths = batch["thumbnails"], batch["truths"]
    triplet_weight = recipe.triplet_weight if progress < 0.5 else recipe.late_triplet_weight
    supervised = len(thumbnails) if recipe.supervise_triplet else len(thumbnails) // 3
    if not triplet_weight:
        thumbnails = thumbnails[:supervised]
    samples = thumbnails
    if recipe.loss_pixels:
        chosen = torch.randint(thumbnails[0, 0].numel(), (recipe.loss_pixels,), device=thumbnails.device)
        samples, truths = (pixels.flatten(2)[:, :, None, chosen] for pixels in (thumbnails, truths))

    count, anchors = len(thumbnails), len(batch["thumbnails"]) // 3
    if recipe.steadiness_weight:
        crops = random_crops(thumbnails[:anchors])
        output = model(torch.cat([thumbnails, crops]), torch.cat([samples, samples[:anchors]]))
    else:
        output = model(thumbnails, samples)
    results, wanted = output["reconstruction"][:supervised], truths[:supervised]
    errors = colour_errors(results, wanted)
    luts = output["fused_lut"][:supervised]
    losses = {
        "pixel": errors.mean() if recipe.pixel_loss == "delta_e" else l2_loss(results, wanted),
        # Without the triplet loss the projector still needs a gradient, or distributed training waits for one.
        "triplet": triplet_weight * triplet_loss(output["projection"][:count], recipe.triplet_margin)
        if triplet_weight
        else 0 * output["projection"].sum(),
        "smoothness": recipe.smoothness_weight * smoothness_loss(luts),
        "monotonicity": recipe.monotonicity_weight * monotonicity_loss(luts),
    }
    if "cast_logit" in output:
        losses["gate"] = gate_loss(output["cast_logit"][:supervised], samples[:supervised], wanted)
    if "judgement" in output:
        losses["judge"] = judge_loss(output["judgement"][:supervised], batch["left_alone"][:supervised], errors)
        guesses = output["surfaces"][:count], output["light"][:count]
        losses["vote"] = vote_loss(*guesses, thumbnails, batch["truths"][:count])
    if recipe.steadiness_weight:
        weights = (1 - batch["left_alone"][:anchors].amax(1)) * (1 + _REAL_CAST_STEADINESS * batch["had_cast"])
        losses["steadiness"] = recipe.steadiness_weight * steadiness_loss(output, samples[:anchors], weights)
    return losses
