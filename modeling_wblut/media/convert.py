"""A photo in another format: as much as the target can hold, and a list of what it cannot."""

from dataclasses import replace

import numpy as np

from ..errors import WBLUTError
from . import exif, previews
from .codec import Codec
from .icc import to_icc
from .recolor import Recolor, from_float, full_scale, strips, to_float
from .spaces import SRGB


def convert(source: Codec, pixels: np.ndarray, recolor: Recolor | None, target: type[Codec]) -> tuple[bytes, list[str]]:
    """The new file and what was left out of it. Pixels are turned upright, as not every viewer reads every format's tag."""
    can, metadata, lost = target.abilities, replace(source.metadata), list(source.extras)
    if max(pixels.shape[:2]) > can.max_side:
        raise WBLUTError(f"{target.__name__.upper()} cannot hold a side of more than {can.max_side} pixels")
    if recolor:
        recolor(pixels, source.space, source.premultiplied)
    if not source.has_alpha:
        pixels = pixels[..., :3]

    render = source.space.hdr and not (can.hdr and metadata.cicp)
    flatten = pixels.shape[2] == 4 and not can.alpha
    dtype = np.dtype(pixels.dtype if pixels.dtype.name in can.dtypes else can.dtypes[-1])
    lost += ["the HDR range (rendered to sRGB)"] * render
    lost += ["transparency (now white)"] * bool(flatten and pixels[..., 3].min() < full_scale(pixels.dtype))
    bits = source.bits if pixels.dtype == np.uint16 else 8 * pixels.itemsize
    if dtype != pixels.dtype or (dtype == np.uint16 and bits > can.integer_bits):
        lost.append(f"the {bits}-bit{' float' * (pixels.dtype.kind == 'f')} depth")
    if render or flatten or source.premultiplied or dtype != pixels.dtype:
        fitted = np.empty((*pixels.shape[:2], pixels.shape[2] - flatten), dtype)
        for rows in strips(pixels):
            values = to_float(pixels[rows])
            color, alpha = values[..., :3], values[..., 3:]
            color = color / np.where(alpha > 0, alpha, 1) if source.premultiplied else color
            color = source.space.to_srgb(color) if render else color
            fitted[rows] = from_float(color * alpha + 1 - alpha if flatten else np.dstack([color, alpha]), dtype)
        pixels = fitted

    space = SRGB if render else source.space
    if metadata.icc and metadata.icc[16:20] != b"RGB ":
        metadata.icc = None
        lost.append("the greyscale profile")
    if not space.hdr:
        metadata.cicp = None
        metadata.icc = None if render else metadata.icc or (None if space is SRGB else to_icc(space))
    if metadata.exif:
        turned = source.orientation != 1 or render
        block = exif.without_thumbnail(exif.marked_upright(metadata.exif)) if turned else metadata.exif
        metadata.exif = previews.refresh_exif(block, recolor, source.space) if recolor else block
    if metadata.xmp:
        metadata.xmp = previews.refresh_xmp(exif.xmp_marked_upright(metadata.xmp))
    for name, room in (("exif", can.max_block), ("xmp", can.max_block), ("iptc", can.iptc << 31)):
        if len(getattr(metadata, name) or b"") > room:
            setattr(metadata, name, None)
            lost.append(f"the {name.upper()}")
    return target.write(np.ascontiguousarray(exif.upright(pixels, source.orientation)), metadata), lost
