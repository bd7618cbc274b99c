"""Inputs and checks that the CPU tests, the host build of lookup.cu and the GPU script share. It needs only torch."""

import torch

from modeling_wblut import apply_lut
from modeling_wblut.images import peak_of
from modeling_wblut.lookup_reference import reference_lookup, reference_thumbnail
from modeling_wblut.thumbnail import thumbnail_batch

DTYPES = (torch.uint8, torch.uint16, torch.float16, torch.bfloat16, torch.float32)
TOLERANCES = {torch.uint8: 1, torch.uint16: 1, torch.float16: 2e-3, torch.bfloat16: 2e-2, torch.float32: 1e-5}
LAYOUTS = {
    "planar": lambda images: images,
    "interleaved": lambda images: images.contiguous(memory_format=torch.channels_last),
    "cropped": lambda images: torch.cat([images, images], 3)[..., : images.shape[3]],
    "transposed": lambda images: images.mT.contiguous().mT,
    "unaligned": lambda images: torch.cat([images.flatten()[:1], images.flatten()])[1:].view(images.shape),
    "padded": lambda images: LAYOUTS["interleaved"](torch.cat([images, images[:, :1]], 1))[:, :-1],
}
# Each is a kernel to compile, so these cover every type, layout and channel count, but not every combination.
CPU_VARIANTS = [
    (torch.uint8, "interleaved", 3),
    (torch.uint8, "interleaved", 4),
    (torch.uint8, "padded", 3),
    (torch.uint8, "planar", 3),
    (torch.uint8, "transposed", 3),
    (torch.uint16, "interleaved", 3),
    (torch.float32, "interleaved", 3),
    (torch.float32, "cropped", 3),
    (torch.float16, "planar", 4),
    (torch.bfloat16, "planar", 3),
]


def noise(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


def make_images(dtype, *shape):
    """Noise with both ends of the range; floats also leave it, and hold NaN and infinities."""
    images = noise(*shape) * 1.2 - 0.1
    if not dtype.is_floating_point:
        return (images.clamp(0, 1) * peak_of(torch.empty(0, dtype=dtype))).round().to(dtype)
    specials = torch.tensor([0, 1, torch.nan, torch.inf, -torch.inf, 1e30, -1e30])[: images.numel()]
    images.view(-1)[: len(specials)] = specials
    return images.to(dtype)


def make_luts(count, size):
    """Gentle slopes with rough nodes, some outside 0..1: a wrong node shows, and float32 still resolves 1e-5."""
    levels = torch.linspace(-0.1, 1.1, size)
    ramps = torch.stack(torch.meshgrid(levels, levels, levels, indexing="ij"), -1)
    return ramps + (noise(count, size, size, size, 3, seed=1) - 0.5) * min(1, 8 / size)


def assert_near(actual, expected, tolerance):
    assert actual.dtype == expected.dtype
    torch.testing.assert_close(actual.cpu().double(), expected.cpu().double(), rtol=0, atol=tolerance, equal_nan=True)


def check_forward(lookup, images, luts):
    assert_near(lookup(images, luts), reference_lookup(images.cpu(), luts.cpu()), TOLERANCES[images.dtype])


def check_backward(lookup, images, luts):
    """Both gradients, together and each alone, against autograd through the reference."""
    upstream = (noise(*images.shape, seed=2) - 0.5).to(images.dtype)
    inputs = [tensor.cpu().detach().requires_grad_() for tensor in (images, luts)]
    expected = torch.autograd.grad(reference_lookup(*inputs), inputs, upstream)
    for wanted in ((0, 1), (0,), (1,)):
        inputs = [tensor.detach().requires_grad_(index in wanted) for index, tensor in enumerate((images, luts))]
        gradients = torch.autograd.grad(
            lookup(*inputs), [inputs[index] for index in wanted], upstream.to(images.device)
        )
        for index, gradient in zip(wanted, gradients, strict=True):
            assert_near(
                gradient, expected[index], TOLERANCES[gradient.dtype] * 2 * max(expected[index].abs().max().item(), 1)
            )


def check_thumbnail(thumbnail, images, size):
    assert_near(thumbnail(images, size), reference_thumbnail(images.cpu(), size), 2e-6)


def check_cuda_source(device, dtype, layout):
    """lookup.cu's branches: quads with and without a tail, alpha, LUTs in and beyond shared memory, shared or not."""
    for shape, count, size in (
        ((2, 3, 36, 61), 2, 9),
        ((3, 4, 6, 10), 1, 17),
        ((1, 3, 7, 9), 1, 2),
        ((2, 4, 5, 3), 2, 15),
        ((1, 3, 1, 1), 1, 3),
    ):
        images, luts = LAYOUTS[layout](make_images(dtype, *shape).to(device)), make_luts(count, size).to(device)
        check_forward(apply_lut, images, luts)
        check_thumbnail(thumbnail_batch, images, 5)
        if dtype.is_floating_point:
            check_backward(apply_lut, images, luts)


def check_offsets_past_32_bits(device):
    """Two small images that lie 4 GB apart. Nothing between them is touched."""
    shape, steps = (2, 3, 4, 8), (2**32 + 96, 32, 8, 1)
    images = torch.empty_strided(shape, steps, dtype=torch.uint8, device=device).copy_(make_images(torch.uint8, *shape))
    for view in (images, images.permute(2, 1, 0, 3)):
        check_forward(apply_lut, view, make_luts(1, 5).to(device))
        check_thumbnail(thumbnail_batch, view, 2)
