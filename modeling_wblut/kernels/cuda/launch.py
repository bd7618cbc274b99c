"""Compile lookup.cu for a device, and launch it on tensors."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from modeling_wblut.kernels.cache import cached
from modeling_wblut.kernels.view import View, join_rows

from .driver import Module, compile_source, load_driver, load_nvrtc, target_for

SOURCE = Path(__file__).with_name("lookup.cu")
TYPES = {getattr(torch, name): name for name in ("uint8", "uint16", "float16", "bfloat16", "float32")}
KERNEL_NAMES = [
    f"{function}_{name}"
    for function in ("forward", "backward", "thumbnail")
    for dtype, name in TYPES.items()
    if function != "backward" or dtype.is_floating_point
]

# As in lookup.cu.
_THREADS, _WARP, _QUAD = 256, 32, 4
_STRIDED, _PLANAR, _INTERLEAVED = range(3)
_JOB = struct.Struct("25q")

_MAX_STAGED_BYTES = 40 * 1024  # a block has 48 KB, of which the backward kernel declares 7
_BLOCKS_PER_MULTIPROCESSOR = 16  # a few waves: more would stage the LUT more often, fewer would leave a long tail
_NO_VIEW = View(0, 0, 0, 0, 0)


def _view(images: Tensor) -> View:
    item, channel, row, pixel = images.stride()
    return View(images.data_ptr(), item if images.shape[0] > 1 else 0, row, pixel, channel)


def _layout(view: View, height: int, channels: int, element_size: int) -> int:
    if height != 1 or view.address % (_QUAD * element_size) or view.item % _QUAD:
        return _STRIDED
    if view.pixel == 1 and view.channel % _QUAD == 0:
        return _PLANAR
    return _INTERLEAVED if (view.pixel, view.channel) == (channels, 1) else _STRIDED


@dataclass
class Kernels:
    """The kernels of one device. Tensors are not empty, and have been checked by the operators."""

    module: Module
    multiprocessors: int
    current_stream: Callable[[], int]

    def lookup(self, images: Tensor, luts: Tensor, out: Tensor) -> Tensor:
        self._launch_lookup("forward", images, luts, [_view(images), _view(out)], 0, stage=True)
        return out

    def lookup_backward(
        self, upstream: Tensor, images: Tensor, luts: Tensor, image_gradient: Tensor | None, lut_gradient: Tensor | None
    ) -> None:
        """Fill the colour channels of `image_gradient` and the contiguous `lut_gradient`, where given."""
        views = [_view(images), _NO_VIEW if image_gradient is None else _view(image_gradient), _view(upstream)]
        sums = 0 if lut_gradient is None else lut_gradient.zero_().data_ptr()
        self._launch_lookup("backward", images, luts, views, sums, stage=lut_gradient is not None)

    def thumbnail(self, images: Tensor, out: Tensor) -> Tensor:
        (count, channels, height, width), size = images.shape, out.shape[2]
        blocks = -(-size * size * _WARP // _THREADS)
        job = _JOB.pack(*_view(images), *_view(out), *_NO_VIEW, height, width, channels, size, 0, 0, 0, blocks, 0, 0)
        self.module.launch(f"thumbnail_{TYPES[images.dtype]}", count * blocks, _THREADS, 0, self.current_stream(), job)
        return out

    def _launch_lookup(
        self, function: str, images: Tensor, luts: Tensor, views: list[View], sums: int, stage: bool
    ) -> None:
        count, channels, height, width = images.shape
        height, width = join_rows(height, width, *views)
        source, target = (_layout(view, height, channels, images.element_size()) for view in views[:2])
        luts, size = luts.contiguous(), luts.shape[1]
        floats = 3 * size**3
        shared_bytes = 4 * floats if stage and 4 * floats <= _MAX_STAGED_BYTES else 0
        blocks = min(
            -(-height * width // (_THREADS * _QUAD)), -(-self.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR // count)
        )
        job = _JOB.pack(
            *views[0], *views[1], *(views[2] if len(views) > 2 else _NO_VIEW),
            height, width, channels, size,
            luts.data_ptr(), sums, floats if luts.shape[0] > 1 else 0,
            blocks, shared_bytes > 0, source if source == target else _STRIDED,
        )  # fmt: skip
        self.module.launch(
            f"{function}_{TYPES[images.dtype]}", count * blocks, _THREADS, shared_bytes, self.current_stream(), job
        )


def code_for(capability: int, cuda_version: str) -> bytes:
    """The compiled kernels for a compute capability, such as 90 for 9.0."""
    source = SOURCE.read_bytes()

    def compile_it() -> bytes:
        nvrtc = load_nvrtc(int(cuda_version.split(".")[0]))
        return compile_source(nvrtc, source, target_for(nvrtc, capability))

    return cached(f"lookup-sm_{capability}", (source, cuda_version), compile_it)


def build(device: torch.device) -> Kernels:
    if torch.version.cuda is None:
        raise RuntimeError("this PyTorch is not built for NVIDIA's CUDA")
    gpu = torch.cuda.get_device_properties(device)
    module = Module(load_driver(), device.index, code_for(10 * gpu.major + gpu.minor, torch.version.cuda), KERNEL_NAMES)
    return Kernels(module, gpu.multi_processor_count, lambda: torch.cuda.current_stream(device).cuda_stream)
