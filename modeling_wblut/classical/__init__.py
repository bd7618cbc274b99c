"""Colour constancy without a network, on pixels or on a JPEG's DCT coefficients.

Table and equation numbers are those of the chapter that docs/classical.md describes. This file imports nothing, as
the command line reads its names at start-up.
"""

PIXELS, SUB_BLOCKS, DC = 1, 4, 8  # the side of the square that one sample is the mean of

# Table 4.3: each method's estimator and samples. Those that need only the mean colour have it from the DC alone.
METHODS = {
    "grw": ("gray_world", PIXELS),
    "grw-dct": ("gray_world", DC),
    "mxw": ("white_world", PIXELS),
    "mxw-dct": ("white_world", SUB_BLOCKS),
    "mxw-dct-y": ("white_world_by_luma", SUB_BLOCKS),
    "cor": ("color_by_correlation", PIXELS),
    "cor-dct": ("color_by_correlation", SUB_BLOCKS),
    "gmap": ("gamut_mapping", PIXELS),
    "gmap-dct": ("gamut_mapping", SUB_BLOCKS),
    "nn": ("nearest_neighbor", PIXELS),
    "nn-dct": ("nearest_neighbor", DC),
}
CORRECTIONS = ("diagonal", "diagonal-ycbcr", "shift")
