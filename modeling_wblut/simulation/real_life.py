"""The casts that automatic white balance leaves in everyday JPEGs, and the second lights that real rooms have."""

from dataclasses import replace

import numpy as np

from modeling_wblut.color import LUMA, identity_lut

from .camera import LUT_SIZE, Mistake, ToneCurve, draw_camera, keep_highlights

_OTHER_LIGHT_SHARE = 0.4


def _saturate(lut: np.ndarray, factor: float) -> np.ndarray:
    luma = lut @ LUMA[:, None]
    return luma + (lut - luma) * factor


def _render(rng: np.random.Generator, light: float, left_over: float, green: float) -> np.ndarray:
    """What a camera's own JPEG engine makes of a light that it misjudges by `left_over` mireds."""
    mistake = replace(
        Mistake.draw_any(rng),
        light=light,
        preset=max(light - left_over, 90),
        green=green,
        strength=1.0,
        reddening=rng.uniform(-0.1, 0.15),
        dullness=rng.triangular(-0.25, 0.1, 0.9),
        drift=rng.uniform(0, 1),
        curve=replace(ToneCurve.draw(rng), hue_keeping=rng.uniform(0, 1) ** 2),
        gamut=0.0,
    )
    return mistake.render(draw_camera(rng))


def _draw_mild(rng: np.random.Generator) -> np.ndarray:
    left_over = rng.uniform(8, 55) * (1 if rng.random() < 0.58 else -1)
    return _render(rng, rng.uniform(150, 330), left_over, rng.normal(0, 0.035))


def _draw_lamp(rng: np.random.Generator) -> np.ndarray:
    """Bulbs, which cameras correct only part of the way, and tubes."""
    is_tube = rng.random() < 0.2
    left_over = rng.normal(35, 40) if is_tube else rng.triangular(25, 70, 260)
    green = rng.uniform(0.04, 0.22) if is_tube else rng.normal(0.005, 0.05)
    return _saturate(_render(rng, rng.triangular(260, 350, 480), left_over, green), np.exp(rng.uniform(-0.08, 0.2)))


def _draw_yellow(rng: np.random.Generator) -> np.ndarray:
    """Compact cameras lose the blue, down to nothing in the shadows, and then add saturation."""
    depth = rng.triangular(0.06, 0.2, 0.85)
    gains = np.exp(depth * np.array([rng.uniform(-0.05, 0.55), 0, -1]))
    nodes = identity_lut(LUT_SIZE)
    lut = nodes * (gains / (gains @ LUMA)) ** (1 - rng.uniform(0, 0.6) * nodes**2)
    return _saturate(lut, 1 + rng.uniform(0, 0.6) * min(1, 2 * depth) * rng.random())


def draw_everyday_cast(rng: np.random.Generator, mild: bool) -> np.ndarray:
    """A LUT like `camera.draw_cast`'s: a good camera's mistake, or a lamp's cast."""
    lut = (_draw_mild if mild else _draw_lamp if rng.random() < 0.55 else _draw_yellow)(rng)
    lut = lut * rng.uniform(0.94, 1.01)  # cameras hold the strongest channel back, so a cast also dims
    if rng.random() < 0.75:
        lut = keep_highlights(lut, rng.uniform(0.82, 0.95))
    return lut.clip(-0.1, 1.05).astype(np.float32)


def add_other_light(rng: np.random.Generator, thumbnail: np.ndarray, truth: np.ndarray) -> None:
    """At times, make the brightest parts a lamp, screen or window, which the cast spares. They leave the truth."""
    if rng.random() > _OTHER_LIGHT_SHARE:
        return
    size, window = len(truth), np.s_[:, :]
    share = rng.uniform(0.01, 0.15)
    if rng.random() < 0.6:
        height, width = rng.integers(size // 6, 2 * size // 3, 2)
        top, left = rng.integers((size - height) * 0.8), rng.integers(size - width)
        window, share = np.s_[top : top + height, left : left + width], min(0.8, share * size**2 / (height * width))
    part, seen = truth[window], thumbnail[window]
    brightness = part[..., 1]
    levels = np.sort(brightness[::4, ::4], axis=None)
    lit = brightness > levels[int((1 - share) * len(levels))]
    blueness = rng.uniform(-0.03, 0.25) * np.array([-1, rng.normal(0, 0.15), 0.8], np.float32)
    seen[lit] = part[lit] * (rng.uniform(1, 1.35) * np.exp(blueness))
    part[lit] = 0
