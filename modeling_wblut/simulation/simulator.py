"""Banks of simulated casts, and of picture styles that make one correct photo into many."""

from dataclasses import dataclass

import numpy as np

from modeling_wblut.color import LUMA, identity_lut, linear_to_srgb, srgb_to_linear, transform

from .camera import COMMON_SHARE, LUT_SIZE, ToneCurve, draw_cast, draw_twist, keep_highlights
from .real_life import draw_everyday_cast

_LOG_GAINS_PER_MIRED = np.array([0.0037, -0.0005, -0.0058])  # of daylight in linear sRGB, at equal luminance
_LOG_GAINS_PER_TINT = np.array([0.0022, -0.001, 0.0034])
_MILD_SHARE = 0.36  # of everyday casts
_OUTDOOR_ODDS = {"common": 0.47, "preset": 0.31, "mild": 0.22, "lamp": 0.0}
# How common a camera's daylight casts are, by the log of red over blue that they give a gray.
_WARMTH_DENSITY = {-1.6: 0.2, -0.85: 1.0, -0.3: 1.0, 0.1: 2.0, 0.35: 1.6, 0.6: 0.35, 1.2: 0.1}
_DEEP, _DEEP_ODDS = 0.5, 2  # a gray's distance between its channels, and the further odds of such a cast indoors


@dataclass(frozen=True)
class Look:
    """How a correct photo is rendered. Exposure, contrast and saturation are a log factor's mean and deviation."""

    warmth: float = 0.0  # mireds
    tint: float = 0.0
    exposure: tuple[float, float] = (-0.55, 0.75)  # stops
    contrast: tuple[float, float] = (-0.05, 0.1)
    saturation: tuple[float, float] = (-0.11, 0.22)
    olive: tuple[float, float] = (-0.15, 0.45)  # the range by which greens are yellowed
    least_amount: float = 0.0


# A camera's own JPEG is vivid, with lush foliage. A raw converter's is flat, dull and olive, and its users follow a
# gray card, which outdoors is warmer and greener than automatic white balance. So the look tells which white is right.
_CAMERA = Look(exposure=(-0.1, 0.55), contrast=(0.02, 0.1), saturation=(0, 0.16), olive=(-0.15, 0.2))
_CONVERTER = Look(30, -10, contrast=(-0.16, 0.08), saturation=(-0.27, 0.12), olive=(0.05, 0.45), least_amount=1)


def draw_style(rng: np.random.Generator, look: Look) -> np.ndarray:
    """A LUT that changes exposure, contrast, hues and saturation: one more correct photo."""
    amount = min(1.0, max(look.least_amount, rng.uniform(-0.5, 2.5)))
    curve = ToneCurve.draw(rng)
    other = ToneCurve(curve.toe * np.exp(amount * rng.normal(*look.contrast)), curve.shoulder, curve.hue_keeping)
    exposure = 2 ** (amount * rng.normal(*look.exposure)) * np.exp(
        look.warmth * _LOG_GAINS_PER_MIRED + look.tint * _LOG_GAINS_PER_TINT
    )
    shown = linear_to_srgb(other.apply(curve.undo(srgb_to_linear(identity_lut(LUT_SIZE))) * exposure))
    shown += transform(shown, draw_twist(rng, 0.05 * amount))
    red, green, blue = np.split(shown, 3, axis=-1)
    greenness = (green - np.maximum(blue, (red + blue) / 2 + 2 * (red - green).clip(min=0))).clip(min=0)
    olive, log_saturation = amount * rng.uniform(*look.olive), amount * rng.normal(*look.saturation)
    shown += olive * greenness * np.array([1, 0, -1])
    luma = shown @ LUMA[:, None]
    return keep_highlights(luma + (shown - luma) * np.exp(log_saturation), 0.9).clip(0, 1)


def _draw_of_kind(rng: np.random.Generator, kind: str) -> np.ndarray:
    return draw_everyday_cast(rng, kind == "mild") if kind in ("mild", "lamp") else draw_cast(rng, kind == "common")


def _spread_evenly(odds: np.ndarray, warmths: np.ndarray) -> np.ndarray:
    """Odds that give `_WARMTH_DENSITY`. Presets alone leave gaps, and a network would snap to the nearest one."""
    knots, densities = np.transpose(list(_WARMTH_DENSITY.items()))
    bins = np.digitize(warmths, np.arange(knots[0], knots[-1], 0.1))
    return odds * np.interp(warmths, knots, densities) / (np.bincount(bins, odds)[bins] + 1e-3 * odds.sum())


class Simulator:
    """`kinds` names each of `casts`: "common" (a factory preset in daylight), "preset", "mild" or "lamp"."""

    def __init__(self, size: int, seed: int, warmth: float = 0.0, everyday_share: float = 0.0) -> None:
        rng = np.random.default_rng(seed)
        presets, everyday = np.array([COMMON_SHARE, 1 - COMMON_SHARE]), np.array([_MILD_SHARE, 1 - _MILD_SHARE])
        shares = np.concatenate([presets * (1 - everyday_share), everyday * everyday_share])
        self.kinds = rng.choice(list(_OUTDOOR_ODDS), size, p=shares)
        self.casts = np.stack([_draw_of_kind(rng, kind) for kind in self.kinds])

        def places(odds: np.ndarray) -> np.ndarray:
            return rng.choice(size, 8 * size, p=odds / odds.sum(dtype=float))

        grays = self.casts[:, 7, 7, 7].clip(min=0.01)
        outdoors = np.array([_OUTDOOR_ODDS[kind] / (self.kinds == kind).sum() for kind in self.kinds]) + 1e-9
        self.scenery_casts = places(outdoors)
        self.daylight_casts = places(_spread_evenly(outdoors, np.log(grays[:, 0] / grays[:, 2])))
        depths = (np.ptp(grays, axis=1) / _DEEP).clip(max=1.3)  # deep casts are rare, and would stay half corrected
        self.indoor_casts = places(1 + _DEEP_ODDS * (self.kinds == "preset") * depths**3)
        self.mild_casts = np.stack([draw_everyday_cast(rng, mild=True) for _ in range(size // 32 + 1)])

        def styles(look: Look) -> np.ndarray:
            return np.stack([draw_style(rng, look) for _ in range(size // 12 + 1)])

        self.styles = styles(Look())
        self.warm_styles = styles(Look(warmth)) if warmth else self.styles
        self.camera_styles, self.converter_styles = styles(_CAMERA), styles(_CONVERTER)

    def principal_changes(self, count: int) -> np.ndarray:
        """(count, 17, 17, 17, 3): the main ways in which casts differ from the identity, each at its typical size."""
        changes = (self.casts[:: -(-len(self.casts) // 512)].clip(0, 1) - identity_lut(LUT_SIZE)).reshape(
            -1, LUT_SIZE**3 * 3
        )
        mixes = np.linalg.eigh(changes @ changes.T)[1][:, ::-1][:, :count]
        return (mixes.T @ changes / len(changes) ** 0.5).reshape(-1, *self.casts.shape[1:])
