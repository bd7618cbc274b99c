"""Banks of simulated casts, and of picture styles that make one correct photo into many."""

import numpy as np

from modeling_wblut.color import LUMA, identity_lut, linear_to_srgb, srgb_to_linear, transform
from training.camera import LUT_SIZE, ToneCurve, draw_cast, draw_twist, keep_highlights
from training.real_life import draw_everyday_cast, draw_mild

_LOG_GAINS_PER_MIRED = np.array([0.0037, -0.0005, -0.0058])  # of daylight in linear sRGB, at equal luminance


def draw_style(rng: np.random.Generator, warmth: float = 0.0) -> np.ndarray:
    """A LUT that changes exposure, contrast, hues and saturation: one more correct photo. `warmth` is in mireds."""
    amount = min(1.0, max(0.0, rng.uniform(-0.5, 2.5)))
    curve = ToneCurve.draw(rng)
    other = ToneCurve(curve.toe * np.exp(amount * rng.normal(-0.05, 0.1)), curve.shoulder, curve.hue_keeping)
    exposure = 2 ** (amount * rng.normal(-0.55, 0.75)) * np.exp(warmth * _LOG_GAINS_PER_MIRED)
    shown = linear_to_srgb(other.apply(curve.undo(srgb_to_linear(identity_lut(LUT_SIZE))) * exposure))
    shown += transform(shown, draw_twist(rng, 0.05 * amount))
    # Cameras make foliage lush, and raw converters leave it olive.
    red, green, blue = np.split(shown, 3, axis=-1)
    greenness = (green - np.maximum(blue, (red + blue) / 2 + 2 * (red - green).clip(min=0))).clip(min=0)
    shown += amount * rng.uniform(-0.15, 0.45) * greenness * np.array([1, 0, -1])
    luma = shown @ LUMA[:, None]
    return keep_highlights(luma + (shown - luma) * np.exp(amount * rng.normal(-0.11, 0.22)), 0.9).clip(0, 1)


class Simulator:
    """The first `preset_count` of `casts` are wrong presets, and the rest what automatic white balance leaves."""

    def __init__(self, size: int, seed: int, warmth: float = 0.0, everyday_share: float = 0.0) -> None:
        rng = np.random.default_rng(seed)
        self.preset_count = size - round(size * everyday_share)
        self.casts = np.stack([(draw_cast if n < self.preset_count else draw_everyday_cast)(rng) for n in range(size)])
        self.styles = np.stack([draw_style(rng) for _ in range(size // 8 + 1)])
        self.warm_styles = np.stack([draw_style(rng, warmth) for _ in self.styles])
        self.mild_casts = np.stack([keep_highlights(draw_mild(rng), 0.9) for _ in range(size // 32 + 1)])

    def principal_changes(self, count: int) -> np.ndarray:
        """(count, 17, 17, 17, 3): the main ways in which casts differ from the identity, each at its typical size."""
        changes = (self.casts[:: -(-len(self.casts) // 512)].clip(0, 1) - identity_lut(LUT_SIZE)).reshape(
            -1, LUT_SIZE**3 * 3
        )
        mixes = np.linalg.eigh(changes @ changes.T)[1][:, ::-1][:, :count]
        return (mixes.T @ changes / len(changes) ** 0.5).reshape(-1, *self.casts.shape[1:])
