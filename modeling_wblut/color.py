"""Colour conversions, for NumPy arrays and torch tensors alike. Channels are on the last axis."""

import sys
from typing import Any, TypeVar

import numpy as np

Colors = TypeVar("Colors", bound=Any)

# IEC 61966-2-1 primaries and D65 white.
SRGB_TO_XYZ = np.array(
    [
        [0.4123907993, 0.3575843394, 0.1804807884],
        [0.2126390059, 0.7151686788, 0.0721923154],
        [0.0193308187, 0.1191947798, 0.9505321522],
    ]
)
XYZ_TO_SRGB = np.linalg.inv(SRGB_TO_XYZ)
D65_XYZ = SRGB_TO_XYZ.sum(1)
# A change of white is a gain on each of the Bradford transform's three cone responses.
XYZ_TO_CONES = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601, which JPEG and Pillow's gray use
MASK_LEVEL = 2.5 / 255  # a truth's pixel counts if a channel is above this


def ycbcr_matrix(luma: np.ndarray) -> np.ndarray:
    """The 3×3 matrix from RGB to Y, Cb and Cr, for luma's three weights. Cb and Cr span 1, centred on zero."""
    red, _, blue = np.eye(3)
    return np.array([luma, (blue - luma) / (2 * (1 - luma[2])), (red - luma) / (2 * (1 - luma[0]))])


RGB_TO_YCBCR = ycbcr_matrix(LUMA)  # JPEG's (JFIF 1.02)
YCBCR_TO_RGB = np.linalg.inv(RGB_TO_YCBCR)

# CIE 15:2004, section 8.2.1. Lab is a matrix on the compressed XYZ ratios, less 4/29.
_LAB_KNEE = 6 / 29
_SRGB_TO_RATIOS = SRGB_TO_XYZ / D65_XYZ[:, None]
_COMPRESSED_TO_LAB = np.array([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]])


def _namespace(colors: Any) -> Any:
    return np if isinstance(colors, np.ndarray | np.generic) else sys.modules["torch"]


def transform(colors: Colors, matrix: np.ndarray) -> Colors:
    """Multiply (..., 3) float colours by a 3×3 matrix."""
    return colors @ _namespace(colors).asarray(matrix.T.copy(), dtype=colors.dtype, device=colors.device)


def srgb_to_linear(srgb: Colors) -> Colors:
    """IEC 61966-2-1 decoding of floats in 0..1. Each end of the curve continues beyond that range."""
    return _namespace(srgb).where(srgb <= 0.04045, srgb / 12.92, ((srgb.clip(min=0.04) + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(linear: Colors) -> Colors:
    """The inverse of `srgb_to_linear`."""
    curved = 1.055 * linear.clip(min=0.003) ** (1 / 2.4) - 0.055
    return _namespace(linear).where(linear <= 0.04045 / 12.92, linear * 12.92, curved)


def srgb_to_lab(srgb: Colors) -> Colors:
    """(..., 3) sRGB in 0..1 to CIELAB under D65, with L* in 0..100."""
    ratios = transform(srgb_to_linear(srgb), _SRGB_TO_RATIOS)
    rooted = ratios.clip(min=_LAB_KNEE**3 / 2) ** (1 / 3) - 4 / 29
    compressed = _namespace(srgb).where(ratios > _LAB_KNEE**3, rooted, ratios / (3 * _LAB_KNEE**2))
    return transform(compressed, _COMPRESSED_TO_LAB)


def lab_to_srgb(lab: Colors) -> Colors:
    """The inverse of `srgb_to_lab`. Colours outside the sRGB gamut leave 0..1."""
    compressed = transform(lab, np.linalg.inv(_COMPRESSED_TO_LAB))
    cubed = (compressed + 4 / 29) ** 3
    ratios = _namespace(lab).where(compressed > _LAB_KNEE - 4 / 29, cubed, compressed * (3 * _LAB_KNEE**2))
    return linear_to_srgb(transform(ratios, np.linalg.inv(_SRGB_TO_RATIOS)))


def identity_lut(size: int) -> np.ndarray:
    """The (size, size, size, 3) float32 LUT that changes nothing: RGB values, indexed [blue, green, red].

    >>> identity_lut(2)[0, 0, 1].tolist()
    [1.0, 0.0, 0.0]
    """
    levels = np.linspace(0, 1, size, dtype=np.float32)
    blue, green, red = np.meshgrid(levels, levels, levels, indexing="ij")
    return np.stack([red, green, blue], axis=-1)
