"""A .cube file for a clip that is not sRGB, such as HLG. An editor applies it to the clip's own values.

So it holds the LUT for that space, and says so in a comment. That keeps `wblut apply` from converting it once more.
"""

import re
from itertools import takewhile
from os import PathLike
from pathlib import Path

import numpy as np

from modeling_wblut.color import identity_lut, linear_to_srgb, srgb_to_linear
from modeling_wblut.luts import map_colors, resample
from modeling_wblut.media.lut_files import read_lut
from modeling_wblut.media.lut_files.cube import format_cube
from modeling_wblut.spaces import HLG, PQ, SRGB, ColorSpace, from_cicp

Codes = tuple[int, int]  # ITU-T H.273: primaries and transfer
SRGB_CODES = (1, 13)

_COMMENT = "# wblut 1: for video with H.273 primaries {} and transfer {}"
_LATTICE = 65
_HDR_PEAK = 1000 / 203  # a display's, over diffuse white


def describe(codes: Codes) -> str:
    return {HLG: "HLG", PQ: "PQ", SRGB_CODES[1]: "sRGB"}.get(codes[1], "SDR") + {9: " BT.2020", 12: " P3"}.get(
        codes[0], ""
    )


def cube_text(lut: np.ndarray, codes: Codes, size: int | None) -> str:
    """The file that does to values of this space what `lut` does to sRGB. HDR's steep curves get 65 nodes."""
    space = from_cicp(*codes)
    table = format_cube(resample(space.move_lut(lut), size or (65 if space.hdr else 33)))
    return table if space is SRGB else f"{_COMMENT.format(*codes)}\n{table}"


def read_srgb_lut(path: str | PathLike[str]) -> np.ndarray:
    """As `read_lut`, but a cube that was written for another space comes back as the sRGB LUT that it stands for."""
    lut = read_lut(path)
    with Path(path).open(encoding="utf-8-sig", errors="replace") as lines:
        comments = "".join(takewhile(lambda line: line.lstrip().startswith(("#", "TITLE")) or line.isspace(), lines))
    found = re.search(_COMMENT.format(r"(\d{1,3})", r"(\d{1,3})"), comments)
    return _in_srgb(lut, from_cicp(int(found[1]), int(found[2]))) if found else lut


def _in_srgb(lut: np.ndarray, space: ColorSpace) -> np.ndarray:
    """The inverse of `space.move_lut`."""
    shown = srgb_to_linear(identity_lut(_LATTICE).reshape(-1, 3))
    exposure = np.ones_like(shown[:, :1])
    if space.hdr:  # find the light that is shown so, as highlights are dimmed
        peaks = np.geomspace(0.01, _HDR_PEAK, 512)
        dimmed = srgb_to_linear(space.to_srgb(space.encode(peaks[:, None].repeat(3, 1))))[:, 1]
        exposure = np.interp(shown.max(1, keepdims=True), dimmed, dimmed / peaks)
    values = space.encode(shown / exposure).clip(0, 1).astype(np.float32)
    change = (space.decode(map_colors(lut, values)) - space.decode(values)) * exposure
    return linear_to_srgb((shown + change).clip(0, 1)).astype(np.float32).reshape(*[_LATTICE] * 3, 3)
