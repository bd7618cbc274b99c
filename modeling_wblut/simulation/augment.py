"""Random views of a picture, and the flaws of real thumbnails."""

import colorsys
from dataclasses import dataclass

import numpy as np
import simplejpeg
from PIL import Image

from modeling_wblut.thumbnail import make_thumbnail


@dataclass(frozen=True)
class View:
    """A crop with flips. One view of an input and of its truth stays aligned."""

    rows: slice
    columns: slice
    mirror: bool
    upside_down: bool
    transpose: bool

    @classmethod
    def draw(cls, rng: np.random.Generator, shape: tuple[int, ...], patch_size: int, least_side: int = 0) -> "View":
        scale, aspect, down, right, mirror, flip, transpose = rng.random(7).tolist()
        height, width = shape[:2]
        if patch_size:
            rows, columns = min(patch_size, height), min(patch_size, width)
        else:
            # Close-ups of one surface, such as a wall or skin, teach that not every dominant colour is a cast.
            close_up = scale > 0.92 and min(height, width) > 128
            scale, aspect = 0.25 if close_up else 1 - 0.62 * scale**1.5, 1.4 ** (aspect - 0.5)
            scale = max(scale, least_side / min(height, width))
            rows, columns = (max(1, min(n, round(n * scale * a))) for n, a in ((height, aspect), (width, 1 / aspect)))
        top, left = int(down * (height - rows + 1)), int(right * (width - columns + 1))
        # The paper flips both ways. Otherwise most pictures stay upright, as the sky's place is a clue.
        turns = (flip < 0.5, False) if patch_size else (flip < 0.08, transpose < 0.12)
        return cls(slice(top, top + rows), slice(left, left + columns), mirror < 0.5, *turns)

    def thumbnail(self, picture: np.ndarray, size: int) -> np.ndarray:
        crop = picture[self.rows, self.columns][:: -1 if self.upside_down else 1, :: -1 if self.mirror else 1]
        return make_thumbnail(crop.swapaxes(0, 1) if self.transpose else crop, size)


def draw_colour(rng: np.random.Generator, *ranges: tuple[float, float]) -> np.ndarray:
    """An RGB colour from ranges of hue, saturation and value."""
    return np.array(colorsys.hsv_to_rgb(*rng.uniform(*np.transpose(ranges))), np.float32)


def paint(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """A plain surface, such as a painted wall, a board or a backdrop, with a picture's shading."""
    is_earthy = rng.random() < 0.5  # wood, skin, sand and brick, which look most like lamplight
    hues, saturations = ((0.02, 0.11), (0.25, 0.65)) if is_earthy else ((0, 1), (0.15, 0.85))
    colour = draw_colour(rng, hues, saturations, (0.35, 0.85))
    shading = picture[..., 1:2] - picture[..., 1].mean()
    mottle = (picture[::-1] - picture[::-1, :, 1:2]) * np.float32(rng.uniform(0, 0.15))
    return (colour * (1 + np.float32(rng.uniform(0.05, 0.7)) * shading + mottle)).clip(0, 1)


def repaint(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """A street or room whose commonest dull colour is cream, ochre or brick instead, as many walls are."""
    colours = picture[:: len(picture) // 8, :: len(picture) // 8].reshape(-1, 3)
    walls = colours[(np.ptp(colours, axis=1) < 0.15) & (np.abs(colours[:, 1] - 0.55) < 0.3)]
    if not len(walls):
        return picture
    nearness = np.exp(-np.square((picture - rng.choice(walls)) / rng.uniform(0.15, 0.35)).sum(2, keepdims=True))
    share = (2.5 * nearness - 0.5).clip(0, 1)
    share *= (1 - 12 * (picture[..., 2:] - picture[..., :1] - 0.04)).clip(0, 1)  # the sky stays
    tint = np.array(colorsys.hsv_to_rgb(rng.triangular(0.04, 0.115, 0.15), rng.triangular(0.06, 0.15, 0.5), 1), "f")
    return (picture * (1 + share * (tint / tint[1] ** 0.7 - 1))).clip(0, 1)


def dim(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """A room at night, with a pool of light and some bare bulbs. Without such rooms, all that is dark seems meant."""
    steps = np.linspace(0, 1, len(picture), dtype=np.float32)

    def glow(row: float, column: float, width: float) -> np.ndarray:
        down, across = (np.exp(-np.square((steps - middle) / width)) for middle in (row, column))
        return np.outer(down, across)[..., None]

    floor = rng.uniform(0.25, 0.8)
    light = floor + (1.1 - floor) * glow(rng.uniform(0, 0.8), rng.random(), rng.uniform(0.25, 0.6))
    brightness = picture.mean(2, keepdims=True).clip(min=1e-3)
    picture = picture * (light * brightness ** rng.uniform(0.2, 1.1))
    for _ in range(rng.choice([0, 1, 3, 6])):
        picture += 1.6 * glow(rng.uniform(0, 0.5), rng.random(), rng.uniform(0.008, 0.03))
    return picture.clip(0, 1)


def recolour(rng: np.random.Generator, graphic: np.ndarray) -> np.ndarray:
    """A graphic as it is, in other hues, or as a night scene. Merely dimmed, it would be a photo of a wall."""
    if rng.random() < 0.5:
        graphic = np.ascontiguousarray(graphic[..., rng.permutation(3)])
    if rng.random() < 0.12:
        night = draw_colour(rng, (0.48, 0.8), (0.6, 1), (0.25, 0.55))
        graphic = night * (graphic + graphic.mean(2, keepdims=True)) / 2
    return graphic


def soften(thumbnails: np.ndarray, share: float) -> None:
    """Blur (N, S, S, 3) in place: each pixel trades `share` of itself with each neighbour. Below 0, it sharpens."""
    for lines in (thumbnails.swapaxes(0, 1), thumbnails.swapaxes(0, 2)):
        flow = (lines[1:] - lines[:-1]) * np.float32(share)
        lines[:-1] += flow
        lines[1:] -= flow


def compress(rng: np.random.Generator, thumbnail: np.ndarray) -> None:
    """Give a thumbnail, in place, the blocks and the bleeding colour of a small JPEG."""
    levels = (thumbnail.clip(0, 1) * 255 + 0.5).astype(np.uint8)
    data = simplejpeg.encode_jpeg(levels, int(rng.integers(70, 98)), colorsubsampling=("444", "420")[rng.integers(2)])
    np.multiply(simplejpeg.decode_jpeg(data), np.float32(1 / 255), out=thumbnail)


def add_border(rng: np.random.Generator, thumbnail: np.ndarray, truth: np.ndarray) -> None:
    """Paint a print's or a page's margin, which has no cast and no truth, over some of the edges."""
    colour = rng.choice([rng.uniform(0.88, 1), rng.uniform(0, 0.2), rng.random()]) + rng.normal(0, 0.012, 3)
    widths = rng.integers(1, len(truth) // 7, 4) if rng.random() < 0.5 else [rng.integers(1, len(truth) // 9)] * 4
    edges = np.s_[: widths[0]], np.s_[-widths[1] :], np.s_[:, : widths[2]], np.s_[:, -widths[3] :]
    for edge in edges:
        if rng.random() < 0.7:
            thumbnail[edge], truth[edge] = colour, 0


class Flaws:
    """Banks of noise and of uneven light, as drawing them for each sample would be slow."""

    def __init__(self, size: int) -> None:
        rng = np.random.default_rng(0)
        count = 64
        self.noise = (rng.normal(size=(count, size, size, 3)) * rng.uniform(0, 0.8 / 255, (count, 1, 1, 1))).astype("f")
        coarse = (rng.normal(size=(count, 3, 5, 5)) * rng.uniform(-0.003, 0.007, (count, 1, 1, 1)).clip(0)).astype("f")
        coarse -= coarse.mean((2, 3), keepdims=True)
        smooth = [[Image.fromarray(plane).resize((size, size)) for plane in planes] for planes in coarse]
        self.unevenness = np.ascontiguousarray(np.array(smooth).transpose(0, 2, 3, 1)) * 4

    def light_unevenly(self, rng: np.random.Generator, pictures: np.ndarray) -> np.ndarray:
        """JPEG rounds weak colours to exact gray; a network must not learn to look for that peak."""
        return pictures + self.unevenness[rng.integers(len(self.unevenness))] * (pictures - pictures * pictures)

    def spoil(self, rng: np.random.Generator, thumbnail: np.ndarray, truth: np.ndarray) -> None:
        """Add noise to a thumbnail and, at times, JPEG's flaws, a border, black bars or a black box."""
        noise = self.noise[rng.integers(len(self.noise))]
        thumbnail += noise * np.float32(rng.uniform(2, 7)) if rng.random() < 0.08 else noise
        if rng.random() < 0.15:
            compress(rng, thumbnail)
        size = len(thumbnail)
        kind = rng.random()
        if kind < 0.25:
            height, width, top, left = rng.integers(size // 12, size // 2, 4)
            for picture in (thumbnail, truth):
                if kind < 0.17:
                    picture[2 * top - size // 6 :, 2 * left - size // 6 :][:height, :width] = 0
                else:
                    bars = picture if kind < 0.21 else picture.swapaxes(0, 1)
                    bars[: height // 2] = bars[size - height // 2 :] = 0
        elif kind < 0.31:
            add_border(rng, thumbnail, truth)
