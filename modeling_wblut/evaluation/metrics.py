"""Colour differences between a corrected picture and its truth."""

import numpy as np

from modeling_wblut.color import MASK_LEVEL, SRGB_TO_XYZ, linear_to_srgb, srgb_to_lab, srgb_to_linear
from modeling_wblut.errors import WBLUTError

_CHUNK_PIXELS = 1 << 14  # CIEDE2000's many temporaries then stay in the cache

Scores = dict[str, float]  # one picture's figures, by name


def ciede2000(lab: np.ndarray, other: np.ndarray) -> np.ndarray:
    """CIEDE2000 between (..., 3) CIELAB colours, after Sharma, Wu and Dalal (2005), with kL = kC = kH = 1."""
    lightness, a, b = np.moveaxis(np.stack([lab, other]), -1, 0)

    def vividness(chroma: np.ndarray) -> np.ndarray:
        seventh = (chroma.mean(0) / 25) ** 7
        return np.sqrt(seventh / (seventh + 1))

    a = a * (1.5 - vividness(np.hypot(a, b)) / 2)
    chroma, hue = np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360
    turn = hue[1] - hue[0]
    wraps = np.abs(turn) > 180
    turn = turn - 360 * np.sign(turn) * wraps
    half_turn = wraps * np.float32(180)  # an integer would make all that follows float64, and its cosines slow
    mean_hue = (hue.mean(0) + half_turn) % 360  # without chroma the hue term is zero, whatever this is

    terms = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63))
    hue_weight = 1 + sum(size * np.cos(np.radians(order * mean_hue + phase)) for size, order, phase in terms)
    from_middle = (lightness.mean(0) - 50) ** 2
    d_lightness = (lightness[1] - lightness[0]) / (1 + 0.015 * from_middle / np.sqrt(20 + from_middle))
    d_chroma = (chroma[1] - chroma[0]) / (1 + 0.045 * chroma.mean(0))
    d_hue = 2 * np.sqrt(chroma.prod(0)) * np.sin(np.radians(turn / 2)) / (1 + 0.015 * chroma.mean(0) * hue_weight)
    rotation = -2 * vividness(chroma) * np.sin(np.radians(60 * np.exp(-(((mean_hue - 275) / 25) ** 2))))
    return np.sqrt(d_lightness**2 + d_chroma**2 + d_hue**2 + rotation * d_chroma * d_hue)


def angular_error(rgb: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The angle in degrees between (..., 3) RGB vectors; 0 where one of them is black."""
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(rgb, other), axis=-1), (rgb * other).sum(-1)))


def pixel_errors(output: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """ΔE2000, angular error and squared error in 8-bit levels for each of (..., 3) sRGB colours in 0..1."""
    return {
        "delta_e": ciede2000(srgb_to_lab(output), srgb_to_lab(truth)),
        "angle": angular_error(output, truth),
        "mse": (((output - truth) * 255) ** 2).mean(-1),
    }


def mean_errors(output: np.ndarray, truth: np.ndarray, subject: str) -> Scores:
    """The mean of each of `pixel_errors` between uint8 pictures, where the truth, called `subject`, is not black."""
    output, truth = output.reshape(-1, 3), truth.reshape(-1, 3)
    totals: Scores = {}
    count = 0
    for start in range(0, len(truth), _CHUNK_PIXELS):
        got, wanted = (pixels[start : start + _CHUNK_PIXELS] / np.float32(255) for pixels in (output, truth))
        visible = (wanted > MASK_LEVEL).any(1)
        count += int(visible.sum())
        for name, errors in pixel_errors(got[visible], wanted[visible]).items():
            totals[name] = totals.get(name, 0.0) + float(errors.sum())
    if not count:
        raise WBLUTError(f"{subject} is all black, which counts as masked")
    return {name: total / count for name, total in totals.items()}


def cast_left(after: np.ndarray, before: np.ndarray) -> float:
    """The CIELAB chroma of a uint8 patch's mean colour, at the luminance it had before: dimming gains nothing."""
    new, old = (srgb_to_linear(patch.mean((0, 1)) / 255) for patch in (after, before))
    relit = new * (SRGB_TO_XYZ[1] @ old) / max(SRGB_TO_XYZ[1] @ new, 1e-6)
    return float(np.hypot(*srgb_to_lab(linear_to_srgb(relit))[1:]))
