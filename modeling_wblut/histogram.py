"""Log-chroma histograms, on which a change of white balance is close to a shift (Barron, ICCV 2015)."""

import torch
from torch import Tensor
from torch.nn import functional as F

BINS = 40
_DARK_OFFSET = 0.03  # keeps the chroma of near-black pixels from being noise
_CENTRE_WIDTH = 0.6  # half of the bins cover log ratios up to this; the rest reach to infinity


def extremes(rgb: Tensor) -> tuple[Tensor, Tensor]:
    """The lowest and highest channel of (B, 3, H, W); several times faster than `amin` and `amax` on a CPU."""
    red, green, blue = rgb.split(1, dim=1)
    return red.minimum(green).minimum(blue), red.maximum(green).maximum(blue)


def halve(planes: Tensor) -> Tensor:
    """Means of 2×2 pixels; several times faster than `avg_pool2d` on a CPU."""
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def visibility(rgb: Tensor) -> Tensor:
    """(B, 1, H, W): 0 for black pixels, which stand for masks, borders and transparency, and 1 from level 8 up."""
    return (extremes(rgb)[1] * (255 / 6) - 2 / 6).clamp(0, 1)


def log_chroma(rgb: Tensor) -> Tensor:
    """(B, 2, ...): the logs of red and of blue over green, for (B, 3, ...) colours."""
    logs = (rgb + _DARK_OFFSET).log()
    return logs[:, ::2] - logs[:, 1:2]


def _squeeze(ratios: Tensor) -> Tensor:
    return ratios / (ratios.abs() + _CENTRE_WIDTH)


def chroma_histogram(rgb: Tensor, votes: Tensor) -> Tensor:
    """Sum (B, C, H, W) votes into (B, C, BINS, BINS) by the chroma of (B, 3, H, W) colours.

    Votes are shared between the four nearest bins, so that the result is continuous in the colours.
    """
    position = (_squeeze(log_chroma(rgb.flatten(2))) + 1) * ((BINS - 1) / 2)
    cell = position.floor()
    down, right = (position - cell).split(1, dim=1)
    votes = votes.flatten(2)
    index = (cell[:, :1] * BINS + cell[:, 1:]).long()
    counts = votes.new_zeros(votes.shape[0], votes.shape[1], BINS * BINS)
    lower = votes * down
    for row, row_votes in ((0, votes - lower), (BINS, lower)):
        right_votes = row_votes * right
        counts.scatter_add_(2, (index + row).expand_as(votes), row_votes - right_votes)
        counts.scatter_add_(2, (index + (row + 1)).expand_as(votes), right_votes)
    return (counts * (BINS**2 / (votes.sum(2, keepdim=True) + 1e-3)) + 0.05).sqrt().unflatten(2, (BINS, BINS))


def plain_votes(rgb: Tensor) -> Tensor:
    """(B, 3, H, W) votes of all pixels, the bright ones and the brightest. Black and blown pixels say nothing."""
    usable = visibility(rgb) * ((1 - extremes(rgb)[0]) * 25).clamp(0.02, 1.0)
    brightness = rgb.mean(1, keepdim=True)
    bright = (brightness / ((brightness * usable).amax((2, 3), keepdim=True) + 0.02)).clamp(max=1) ** 3
    return usable * torch.cat([torch.ones_like(bright), bright, bright.square().square()], 1)


def log_brightness(rgb: Tensor) -> Tensor:
    return (rgb.mean(1, keepdim=True) + 0.05).log()


def texture_votes(brightness: Tensor) -> Tensor:
    """(B, 4, H/2, W/2) votes from `log_brightness`: of rough surfaces, smooth ones, glints, and the upper part."""
    means = halve(brightness)
    roughness = halve((brightness - F.interpolate(means, scale_factor=2.0)).square()).sqrt()
    glints = (means - F.interpolate(halve(halve(means)), scale_factor=4.0)).clamp(0, 1)
    upper = torch.linspace(1, 0, means.shape[2], device=means.device)[:, None].square().expand_as(means)
    return torch.cat([(3 * roughness).clamp(max=1), 0.02 / (roughness + 0.02), glints, upper], 1)


def edge_histogram(rgb: Tensor) -> Tensor:
    """(B, 1, BINS, BINS), of the colour differences across each 2×2 pixels (van de Weijer et al., 2007)."""
    linear, visible = rgb * rgb, visibility(rgb)
    corners = [(..., slice(row, None, 2), slice(column, None, 2)) for row in (0, 1) for column in (0, 1)]
    first, second, third, fourth = (linear[corner] for corner in corners)
    edges = ((first - fourth).abs() + (second - third).abs()).sqrt()
    return chroma_histogram(edges, edges.mean(1, keepdim=True) * (halve(visible) * 4 - 3).clamp(min=0))


def rough_light(rgb: Tensor, usable: Tensor) -> Tensor:
    """(B, 3, 1, 1), the colour of the light by shades of gray (Finlayson and Trezzi, 2004)."""
    powers = (rgb.square().square() * usable).sum((2, 3), keepdim=True) / (usable.sum((2, 3), keepdim=True) + 1e-3)
    return powers.sqrt().sqrt() + _DARK_OFFSET


def bin_chroma(gains: Tensor) -> Tensor:
    """(B, 2, BINS, BINS): the chroma that each bin had before (B, 3, 1, 1) gains, squeezed as the bins are."""
    axis = torch.linspace(-0.98, 0.98, BINS, device=gains.device)
    axis = _CENTRE_WIDTH * axis / (1 - axis.abs())
    ratios = torch.stack(torch.meshgrid(axis, axis, indexing="ij")) - (gains[:, ::2] / gains[:, 1:2]).log()
    return 2 * _squeeze(ratios)


def histograms(rgb: Tensor, small: Tensor, votes: Tensor, gains: Tensor, marked: Tensor) -> Tensor:
    """(B, 16, BINS, BINS), most of them after (B, 3, 1, 1) `gains`.

    `small` is `halve(rgb)`, `votes` its `plain_votes`, and `marked` four more kinds of votes of its size.
    """
    balanced = rgb * gains
    textures = votes[:, :1] * texture_votes(log_brightness(balanced))
    counts = [
        chroma_histogram(small, votes[:, :2]),  # exact gray is a sign of a correct photo, which a balance hides
        chroma_histogram(balanced, plain_votes(rgb)),
        chroma_histogram(small * gains, torch.cat([textures, marked], 1)),
        edge_histogram(balanced),
        bin_chroma(gains),
    ]
    return torch.cat(counts, 1)
