"""Truths whose whites are neutral. A photo that looks right is often a few mireds off, and a model would learn that."""

import zlib
from functools import partial

import numpy as np

from modeling_wblut.modeling_wblut import WBLUTModel
from modeling_wblut.thumbnail import make_thumbnail

_REACH = (0.09, 0.07, 0.05, 0.05)  # in log chroma: how far from the last white a pixel may be, step by step
_ENOUGH = 0.06  # the share of a picture's light in near-white pixels at which half of their tint is removed


def settle_white(picture: np.ndarray) -> np.ndarray:
    """A uint8 RGB picture with its largest bright, nearly gray surface made gray, as far as there is one."""
    colours = make_thumbnail(picture, 40).reshape(-1, 3)
    logs = np.log(colours + 0.03)
    chroma = logs - logs.mean(1, keepdims=True)
    weights = colours.mean(1) ** 2 * ((0.97 - colours.max(1)) * 20).clip(0, 1)  # a clipped channel hides the tint
    weights /= weights.sum() + 1e-6
    white = np.zeros(3, np.float32)
    for reach in _REACH:  # mean shift, from gray to the nearest peak
        near = weights * np.exp(-np.square(chroma - white).sum(1) / (2 * reach**2))
        white = near @ chroma / (near.sum() + 1e-6)
    trust = near.sum() / (near.sum() + _ENOUGH) / (1 + (np.linalg.norm(white) / 0.12) ** 4)
    levels = np.arange(256)[:, None] / 255
    curves = levels * np.exp(-trust * white * (1 - levels**12))  # blown highlights stay white
    curves = (curves.clip(0, 1) * 255 + 0.5).astype(np.uint8)
    return np.stack([curves[:, channel].take(picture[..., channel]) for channel in range(3)], -1)


def settle_whites(pictures: list[np.ndarray]) -> list[np.ndarray]:
    return list(map(settle_white, pictures))


class Teacher:
    """A model that makes truths. Its photos are sorted already, so it uses no gate."""

    def __init__(self, model: WBLUTModel) -> None:
        self._model = model
        self.checksum = [zlib.crc32(weights.cpu().numpy().tobytes()) for weights in model.state_dict().values()]

    def correct(self, photos: list[np.ndarray], has_cast: bool) -> list[np.ndarray]:
        """A photo that looks right goes half of the way, as the teacher errs too.

        On real casts it falls short, and leaves lamplight warm. They get two strong passes and a little cooling.
        """
        correct = partial(self._model.correct, force=True)
        return correct(correct(photos, 1.15), 1.15, temperature=-7) if has_cast else correct(photos, 0.5)
