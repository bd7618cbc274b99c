"""A picture of what a LUT does."""

import colorsys

import numpy as np

import modeling_wblut as wb

_COLUMNS, _PATCH, _GAP = 12, 64, 3


def lut_chart(lut: np.ndarray) -> np.ndarray:
    """(H, W, 4) uint8 patches of grays, muted hues and vivid hues: each as it goes in above, and comes out below."""
    steps = np.arange(_COLUMNS)
    grays = [[level] * 3 for level in steps / (_COLUMNS - 1)]
    hues = [[colorsys.hsv_to_rgb(hue, saturation, 0.8) for hue in steps / _COLUMNS] for saturation in (0.3, 0.7)]
    before = np.array([grays, *hues], np.float32)
    halves = np.stack([before, wb.apply_lut(before, lut)], 1).reshape(-1, _COLUMNS, 3)
    colors = (halves.clip(0, 1) * 255).round().astype(np.uint8).repeat(_PATCH // 2, 0).repeat(_PATCH, 1)
    inside = np.abs(np.arange(_PATCH) - (_PATCH - 1) / 2) < _PATCH / 2 - _GAP
    return np.dstack([colors, np.tile(np.outer(inside, inside), before.shape[:2]) * np.uint8(255)])
