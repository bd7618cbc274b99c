"""Hide a frame's black bars from the method, so that it sees what it would without them."""

from dataclasses import dataclass

import numpy as np

from ..correction import Picture
from ..samples import block_means
from ..thumbnail import make_thumbnail

BLACK = 8 / 255
_SEARCH, _DETAIL = 64, 256


def without_bars(frame: Picture) -> Picture:
    """The part of the frame inside its bars, for estimates. Coordinates remain the frame's."""
    rows, columns = _lit_lines(frame.thumbnail(_SEARCH))
    if min(len(rows), len(columns)) < 4 or len(rows) == len(columns) == _SEARCH:
        return frame
    return _Inside(frame, _inner(rows), _inner(columns))


def _lit_lines(pixels: np.ndarray) -> list[range]:
    is_lit = pixels.max(2) > BLACK
    found = [np.flatnonzero(is_lit.any(axis)) for axis in (1, 0)]
    return [range(lines[0], lines[-1] + 1) if len(lines) else range(0) for lines in found]


def _inner(lines: range) -> slice:
    """Without the lines next to a bar, which are partly black."""
    scale = _DETAIL // _SEARCH
    return slice(scale * (lines.start + (lines.start > 0)), scale * (lines.stop - (lines.stop < _SEARCH)))


@dataclass
class _Inside:
    frame: Picture
    rows: slice
    columns: slice

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.size

    def thumbnail(self, size: int) -> np.ndarray:
        return make_thumbnail(self._pixels(), size)

    def block_means(self, block: int) -> np.ndarray:
        return block_means(self._pixels(), 1)  # these are means of blocks already

    def color_at(self, x: int, y: int) -> np.ndarray:
        return self.frame.color_at(x, y)

    def _pixels(self) -> np.ndarray:
        return self.frame.thumbnail(_DETAIL)[self.rows, self.columns]
