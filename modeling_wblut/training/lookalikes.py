"""Pictures that the judge's photos lack: plain ones that could pass for graphics, and leaves that could for a cast."""

import numpy as np

from modeling_wblut.lookup import apply_lut
from modeling_wblut.simulation.augment import draw_colour, paint
from modeling_wblut.thumbnail import make_thumbnail

from .triplets import Sample, Triplets

_COLOURED_SHARE = 0.15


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


def draw_foliage(rng: np.random.Generator, triplets: Triplets) -> np.ndarray:
    """The leafiest part of some outdoor photos, as vivid as cameras make it: their sunlit leaves have no blue."""

    def leafiness(part: np.ndarray) -> float:
        red, green, blue = part[::8, ::8].reshape(-1, 3).T
        return np.mean((green > red) & (green > 1.3 * blue))

    rows = rng.choice(triplets.outdoor_rows, 40)
    leaves = max((part for row in rows for part in _parts(rng, triplets, row, 2)), key=leafiness)
    thumbnail = make_thumbnail(leaves, triplets.size)
    thumbnail[..., 0] += (thumbnail[..., 1] - thumbnail[..., 0]) * np.float32(rng.uniform(0, 0.7))
    thumbnail[..., 2] = (thumbnail[..., 2] - thumbnail[..., 1] * np.float32(rng.uniform(0.15, 0.6))).clip(min=0)
    return apply_lut(thumbnail, rng.choice(triplets.simulator.camera_styles))
