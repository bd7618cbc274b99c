"""PIL images, arrays and tensors as pixels, and back."""

import sys
from typing import Any

import numpy as np


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def peak_of(pixels: Any) -> float:
    """The value of white in an array's or tensor's type."""
    return {"uint8": 255.0, "uint16": 65535.0}.get(str(pixels.dtype).removeprefix("torch."), 1.0)


def to_pixels(image: Any) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return image
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def from_pixels(pixels: np.ndarray, like: Any) -> Any:
    if isinstance(like, np.ndarray):
        return pixels
    from PIL import Image

    image = Image.fromarray(pixels)
    image.info = dict(like.info)
    return image
