"""Which tensors the CUDA kernels serve. A device's first call builds them and checks them against the reference."""

import threading
import warnings

import torch
from torch import Tensor

from modeling_wblut.kernels.cuda.launch import TYPES, Kernels, build
from modeling_wblut.lookup_reference import reference_backward, reference_lookup, reference_thumbnail

_lock = threading.Lock()
_loaded: "dict[torch.device, Kernels | str]" = {}  # or why there are none


def kernels_for(images: Tensor) -> Kernels | None:
    """The kernels that serve a tensor, or None if that is left to the reference."""
    if not images.is_cuda or images.dtype not in TYPES:
        return None
    if images.device not in _loaded and torch.cuda.is_current_stream_capturing():
        return None  # the check reads results back, which would end the capture
    kernels = load(images.device)
    return kernels if isinstance(kernels, Kernels) else None


def describe(device: torch.device) -> str:
    if not torch.cuda.is_available():
        return "none: " + (
            "PyTorch finds no GPU" if torch.backends.cuda.is_built() else "this PyTorch is built without CUDA"
        )
    device = torch.empty(0, device=device).device
    kernels = load(device)
    if isinstance(kernels, str):
        return f"PyTorch reference: {kernels}"
    return f"CUDA kernel on {torch.cuda.get_device_name(device)}: compiled with NVRTC, and equal to the reference"


def load(device: torch.device) -> Kernels | str:
    """A device's kernels, or why it has none. Each cause is warned of once."""
    if device not in _loaded:
        with _lock:
            if device not in _loaded:
                try:
                    kernels = build(device)
                    check(kernels, device)
                    _loaded[device] = kernels
                except Exception as error:  # whatever it is, the reference gives the same pixels
                    cause = " ".join(str(error).split()) or type(error).__name__
                    is_new = cause not in _loaded.values()
                    _loaded[device] = cause
                    if is_new:
                        warnings.warn(
                            f"wblut uses the slower PyTorch lookup on {device}: {cause}", RuntimeWarning, stacklevel=2
                        )
    return _loaded[device]


def check(kernels: Kernels, device: torch.device) -> None:
    """Compare each kernel with the reference on the CPU, on a small batch. The user's random state is left alone."""
    generator = torch.Generator("cpu").manual_seed(0)

    def noise(*shape: int) -> Tensor:
        return torch.rand(shape, generator=generator, dtype=torch.float32, device="cpu")

    def compare(name: str, actual: Tensor, expected: Tensor, tolerance: float) -> None:
        error = (actual.cpu().float() - expected.float()).abs().max().item()
        if not error <= tolerance * max(expected.float().abs().max().item(), 1):
            raise RuntimeError(f"the {name} kernel for {actual.dtype} differs from the reference by {error:.2g}")

    for dtype, size, layout in (
        (torch.uint8, 9, torch.channels_last),
        (torch.float32, 5, torch.contiguous_format),
        (torch.float16, 17, torch.channels_last),
    ):
        images = (noise(2, 3, 18, 22) * (255 if dtype == torch.uint8 else 1)).to(dtype, memory_format=layout)
        luts, tolerance = noise(2, size, size, size, 3), 1e-4 if dtype == torch.float32 else 5e-3
        there, luts_there = images.to(device), luts.to(device)
        compare(
            "lookup",
            kernels.lookup(there, luts_there, torch.empty_like(there)),
            reference_lookup(images, luts),
            tolerance,
        )
        compare(
            "thumbnail",
            kernels.thumbnail(there, luts_there.new_empty(2, 3, 5, 5)),
            reference_thumbnail(images, 5),
            1e-5,
        )
        if dtype.is_floating_point:
            gradients = torch.empty_like(there), torch.empty_like(luts_there)
            kernels.lookup_backward(there, there, luts_there, *gradients)
            for actual, expected in zip(gradients, reference_backward(images, images, luts), strict=True):
                compare("gradient", actual, expected, tolerance)
