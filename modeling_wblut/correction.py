"""From pictures to LUTs: what a method sees, the user's controls, and the correction of images in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from .adjust import median_lut, neutralize, neutralizing_shift, scale_strength, shift_white
from .color import identity_lut
from .errors import WBLUTError
from .images import from_pixels, is_tensor, to_pixels
from .local import Correction, LocalLut, apply_correction
from .lookup import apply_lut
from .samples import block_means
from .thumbnail import make_thumbnail

try:
    from modeling_wblut.kernels.pool import map_ordered
except ImportError:  # Hub remote code, without the package
    map_ordered = map  # type: ignore[assignment]

Item = TypeVar("Item")
Lut = TypeVar("Lut", bound=Correction)

CONTROL_RANGES = {"strength": (0, 2), "temperature": (-100, 100), "tint": (-100, 100)}
SERIES_SAMPLE = 200  # a median is settled long before this many photos
_BATCH_SIZE = 32


class Method(Protocol):
    """Anything that turns thumbnails into LUTs. It may be called from several threads at once.

    A method with a `block` attribute gets a picture's `block_means` in place of its thumbnail. One that
    corrects mixed light has a true `maps_light` and `predict_light_maps`, as `WBLUTModel` does.
    """

    @property
    def thumbnail_size(self) -> int: ...

    def predict_luts(self, thumbnails: np.ndarray) -> np.ndarray:
        """(B, S, S, 3) float32 sRGB in 0..1 to (B, M, M, M, 3) float32."""


class Picture(Protocol):
    """What an estimate needs of a photo file or an image in memory. Coordinates are as displayed."""

    @property
    def size(self) -> tuple[int, int]: ...

    def thumbnail(self, size: int) -> np.ndarray: ...

    def block_means(self, block: int) -> np.ndarray: ...

    def color_at(self, x: int, y: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Controls:
    """The user's changes to a method's correction, applied in this order: gray, strength, temperature and tint."""

    strength: float = 1.0
    temperature: float = 0.0
    tint: float = 0.0
    gray: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in CONTROL_RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")

    def anchor(self, lut: Lut, picture: Picture) -> Lut:
        """Make the gray spot of the picture that the LUT was estimated from neutral."""
        if self.gray is None:
            return lut
        (x, y), (width, height) = self.gray, picture.size
        if not (0 <= x < width and 0 <= y < height):
            raise WBLUTError(f"the gray spot {x},{y} is outside the {width}×{height} picture")
        spot = np.asarray(picture.color_at(int(x), int(y)))
        if not isinstance(lut, LocalLut):
            return neutralize(lut, spot)  # type: ignore[return-value]
        shift = neutralizing_shift(lut.lut_at(spot, int(x), int(y), picture.size), spot)
        return lut.changed(lambda rung: shift_white(rung, *shift))  # type: ignore[return-value]

    def finish(self, lut: Lut) -> Lut:
        """Apply the controls that need no picture."""
        if isinstance(lut, LocalLut):
            return lut.changed(self.finish) if self.strength else self.finish(lut.overall)  # type: ignore[return-value]
        return shift_white(scale_strength(lut, self.strength), self.temperature, self.tint)  # type: ignore[return-value]


def take_samples(method: Method, picture: Picture) -> np.ndarray:
    """The (H, W, 3) colours that a method estimates from. No other code decides what a method sees."""
    return picture.block_means(method.block) if hasattr(method, "block") else picture.thumbnail(method.thumbnail_size)


def crop_samples(method: Method, samples: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    """What `take_samples` gives for a part of the picture, from its result for the whole."""
    part = samples[rows, columns]
    return part if hasattr(method, "block") else make_thumbnail(part, method.thumbnail_size)


def spot_window(size: tuple[int, int], x: int, y: int) -> tuple[slice, slice]:
    """The rows and columns that a gray spot averages: a hundredth of the short side, and at least 5 pixels."""
    reach = max(2, min(size) // 200)
    return slice(max(y - reach, 0), y + reach + 1), slice(max(x - reach, 0), x + reach + 1)


def has_color(samples: np.ndarray) -> bool:
    """False for a black-and-white picture, which has no cast and says nothing of the light."""
    return bool(
        np.abs(samples[..., 0] - samples[..., 1]).max() + np.abs(samples[..., 2] - samples[..., 1]).max() > 1e-3
    )


def estimate_luts(method: Method, samples: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One LUT for each picture's samples, from one call of the method if they have one shape."""
    batches = [np.stack(samples)] if len({one.shape for one in samples}) == 1 else [one[None] for one in samples]
    luts = [lut for batch in batches for lut in method.predict_luts(batch)]
    return [lut if has_color(one) else identity_lut(len(lut)) for lut, one in zip(luts, samples, strict=True)]


def check_local(method: Method, shared: bool) -> None:
    """Say why a local correction is impossible, if it is. `shared` stands for `series` or `like`."""
    if shared:
        raise ValueError("local maps the lights of each picture, so it cannot share one correction (series or like)")
    if not hasattr(method, "predict_light_maps"):
        raise ValueError("local needs the wblut model: a classical method estimates one light for the whole picture")
    if not method.maps_light:  # type: ignore[attr-defined]
        raise ValueError("local needs a model with a light map, and this one was trained without")


def localize(method: Any, thumbnails: Sequence[np.ndarray], luts: Sequence[np.ndarray]) -> list[Correction]:
    """Add a map to the LUT of each picture that shows mixed light. The others keep their LUT."""
    corrected = np.stack([apply_lut(thumbnail, lut) for thumbnail, lut in zip(thumbnails, luts, strict=True)])
    return [
        LocalLut.around(lut, after, grid, tint) if grid.any() and has_color(before) else lut
        for lut, before, after, grid, tint in zip(
            luts, thumbnails, corrected, *method.predict_light_maps(corrected), strict=True
        )
    ]


def series_sample(items: Sequence[Item]) -> list[Item]:
    """The evenly spaced members of a series that its correction is estimated from."""
    count = min(len(items), SERIES_SAMPLE)
    return [items[index * len(items) // count] for index in range(count)]


def series_lut(luts: Sequence[np.ndarray]) -> np.ndarray:
    """One correction from many. Black-and-white pictures, whose LUT is the identity, have no vote."""
    return median_lut([lut for lut in luts if not np.array_equal(lut, identity_lut(len(lut)))] or luts)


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
        shared = controls.finish(_anchored_luts(_frames([like]), method, controls)[0])
    elif series and (frames := series_sample(_frames(items))):
        shared = controls.finish(series_lut(_anchored_luts(frames, method, controls)))

    def correct(batch: list[Any]) -> list[Any]:
        if shared is not None:
            return apply_lut(batch, shared)
        each = _mapper(batch)
        # A PIL image's conversion costs more than its lookup, so one serves both the estimate and the result.
        pixels = list(each(lambda item: item if is_tensor(item) else to_pixels(item), batch))
        luts = map(controls.finish, _anchored_luts(_frames(pixels), method, controls, local))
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
        return from_pixels(apply_correction(pixels, luts[0], in_place=pixels is not image), image)
    if not _is_stack(image):
        return apply_correction(image, luts[0])
    if any(isinstance(lut, LocalLut) for lut in luts):
        import torch

        return torch.stack(list(map(apply_correction, image, luts)))
    return apply_lut(image, np.stack(luts))


def _anchored_luts(frames: list[Any], method: Method, controls: Controls, local: bool = False) -> list[Any]:
    luts: list[Correction] = []
    for pictures in _batches([ImageInMemory(frame) for frame in frames]):
        samples = list(_mapper(frames)(lambda picture: take_samples(method, picture), pictures))
        estimates = estimate_luts(method, samples)
        luts += map(controls.anchor, localize(method, samples, estimates) if local else estimates, pictures)
    return luts


def _batches(items: list[Item]) -> list[list[Item]]:
    return [items[start : start + _BATCH_SIZE] for start in range(0, len(items), _BATCH_SIZE)]


def _is_stack(item: Any) -> bool:
    return is_tensor(item) and item.ndim == 4


def _frames(items: list[Any]) -> list[Any]:
    return [frame for item in items for frame in (item if _is_stack(item) else [item])]


@dataclass
class ImageInMemory:
    image: Any

    @property
    def size(self) -> tuple[int, int]:
        if is_tensor(self.image):
            return self.image.shape[2], self.image.shape[1]
        return (self.image.shape[1], self.image.shape[0]) if isinstance(self.image, np.ndarray) else self.image.size

    def thumbnail(self, size: int) -> np.ndarray:
        return make_thumbnail(self.image, size)

    def block_means(self, block: int) -> np.ndarray:
        return block_means(self.image, block)

    def color_at(self, x: int, y: int) -> np.ndarray:
        rows, columns = spot_window(self.size, x, y)
        patch = self.image[:, rows, columns] if is_tensor(self.image) else to_pixels(self.image)[rows, columns]
        return make_thumbnail(patch, 1)[0, 0]
