"""A photo in another format: as much as the target can hold, and a list of what it cannot."""

from dataclasses import replace

import numpy as np

from modeling_wblut.errors import WBLUTError
from modeling_wblut.spaces import SRGB

from .codec import Capacity, Codec, Metadata, present
from .formats.jpeg import previews
from .metadata import exif
from .metadata.icc import to_icc
from .recolor import Recolor, from_float, full_scale, strips, to_float


def convert(source: Codec, pixels: np.ndarray, recolor: Recolor | None, target: type[Codec]) -> tuple[bytes, list[str]]:
    """The new file, and what was left out. Pixels are turned upright: many viewers ignore a PNG's or WebP's tag."""
    can = target.capacity
    if max(pixels.shape[:2]) > can.max_side:
        raise WBLUTError(f"{target.format.upper()} cannot hold a side of more than {can.max_side} pixels")
    if recolor:
        recolor(pixels, source.space, source.premultiplied)
    render = source.space.hdr and not (can.hdr and source.metadata.cicp)
    lost = source.extras + source.dropped + present({"the HDR range (now sRGB)": render})
    pixels = _fit_pixels(source, pixels if source.has_alpha else pixels[..., :3], can, render, lost)
    gray = source.is_gray and can.gray and (source.metadata.icc or b"")[16:20] != b"RGB "
    pixels = np.ascontiguousarray(exif.upright(pixels[..., ::3] if gray else pixels, source.orientation))
    metadata = _fit_metadata(source, can, render, gray, lost)
    if block := metadata.exif:
        if source.orientation != 1 or render or exif.orientation(block) != 1:
            block = exif.without_thumbnail(exif.marked_upright(block, pixels.shape[1], pixels.shape[0]))
        metadata.exif = previews.refresh_exif(block, recolor, source.space) if recolor else block
    if block := metadata.xmp:
        block = exif.xmp_marked_upright(block)
        metadata.xmp = previews.refresh_xmp(block, recolor, source.space) if recolor else block
    only_reference = [pixels]  # for the codec to free, before it assembles the file
    del pixels
    return target.write(only_reference.pop(), metadata), lost


def _fit_pixels(source: Codec, pixels: np.ndarray, can: Capacity, render: bool, lost: list[str]) -> np.ndarray:
    """Pixels of a type that the target has, with straight alpha or on white. Adds to `lost`."""
    dtype = np.dtype(pixels.dtype if pixels.dtype.name in can.dtypes else can.dtypes[-1])
    bits = source.bits if pixels.dtype == np.uint16 else 8 * pixels.itemsize
    if dtype != pixels.dtype or (dtype == np.uint16 and bits > can.integer_bits):
        lost.append(f"the {bits}-bit{' float' if pixels.dtype.kind == 'f' else ''} depth")
    flatten = pixels.shape[2] == 4 and not can.alpha
    if flatten and pixels[..., 3].min() < full_scale(pixels.dtype):
        lost.append("transparency (now white)")
    if not (render or flatten or source.premultiplied or dtype != pixels.dtype):
        return pixels
    fitted = np.empty((*pixels.shape[:2], pixels.shape[2] - flatten), dtype)
    for rows in strips(pixels):
        values = to_float(pixels[rows])
        color, alpha = values[..., :3], values[..., 3:]
        color = color / np.where(alpha > 0, alpha, 1) if source.premultiplied else color
        color = source.space.to_srgb(color) if render else color
        fitted[rows] = from_float(color * alpha + 1 - alpha if flatten else np.dstack([color, alpha]), dtype)
    return fitted


def _fit_metadata(source: Codec, can: Capacity, render: bool, gray: bool, lost: list[str]) -> Metadata:
    """The blocks that the target has room for, with code points for HDR and a profile for SDR. Adds to `lost`."""
    metadata, space = replace(source.metadata), SRGB if render else source.space
    if metadata.icc and metadata.icc[16:20] != (b"GRAY" if gray else b"RGB "):
        metadata.icc = None
        lost.append("the ICC profile")
    if not space.hdr and not gray:
        metadata.cicp = None
        metadata.icc = None if render else metadata.icc or (None if space is SRGB else to_icc(space))
    for name, room in (("exif", can.max_block), ("xmp", can.max_block), ("iptc", 1 << 31 if can.iptc else 0)):
        if len(getattr(metadata, name) or b"") > room:
            setattr(metadata, name, None)
            lost.append(f"the {name.upper()}")
    return metadata
