"""The image processor: images to the model's thumbnails, and its LUTs back onto the full-size images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers.image_processing_utils import BaseImageProcessor, BatchFeature
from transformers.utils import ModelOutput

from .images import Image, as_batch, check_range, is_tensor, peak_of, to_pixels
from .lookup import apply_lut
from .spaces import SRGB, space_of
from .thumbnail import ImageInMemory


class WBLUTImageProcessor(BaseImageProcessor):
    """Prepares PIL images, HWC arrays, CHW or BCHW tensors, or a list of them. It needs no torchvision.

    Args:
        thumbnail_size: Side of the square thumbnails; the model's `config.thumbnail_size`.

    >>> WBLUTImageProcessor(64)(Image.open("photo.jpg")).pixel_values.shape
    torch.Size([1, 3, 64, 64])
    """

    def __init__(self, thumbnail_size: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.thumbnail_size = thumbnail_size

    def preprocess(
        self, images: "Image | Sequence[Image]", return_tensors: str | None = "pt", do_resize: bool = True
    ) -> BatchFeature:
        """`pixel_values`: (B, 3, S, S) float32 in 0..1. With `do_resize=False`, images of one size stay that size."""
        frames = _frames(images)
        if do_resize:
            values = [
                ImageInMemory(frame, space_of(frame)).thumbnail(self.thumbnail_size).transpose(2, 0, 1)
                for frame in frames
            ]
        else:
            values = [_planes(frame) for frame in frames]
        if len(sizes := {value.shape[1:] for value in values}) != 1:
            raise ValueError(f"a batch needs images of one size, not {sorted(sizes)}" if sizes else "got no images")
        return BatchFeature({"pixel_values": np.ascontiguousarray(np.stack(values))}, tensor_type=return_tensors)

    def post_process_white_balance(self, outputs: ModelOutput, images: "Image | Sequence[Image]") -> list[Image]:
        """The images that `outputs` were made from, each corrected at its full size and in its own kind and type."""
        frames = _frames(images)
        if len(frames) != len(outputs["lut"]):
            raise ValueError(f"got {len(outputs['lut'])} LUTs for {len(frames)} image(s)")
        return [_corrected(frame, lut) for frame, lut in zip(frames, outputs["lut"], strict=True)]


def _corrected(frame: Any, lut: torch.Tensor) -> Any:
    space = space_of(frame)
    return apply_lut(frame, lut if space is SRGB else space.move_lut(lut.detach().float().cpu().numpy()))


def _frames(images: Any) -> list[Any]:
    items = images if isinstance(images, list | tuple) else [images]
    for item in items:
        check_range(item)
    return [frame for item in items for frame in (as_batch(item) if is_tensor(item) else [item])]


def _planes(frame: Any) -> np.ndarray:
    if is_tensor(frame):
        return (frame[:3].detach().to("cpu", torch.float32) / peak_of(frame)).numpy()
    pixels = to_pixels(frame)
    values, space = pixels[..., :3].astype(np.float32) / peak_of(pixels), space_of(frame)
    return (values if space is SRGB else space.to_srgb(values)).transpose(2, 0, 1)
