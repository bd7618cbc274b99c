"""The `wblut::` operators, through which autograd, autocast and torch.compile see the kernels.

Images are (B, 3 or 4, H, W) and LUTs (1 or B, M, M, M, 3). Each operator picks its back end by device as it runs.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from modeling_wblut.images import MAX_LUT_SIZE, as_batch
from modeling_wblut.lookup_reference import compute_type, reference_backward, reference_lookup, reference_thumbnail

from . import cuda

try:
    from modeling_wblut.kernels import cpu
except ImportError:  # a GPU machine needs no Numba
    cpu = None  # type: ignore[assignment]

_HUGE_PAGE_BYTES = 1 << 22

_library = torch.library.Library("wblut", "DEF")  # `custom_op` would import torch._dynamo on its first call
for _schema in (
    "lookup(Tensor images, Tensor luts) -> Tensor",
    "lookup_backward(Tensor upstream, Tensor images, Tensor luts, bool for_images, bool for_luts) -> (Tensor, Tensor)",
    "thumbnail(Tensor images, int size) -> Tensor",
):
    _library.define(_schema, tags=(torch.Tag.pt2_compliant_tag,))
lookup = torch.ops.wblut.lookup.default
lookup_backward = torch.ops.wblut.lookup_backward.default
thumbnail = torch.ops.wblut.thumbnail.default


def describe(device: torch.device | str) -> str:
    device = torch.device(device)
    return (
        cuda.describe(device) if device.type == "cuda" else f"PyTorch reference: there is no kernel for {device.type}"
    )


def _check(images: Tensor, luts: Tensor) -> None:
    """`apply_lut` words the errors. This guards the raw pointers against whoever calls an operator directly."""
    count, size = luts.shape[:2]
    if not (
        as_batch(images) is images
        and luts.shape[2:] == (size, size, 3)
        and 2 <= size <= MAX_LUT_SIZE
        and count in (1, len(images))
        and (luts.device, luts.dtype) == (images.device, compute_type(images))
    ):
        raise ValueError("wblut::lookup needs (B, C, H, W) images and (1 or B, M, M, M, 3) LUTs on one device")


def _new_images(images: Tensor) -> Tensor:
    layout = torch.channels_last if images.stride(1) == 1 else torch.contiguous_format
    return torch.empty_like(images, memory_format=layout)


def _new_gradients(_: Tensor, images: Tensor, luts: Tensor, for_images: bool, for_luts: bool) -> tuple[Tensor, Tensor]:
    return _new_images(images) if for_images else images.new_empty(0), luts.new_empty(luts.shape if for_luts else 0)


def _new_thumbnails(images: Tensor, size: int) -> Tensor:
    return images.new_empty((images.shape[0], 3, size, size), dtype=torch.float32)


def _on_huge_pages(empty: Tensor) -> Tensor:
    """NumPy asks Linux for huge pages and torch does not, which makes a large result nine times slower to touch."""
    if empty.nbytes < _HUGE_PAGE_BYTES:
        return empty
    array = empty.numpy()
    return torch.from_numpy(np.ndarray(array.shape, array.dtype, strides=array.strides))


def _widened(images: Tensor) -> Tensor:
    return images.float() if images.dtype in (torch.float16, torch.bfloat16) else images


def _pixels(images: Tensor) -> np.ndarray:
    return images.numpy(force=True).transpose(0, 2, 3, 1)


def _lookup(images: Tensor, luts: Tensor) -> Tensor:
    _check(images, luts)
    out = _new_images(images)
    if not images.numel():
        return out
    if images.is_cpu and cpu is not None:
        wide = _widened(images)
        result = _on_huge_pages(out if wide is images else _new_images(wide))
        cpu.lookup(_pixels(wide), luts.numpy(force=True), _pixels(result))
        return result if wide is images else out.copy_(result)
    if kernels := cuda.kernels_for(images):
        return kernels.lookup(images, luts, out)
    return out.copy_(reference_lookup(images, luts))


def _lookup_backward(
    upstream: Tensor, images: Tensor, luts: Tensor, for_images: bool, for_luts: bool
) -> tuple[Tensor, Tensor]:
    _check(images, luts)
    if (upstream.shape, upstream.dtype, upstream.device) != (
        images.shape,
        images.dtype,
        images.device,
    ) or not images.is_floating_point():
        raise ValueError("wblut::lookup_backward needs float images, and a gradient of their shape, type and device")
    image_gradient, lut_gradient = _new_gradients(upstream, images, luts, for_images, for_luts)
    if not images.numel():
        return image_gradient, lut_gradient.zero_()
    if images.is_cpu and cpu is not None:
        wide = _widened(images)
        result = _on_huge_pages(_new_images(wide)) if for_images else image_gradient
        cpu.lookup_backward(
            _pixels(_widened(upstream)),
            _pixels(wide),
            luts.numpy(force=True),
            _pixels(result) if for_images else None,
            lut_gradient.numpy() if for_luts else None,
        )
        image_gradient = result if wide is images else image_gradient.copy_(result)
    # The CUDA kernel adds with atomics, whose order changes from run to run.
    elif not (for_luts and torch.are_deterministic_algorithms_enabled()) and (kernels := cuda.kernels_for(images)):
        kernels.lookup_backward(
            upstream, images, luts, image_gradient if for_images else None, lut_gradient if for_luts else None
        )
    else:
        gradients = reference_backward(upstream, images, luts)
        for target, gradient in zip((image_gradient, lut_gradient), gradients, strict=True):
            if target.numel():
                target.copy_(gradient)
    if for_images and images.shape[1] == 4:
        image_gradient[:, 3] = upstream[:, 3]
    return image_gradient, lut_gradient


def _thumbnail(images: Tensor, size: int) -> Tensor:
    if as_batch(images) is not images or min(*images.shape[2:], size) < 1:
        raise ValueError("wblut::thumbnail needs (B, C, H, W) images with pixels, and a positive size")
    out = _new_thumbnails(images, size)
    if not len(images):
        return out
    if images.is_cpu and cpu is not None:
        return out.copy_(torch.from_numpy(cpu.thumbnail(_pixels(_widened(images)), size)).permute(0, 3, 1, 2))
    if kernels := cuda.kernels_for(images):
        return kernels.thumbnail(images, out)
    return out.copy_(reference_thumbnail(images, size))


def _save_inputs(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _differentiate(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    if torch.is_grad_enabled():  # the gradient is itself to be differentiated
        gradients = reference_backward(upstream, *ctx.saved_tensors)
    else:
        gradients = lookup_backward(upstream, *ctx.saved_tensors, *ctx.needs_input_grad)
    return tuple(gradient if needed else None for gradient, needed in zip(gradients, ctx.needs_input_grad, strict=True))


_library.impl("lookup", _lookup, "CompositeExplicitAutograd")
_library.impl("lookup_backward", _lookup_backward, "CompositeExplicitAutograd")
_library.impl("thumbnail", _thumbnail, "CompositeExplicitAutograd")
torch.library.register_fake(lookup, lambda images, luts: _new_images(images), lib=_library)
torch.library.register_fake(lookup_backward, _new_gradients, lib=_library)
torch.library.register_fake(thumbnail, _new_thumbnails, lib=_library)
torch.library.register_autograd(lookup, _differentiate, setup_context=_save_inputs, lib=_library)
