"""A drawing surface with its own palette and random numbers."""

from collections.abc import Sequence
from functools import cache
from typing import Self, TypeVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from .palette import Color, mix, random_palette

LONG_SIDE = 448  # twice the result's, because Pillow draws without antialiasing
Box = tuple[float, float, float, float]  # left, top, width, height
Option = TypeVar("Option")
_PROSE = "Home Search Settings the of and to in a with for data Report Total New Open value Project OPEN PLAY Music"
_NUMBERS = "0 12 3.5 48 100 2019 0.75 64% $290 7:30 1,204"
_CODE = "def if return = () { } -> [i] import self. # /usr/bin $ error: 0x1f"
PROSE, NUMBERS, CODE = _PROSE.split(), _NUMBERS.split(), _CODE.split() + _PROSE.split()[:12]


@cache
def _word_mask(word: str, size: int, bold: bool) -> Image.Image:
    """Rendering glyphs costs more than all other drawing, so each word is rendered once."""
    font = ImageFont.load_default(size)
    stroke = size / 24 if bold else 0
    mask = Image.new("L", (int(font.getlength(word) + 2 * stroke) + 2, int(size * 1.3)))
    ImageDraw.Draw(mask).text((stroke, 0), word, fill=255, font=font, stroke_width=stroke)
    return mask


def cells(box: Box, columns: int, rows: int, gap: float = 0) -> list[Box]:
    x, y, width, height = box[0], box[1], box[2] / columns, box[3] / rows
    return [inset((x + i * width, y + j * height, width, height), gap) for j in range(rows) for i in range(columns)]


def inset(box: Box, share: float) -> Box:
    x, y, width, height = box
    margin = share * min(width, height)
    return x + margin, y + margin, width - 2 * margin, height - 2 * margin


class Canvas:
    def __init__(self, rng: np.random.Generator, photo: Image.Image, width: int, height: int) -> None:
        self.rng, self.photo, self.width, self.height = rng, photo, width, height
        self.box: Box = (0, 0, width, height)
        self.ground, self.ink, self.accents = random_palette(rng)
        self.image = Image.new("RGB", (width, height), self.ground)
        self.draw = ImageDraw.Draw(self.image)

    @classmethod
    def random(cls, rng: np.random.Generator, photo: Image.Image) -> Self:
        short = 2 * int(LONG_SIDE / 2 / rng.choice([1, 1.15, 1.33, 1.33, 1.5, 1.6, 1.78, 1.78, 2.15]))
        return cls(rng, photo, *((LONG_SIDE, short) if rng.random() < 0.72 else (short, LONG_SIDE)))

    def pick(self, options: Sequence[Option]) -> Option:
        return options[int(self.rng.random() * len(options))]

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def count(self, low: int, high: int) -> int:
        return int(self.between(low, high + 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def accent(self) -> Color:
        return self.pick(self.accents)

    def faint(self, share: float) -> Color:
        return mix(self.ground, self.ink, share)

    def spot(self, smallest: float, largest: float) -> Box:
        size = self.between(smallest, largest)
        return self.between(0, self.width) - size / 2, self.between(0, self.height) - size / 2, size, size

    def rectangle(self, box: Box, fill: Color | None, outline: Color | None = None, radius: int = 0) -> None:
        x, y, width, height = (round(value) for value in box)
        self.draw.rounded_rectangle((x, y, x + width, y + height), min(radius, width // 3, height // 3), fill, outline)

    def oval(self, box: Box, fill: Color | None, outline: Color | None = None) -> None:
        x, y, width, height = box
        self.draw.ellipse((x, y, x + width, y + height), fill, outline, 3)

    def shape(self, box: Box, fill: Color, outline: Color | None = None) -> None:
        """A disc, tile, polygon, star or flower."""
        x, y, width, height = box
        kind, lobes = self.count(0, 4), self.count(3, 8)
        if kind == 0:
            self.oval(box, fill, outline)
        elif kind == 1:
            self.rectangle(box, fill, outline, self.pick([0, 8, 40]))
        else:
            angles = np.linspace(0, 2 * np.pi, lobes * (1, 2, 10)[kind - 2] + 1)
            radii = (1 - self.between(0.2, 0.6) * np.sin(angles * lobes / 2) ** 2) / 2
            xs, ys = x + width * (0.5 + radii * np.sin(angles)), y + height * (0.5 - radii * np.cos(angles))
            self.draw.polygon(path(xs, ys), fill)
            if outline:
                self.draw.line(path(xs, ys), outline, 3)

    def text(self, box: Box, size: int, colors: Sequence[Color] = (), words: Sequence[str] = PROSE) -> None:
        """At least one line of words, ragged on the right."""
        left, top, width, height = box
        bold = self.chance(0.6 if size > 16 else 0.15)
        for line in range(max(1, int(height / size / 1.5))):
            x, end = left + (size * self.count(0, 3) if words is CODE else 0), left + width
            end -= width * self.rng.random() ** (1 if words is CODE else 4) * 0.7
            while x < end:
                mask = _word_mask(self.pick(words), size, bold)
                if x > left and x + mask.width > end:
                    break
                self.draw.bitmap((int(x), int(top + line * size * 1.5)), mask, self.pick(colors or [self.ink]))
                x += mask.width + size * 0.25

    def paste(self, image: Image.Image, box: Box, resample: Image.Resampling = Image.Resampling.NEAREST) -> None:
        resized = image.resize((max(1, round(box[2])), max(1, round(box[3]))), resample)
        self.image.paste(resized, (int(box[0]), int(box[1])), resized if resized.mode == "RGBA" else None)

    def gradient(self, box: Box, start: Color, end: Color, vertical: bool = False) -> None:
        y, x = np.mgrid[0:1:64j, 0:1:64j]
        ramp = y if vertical else self.pick([y, x, (x + y) / 2, np.hypot(x - 0.5, y - 0.5) * 1.4])
        self.paste(colorize(ramp, [start, end]), box)

    def field(self, coarseness: int, size: tuple[int, int]) -> np.ndarray:
        """Smooth noise from 0 to 1, with finer detail on top."""
        octaves = [Image.fromarray(self.rng.random((n, n), np.float32) / n) for n in (coarseness, coarseness * 4)]
        total = np.add(*(np.asarray(octave.resize(size, Image.Resampling.BICUBIC)) for octave in octaves))
        return (total - total.min()) / np.ptp(total)

    def avatar(self, x: float, y: float, size: float) -> None:
        self.image.paste(ImageOps.fit(self.photo, (int(size) + 1,) * 2, Image.Resampling.BOX), (int(x), int(y)))


def path(xs: np.ndarray, ys: np.ndarray) -> list[tuple[float, float]]:
    return list(zip(xs.tolist(), ys.tolist(), strict=True))


def colorize(values: np.ndarray, colors: Sequence[Color], stepped: bool = False) -> Image.Image:
    """Map values from 0 to 1 along the colours, blended or in flat bands."""
    stops = np.array(colors)
    if stepped:
        table = stops[np.arange(256) * len(stops) // 256]
    else:
        table = np.stack([np.interp(np.arange(256), np.linspace(0, 255, len(stops)), band) for band in stops.T], -1)
    return Image.fromarray(table.astype(np.uint8).take((values.clip(0, 1) * 255).astype(np.uint8), axis=0))
