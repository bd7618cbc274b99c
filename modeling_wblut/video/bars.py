"""Hide a frame's black bars from the method, so that it sees what it would without them."""

from dataclasses import dataclass

import numpy as np

from modeling_wblut.thumbnail import Picture, block_means, make_thumbnail

_BLACK = 8 / 255
_SEARCH, _DETAIL = 64, 512


def without_bars(frame: Picture) -> Picture:
    """The part of the frame inside its bars, for estimates. Coordinates remain the frame's."""
    if all(len(lines) == _SEARCH for lines in _lit_lines(frame.thumbnail(_SEARCH))):
        return frame
    pixels = frame.thumbnail(_DETAIL)
    rows, columns = _lit_lines(pixels)
    if min(len(rows), len(columns)) < _DETAIL // 8:
        return frame
    return _Inside(frame, pixels[_inner(rows), _inner(columns)])


def lit_cells(cells: np.ndarray) -> np.ndarray:
    """Which of (N, 3) colours, in 8-bit levels, are not black; all, if so few are left that they may be one lamp."""
    is_lit = cells.max(1) > 255 * _BLACK
    return is_lit | (is_lit.mean() < 0.2)


def _lit_lines(pixels: np.ndarray) -> list[range]:
    is_lit = pixels.max(2) > _BLACK
    found = [np.flatnonzero(is_lit.any(axis)) for axis in (1, 0)]
    return [range(lines[0], lines[-1] + 1) if len(lines) else range(0) for lines in found]


def _inner(lines: range) -> slice:
    """Without the lines next to a bar, which are partly black."""
    return slice(lines.start + (lines.start > 0), lines.stop - (lines.stop < _DETAIL))


@dataclass
class _Inside:
    frame: Picture
    pixels: np.ndarray

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.size

    def thumbnail(self, size: int) -> np.ndarray:
        return make_thumbnail(self.pixels, size)

    def block_means(self, block: int) -> np.ndarray:
        return block_means(self.pixels, 1)  # these are means of blocks already

    def color_at(self, x: int, y: int) -> np.ndarray:
        return self.frame.color_at(x, y)
