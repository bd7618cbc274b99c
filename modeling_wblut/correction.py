"""The correction of images in memory: PIL images, arrays and tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .controls import Controls
from .estimation import Finding, Item, Method, check_local, examine, series_lut, series_sample, take_samples
from .images import from_pixels, is_tensor, to_pixels
from .lookup import apply_lut
from .thumbnail import ImageInMemory

try:
    from modeling_wblut.kernels.pool import map_ordered
except ImportError:  # Hub remote code, without the package
    map_ordered = map  # type: ignore[assignment]

_BATCH_SIZE = 32


def correct_images(
    images: Any,
    method: Method,
    strength: float = 1.0,
    temperature: float = 0.0,
    tint: float = 0.0,
    gray: tuple[int, int] | None = None,
    series: bool = False,
    like: Any = None,
    local: bool = False,
) -> Any:
    """Correct the white balance of sRGB images. The same kind, type and size comes back.

    Args:
        images: a PIL image, HWC array, CHW or BCHW tensor, or a list of them.
        method: what estimates the correction.
        strength: 0 (no correction) to 2.
        temperature: -100 to 100 mireds on top of the correction; positive is warmer.
        tint: -100 to 100; positive is more magenta.
        gray: the (x, y) pixel of a spot that is neutral, in each image or in `like`.
        series: give all images one robust correction.
        like: one image whose correction all images get.
        local: correct each part of an image for its own light.
    """
    controls = Controls(strength, temperature, tint, gray)
    if local:
        check_local(method, series or like is not None)
    is_list = isinstance(images, list | tuple)
    items = list(images) if is_list else [images]
    shared = None
    if like is not None:
        if series or len(_frames([like])) != 1:
            raise ValueError("like must be one image, and excludes series")
        shared = controls.finish(_examine(_frames([like]), method, controls)[0].correction)
    elif series and (frames := series_sample(_frames(items))):
        shared = controls.finish(series_lut(_examine(frames, method, controls)))

    def correct(batch: list[Any]) -> list[Any]:
        if shared is not None:
            return apply_lut(batch, shared.lut)
        each = _mapper(batch)
        # A PIL image's conversion costs more than its lookup, so one serves both the estimate and the result.
        pixels = list(each(lambda item: item if is_tensor(item) else to_pixels(item), batch))
        luts = (controls.finish(found.correction) for found in _examine(_frames(pixels), method, controls, local))
        groups = [[next(luts) for _ in _frames([item])] for item in pixels]
        return list(each(lambda job: _apply(*job), zip(batch, pixels, groups, strict=True)))

    corrected = [image for batch in _batches(items) for image in correct(batch)]
    return corrected if is_list else corrected[0]


def _mapper(images: list[Any]) -> Callable[..., Any]:
    """Tensors stay on this thread: the pool's threads lack its `no_grad`, autocast and CUDA stream."""
    return map if any(map(is_tensor, images)) else map_ordered


def _apply(image: Any, pixels: Any, luts: list[Any]) -> Any:
    """One item of `correct_images`, from its pixels and the correction of each of its frames."""
    if not is_tensor(image):
        return from_pixels(luts[0].apply(pixels, in_place=pixels is not image), image)
    if not _is_stack(image):
        return luts[0].apply(image)
    if any(lut.is_local for lut in luts):
        import torch

        return torch.stack([lut.apply(frame) for frame, lut in zip(image, luts, strict=True)])
    return apply_lut(image, np.stack([grade.lut for grade in luts]))


def _examine(frames: list[Any], method: Method, controls: Controls, local: bool = False) -> list[Finding]:
    findings = []
    for pictures in _batches([ImageInMemory(frame) for frame in frames]):
        samples = list(_mapper(frames)(lambda picture: take_samples(method, picture), pictures))
        findings += examine(method, pictures, samples, controls, local)
    return findings


def _batches(items: list[Item]) -> list[list[Item]]:
    return [items[start : start + _BATCH_SIZE] for start in range(0, len(items), _BATCH_SIZE)]


def _is_stack(item: Any) -> bool:
    return is_tensor(item) and item.ndim == 4


def _frames(items: list[Any]) -> list[Any]:
    return [frame for item in items for frame in (item if _is_stack(item) else [item])]
