"""A real photo in which the shipped light map finds two lights."""

import numpy as np
from skimage import data

from modeling_wblut.color import linear_to_srgb, srgb_to_linear
from modeling_wblut.luts import shift_light


def photo_under_two_lights():
    """A photo that was not trained on, lit warm on the left and cool on the right, and its truth."""
    truth = data.stereo_motorcycle()[0][::4, ::4] / np.float32(255)
    shifts = np.linspace((90, 0), (-90, 0), truth.shape[1], dtype=np.float32)
    return linear_to_srgb(shift_light(srgb_to_linear(truth), shifts)).clip(0, 1), truth
