"""Colour schemes, many of which look like a colour cast."""

import colorsys
from typing import NamedTuple

import numpy as np

Color = tuple[int, ...]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


class Palette(NamedTuple):
    ground: Color
    ink: Color
    accents: list[Color]


def hsv(hue: float, saturation: float, value: float) -> Color:
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb(hue % 1, saturation, value))


def mix(start: Color, end: Color, share: float) -> Color:
    return tuple(round(a + (b - a) * share) for a, b in zip(start, end, strict=True))


def random_palette(rng: np.random.Generator) -> Palette:
    uniform, hue = rng.uniform, rng.random()
    # Hue, saturation and value of the ground; then the accents' hue spread, saturation range and lowest value.
    schemes = [
        ((hue, 0, 1), 0.5, (0.5, 1), 0.6),  # white
        ((hue, uniform(0, 0.04), uniform(0.7, 1)), 0.4, (0.2, 0.9), 0.5),  # gray
        ((uniform(0.06, 0.15), uniform(0.05, 0.35), uniform(0.85, 1)), rng.choice([0.04, 0.4]), (0.3, 0.8), 0.4),
        ((hue, uniform(0.05, 0.3), uniform(0.9, 1)), 0.3, (0.2, 0.5), 0.8),  # pastel
        ((hue, uniform(0.1, 0.8), uniform(0.3, 1)), 0.04, (0.2, 0.9), 0.25),  # one hue
        ((hue, uniform(0, 0.9), uniform(0, 0.28)), rng.choice([0.06, 0.5]), (0.3, 0.9), 0.55),  # dark
        ((hue, uniform(0.6, 1), uniform(0.6, 1)), 0.5, (0.8, 1), 0.85),  # garish
    ]
    base, spread, saturations, lowest = schemes[rng.choice(7, p=[0.16, 0.08, 0.17, 0.12, 0.19, 0.2, 0.08])]
    ground = hsv(*base)
    ink = mix(ground, BLACK if np.dot(ground, (0.3, 0.6, 0.1)) > 125 else WHITE, uniform(0.7, 1))
    accents = [hsv(base[0] + uniform(-spread, spread), uniform(*saturations), uniform(lowest, 1)) for _ in range(6)]
    return Palette(ground, ink, accents)
