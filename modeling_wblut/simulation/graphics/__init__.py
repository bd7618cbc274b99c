"""Seeded pictures that are not photographs, which the model must learn to leave alone."""

import numpy as np
from PIL import Image

from . import artwork, figures, games, screens
from .canvas import Canvas

__all__ = ["draw_graphic"]

_PAINTER_WEIGHTS = {
    screens.app: 8, screens.desktop: 2, screens.terminal: 2, screens.table: 2, screens.page: 2,
    figures.charts: 6, figures.diagram: 2, figures.land_map: 2,
    artwork.logo: 2, artwork.poster: 2, artwork.pattern: 2, artwork.wallpaper: 2,
    artwork.illustration: 2, artwork.line_art: 1, artwork.comic: 2, artwork.cartoon: 1,
    games.landscape: 7, games.tile_map: 2, games.sprites: 2,
}  # fmt: skip


def draw_graphic(rng: np.random.Generator, photo: np.ndarray) -> np.ndarray:
    """Draw an (H, W, 3) uint8 graphic with a long side of 224. The uint8 RGB `photo` is only material."""
    canvas = Canvas.random(rng, Image.fromarray(photo))
    canvas.pick([painter for painter, weight in _PAINTER_WEIGHTS.items() for _ in range(weight)])(canvas)
    return np.array(canvas.image.reduce(2))
