"""How one frame differs from the last, and whether that is a cut. Distances are in 8-bit sRGB levels."""

from collections import deque

import numpy as np

from modeling_wblut.thumbnail import Picture

from .bars import lit_cells

_CUT = 6  # a smaller jump is never a cut, and a larger one only if it is
_CUT_RATIO = 3  # this many times the last few frames' largest
_USUAL_FRAMES = 3
_CELLS = 16


def cells_of(frame: Picture) -> np.ndarray:
    return frame.thumbnail(_CELLS).reshape(-1, 3) * 255


def compare(before: np.ndarray, after: np.ndarray) -> tuple[float, np.ndarray]:
    """How far the picture's colour as a whole has shifted, and two signs of a cut: change of content and of hue."""
    is_lit = lit_cells(np.maximum(before, after))
    before, after = before[is_lit], after[is_lit]
    # Motion changes the cells but not their ranking, and a lamp the ranking but few cells. A cut changes both.
    changes = np.stack([after - before, np.sort(after, axis=0) - np.sort(before, axis=0)])
    shift = np.median(changes[0], axis=0)
    return float(np.abs(shift).max()), np.array([np.median(np.abs(changes).max(2), axis=1).min(), np.ptp(shift)])


def is_return(earlier: np.ndarray, cells: np.ndarray, jump: np.ndarray) -> bool:
    """Whether a jump leads back to the view before the last cut, as after a flash."""
    return bool(jump.max() >= _CUT and compare(earlier, cells)[1].max() < _CUT / _CUT_RATIO)


class Cuts:
    """Give it each frame's jump from `compare`, in turn."""

    def __init__(self) -> None:
        self._jumps: deque[np.ndarray] = deque(maxlen=_USUAL_FRAMES)

    def is_cut(self, jump: np.ndarray) -> bool:
        usual = np.max(self._jumps, axis=0) if self._jumps else 0
        self._jumps.append(jump)
        return bool(((jump >= _CUT) & (jump > _CUT_RATIO * usual)).any())
