"""Pictures that the judge's photos lack: plain ones that could pass for graphics, and vivid ones, for a cast."""

from collections.abc import Callable

import numpy as np

from modeling_wblut.lookup import apply_lut
from modeling_wblut.simulation.augment import draw_colour, paint
from modeling_wblut.thumbnail import make_thumbnail

from .triplets import Sample, Triplets

_COLOURED_SHARE = 0.15
_FOLIAGE_SHARE = 0.32  # of the subjects


def _parts(rng: np.random.Generator, triplets: Triplets, row: int, count: int) -> list[np.ndarray]:
    """Small squares of a row's photo."""
    photo = triplets.pictures.read(row, "truth")
    short_side = min(photo.shape[:2])
    side = min(short_side, max(triplets.size * 3 // 5, int(short_side * rng.uniform(0.3, 0.7))))
    corners = rng.integers(np.array(photo.shape[:2]) - side + 1, size=(count, 2))
    return [photo[top:, left:][:side, :side] for top, left in corners]


def _close_up(rng: np.random.Generator, triplets: Triplets, row: int) -> np.ndarray:
    """The plainest of a few parts, rendered flat."""
    part = min(_parts(rng, triplets, row, 4), key=lambda part: part[::4, ::4, 1].std())
    return apply_lut(make_thumbnail(part, triplets.size), rng.choice(triplets.simulator.converter_styles))


def _on_a_wall(rng: np.random.Generator, triplets: Triplets, row: int) -> np.ndarray:
    """A sign or a poster, on evenly lit paint."""
    photo, size = triplets.truth(rng, row), triplets.size
    wall = paint(rng, photo[::-1])
    wall += (wall.mean((0, 1)) - wall) * np.float32(rng.uniform(0.4, 0.9))
    wall += (wall.mean(2, keepdims=True) - wall) * np.float32(rng.random())
    height, width = rng.integers(size // 4, size * 2 // 3, 2)
    top, left = rng.integers(size - height), rng.integers(size - width)
    wall[top : top + height, left : left + width] = make_thumbnail(photo, max(height, width))[:height, :width]
    return wall


def _in_haze(rng: np.random.Generator, triplets: Triplets, row: int) -> np.ndarray:
    photo = triplets.truth(rng, row)
    return photo + (np.float32(rng.uniform(0.35, 0.75)) - photo) * np.float32(rng.uniform(0.15, 0.6))


def draw_lookalike(rng: np.random.Generator, triplets: Triplets, row: int) -> Sample:
    """A plain photo made from a row's, with a cast or without, or one that is all in one strong colour."""
    if rng.random() < _COLOURED_SHARE:  # under water, or tinted as `recolour` tints a night scene
        is_outdoors = triplets.pictures.outdoors[row]
        truth = _in_haze(rng, triplets, row) if is_outdoors else triplets.truth(rng, row)
        hues = (0.3, 0.55) if is_outdoors else (0.48, 0.95)
        return truth * draw_colour(rng, hues, (0.5, 0.95), (0.6, 1.3)), truth
    truth = (_close_up, _on_a_wall, _in_haze)[rng.integers(3)](rng, triplets, row)
    cast = triplets.draw_cast(rng, row)
    return apply_lut(truth, triplets.simulator.casts[cast]) if cast >= 0 else truth.copy(), truth


def _fullest_part(rng: np.random.Generator, triplets: Triplets, rows: np.ndarray, counts: Callable) -> np.ndarray:
    """A thumbnail of the part of the rows' photos with the most (N, 3) colours that `counts` is true of."""
    parts = (part for row in rows for part in _parts(rng, triplets, row, 2))
    return make_thumbnail(max(parts, key=lambda part: counts(part[::8, ::8].reshape(-1, 3)).mean()), triplets.size)


def _foliage(rng: np.random.Generator, triplets: Triplets, rows: np.ndarray) -> np.ndarray:
    """Leaves as vivid as cameras make them: in the sun they have no blue."""

    def is_leaf(colours: np.ndarray) -> np.ndarray:
        red, green, blue = colours.T
        return (green > red) & (green > 1.3 * blue)

    thumbnail = _fullest_part(rng, triplets, rng.choice(rows, 40), is_leaf)
    thumbnail[..., 0] += (thumbnail[..., 1] - thumbnail[..., 0]) * np.float32(rng.uniform(0, 0.7))
    thumbnail[..., 2] = (thumbnail[..., 2] - thumbnail[..., 1] * np.float32(rng.uniform(0.15, 0.6))).clip(min=0)
    return thumbnail


def _one_hue(rng: np.random.Generator, triplets: Triplets, rows: np.ndarray) -> np.ndarray:
    """Such as sea, sand, petals or a painted car."""
    hue = draw_colour(rng, (0, 0.65), (1, 1), (1, 1))
    hue -= hue.mean()

    def has_hue(colours: np.ndarray) -> np.ndarray:
        chroma = (colours + 10.0) / (colours.mean(1, keepdims=True) + 10) - 1
        return chroma @ hue / np.linalg.norm(hue) > np.maximum(0.25, 0.9 * np.linalg.norm(chroma, axis=1))

    return _fullest_part(rng, triplets, rng.choice(rows, 24), has_hue)


def draw_subject(rng: np.random.Generator, triplets: Triplets, rows: np.ndarray) -> np.ndarray:
    """A part of one of the rows' outdoor photos that is full of one colour, which is meant."""
    subject = (_foliage if rng.random() < _FOLIAGE_SHARE else _one_hue)(rng, triplets, rows)
    return apply_lut(subject, rng.choice(triplets.simulator.camera_styles))


def draw_miscoloured_subject(rng: np.random.Generator, triplets: Triplets, rows: np.ndarray) -> Sample:
    """A `draw_subject` under a plainly wrong preset, or the judge would spare leaves and skies of any colour."""
    truth, simulator = draw_subject(rng, triplets, rows), triplets.simulator
    cast = max(simulator.casts[rng.choice(simulator.daylight_casts, 2)], key=lambda lut: np.ptp(lut[7, 7, 7]))
    return apply_lut(truth, cast), truth
