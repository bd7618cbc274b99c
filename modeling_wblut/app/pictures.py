"""Pixels as the page gets them."""

import io

import numpy as np
import simplejpeg
from PIL import Image

import modeling_wblut as wb

from .chart import lut_chart

_SQUARES = 48  # along a transparent picture's long side


def as_jpeg(pixels: np.ndarray, grade: wb.Grade | None) -> bytes:
    """(H, W, 3 or 4) uint8 under a grade. What is transparent lies on a chequerboard, which takes no colour."""
    pixels = pixels if grade is None else grade.apply(pixels)
    if pixels.shape[2] == 4:
        picture, square = Image.fromarray(pixels), max(1, max(pixels.shape[:2]) // _SQUARES)
        rows, columns = (np.arange(side) // square % 2 == 1 for side in pixels.shape[:2])
        board = Image.fromarray(np.where(rows[:, None] ^ columns, np.uint8(204), np.uint8(240))).convert("RGB")
        board.paste(picture, mask=picture)
        pixels = np.asarray(board)
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality=90, colorsubsampling="444")


def chart_as_png(lut: np.ndarray) -> bytes:
    Image.fromarray(lut_chart(lut)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
