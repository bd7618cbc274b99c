"""An estimator, its samples and a correction, as a method like the model."""

from functools import partial
from inspect import signature
from os import PathLike
from typing import Any

import numpy as np

from modeling_wblut.color import RGB_TO_YCBCR, identity_lut
from modeling_wblut.correction import correct_images
from modeling_wblut.estimation import Abilities
from modeling_wblut.images import Image, Images
from modeling_wblut.thumbnail import block_means

from . import CORRECTIONS, METHODS, estimators
from .corrections import LUT_SIZE, correction_lut
from .statistics import DEFAULT_STATISTICS, Statistics

_WEAKEST_CHANNEL = 1 / 16  # of the strongest: a picture of one pure colour would ask for infinite gains


class ClassicalMethod:
    """One of the eleven classical methods. It needs neither weights nor torch.

    Args:
        name: a short name from `classical.METHODS`, such as "grw" or "cor-dct".
        correction: "diagonal", "diagonal-ycbcr" or "shift".
        statistics: for cor, gmap and nn, a `Statistics` or its file. The default is for sRGB photos.

    >>> ClassicalMethod("grw").illuminant(np.full((4, 4, 3), (100, 60, 40), np.uint8)).round(2).tolist()
    [0.5, 0.3, 0.2]
    """

    thumbnail_size = 128  # for callers that have only thumbnails; `thumbnail_for` goes by `abilities`

    def __init__(
        self, name: str, correction: str = "diagonal", statistics: Statistics | str | PathLike[str] | None = None
    ) -> None:
        if name not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {name!r}")
        if correction not in CORRECTIONS:
            raise ValueError(f"correction must be one of {', '.join(CORRECTIONS)}, not {correction!r}")
        self.name, self.correction = name, correction
        estimator, self._block = METHODS[name]
        self.abilities = Abilities(block=self._block)
        self._estimator = getattr(estimators, estimator)
        if statistics is not None and not uses_statistics(name):
            raise ValueError(f"method {name} takes no statistics: {', '.join(filter(uses_statistics, METHODS))} do")
        # Only the user's own: None stands for the default too.
        self.statistics = Statistics.load(statistics) if isinstance(statistics, str | PathLike) else statistics
        if uses_statistics(name):
            used = self.statistics or Statistics.load(DEFAULT_STATISTICS)
            self._estimator = partial(self._estimator, statistics=used)

    def correct(self, images: Images, **controls: Any) -> Images:
        """Correct images in memory. The arguments are those of `modeling_wblut.correct`."""
        return correct_images(images, self, **controls)

    def illuminant(self, image: Image) -> np.ndarray:
        """The light in a PIL image, HWC array or CHW tensor: RGB that sums to 1, linear if the image's values are."""
        light = self._estimate(block_means(image, self._block))
        return np.full(3, 1 / 3) if light is None else light / light.sum()

    def predict_luts(self, thumbnails: np.ndarray) -> np.ndarray:
        """(B, H, W, 3) block means to (B, 17, 17, 17, 3) LUTs."""
        lights = map(self._estimate, thumbnails)
        return np.stack([identity_lut(LUT_SIZE) if x is None else correction_lut(self.correction, x) for x in lights])

    def _estimate(self, thumbnail: np.ndarray) -> np.ndarray | None:
        """The illuminant at the picture's mean Y, where a shift should be right. None if no sample is usable."""
        if not len(colors := estimators.usable(thumbnail)):
            return None
        light = self._estimator(colors).astype(float)
        light = light.clip(min=light.max() * _WEAKEST_CHANNEL)
        return light * (RGB_TO_YCBCR[0] @ estimators.gray_world(colors)) / (RGB_TO_YCBCR[0] @ light)


def uses_statistics(name: str) -> bool:
    return "statistics" in signature(getattr(estimators, METHODS[name][0])).parameters
