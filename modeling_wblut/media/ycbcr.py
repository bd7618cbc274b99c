"""JPEG's YCbCr (JFIF 1.02, full range), for colours in 0..1. Cb and Cr are centred on zero."""

import numpy as np

_LUMA = np.array([0.299, 0.587, 0.114])
_RED, _, _BLUE = np.eye(3)
RGB_TO_YCBCR = np.array([_LUMA, (_BLUE - _LUMA) / 1.772, (_RED - _LUMA) / 1.402])
YCBCR_TO_RGB = np.linalg.inv(RGB_TO_YCBCR)
