"""A small method and scenes for tests that must not depend on the shipped weights."""

import numpy as np

from modeling_wblut.color import identity_lut
from modeling_wblut.luts import protect_highlights

WARM, COOL = (1.2, 1.0, 0.8), (0.8, 1.0, 1.2)


class GrayWorld:
    thumbnail_size = 16

    def __init__(self):
        self.batch_sizes = []

    def predict_luts(self, thumbnails):
        self.batch_sizes.append(len(thumbnails))
        means, identity = thumbnails.mean((1, 2)).clip(min=1e-3), identity_lut(9)
        return np.stack([protect_highlights((identity * mean.mean() / mean).clip(0, 1), identity) for mean in means])


def scene(cast=(1, 1, 1), size=(48, 32)):
    """Gray ramps, as uint8, under a cast."""
    ramp = np.linspace(60, 160, size[0])[None, :, None] + np.linspace(0, 10, size[1])[:, None, None]
    return (ramp * cast).round().astype(np.uint8)


def cast_left(image):
    """The spread of an image's channel means, in levels."""
    return np.ptp(np.asarray(image)[..., :3].mean((0, 1)))
