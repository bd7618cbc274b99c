import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.fx.experimental.proxy_tensor import make_fx

from modeling_wblut import apply_lut, operators
from modeling_wblut.color import identity_lut
from modeling_wblut.lookup import describe_backend
from modeling_wblut.lookup_reference import reference_backward, reference_lookup
from tests.support.lookup_cases import (
    CPU_VARIANTS,
    LAYOUTS,
    assert_near,
    check_backward,
    check_forward,
    check_offsets_past_32_bits,
    make_images,
    make_luts,
    noise,
)

LUT = make_luts(1, 9)[0].numpy()


def make_array(dtype=torch.uint8, height=20, width=30, channels=3):
    return make_images(dtype, height, width, channels).numpy()


def test_reference_equals_grid_sample():
    images, luts = noise(2, 3, 9, 11).double() * 1.2 - 0.1, make_luts(2, 7).double()
    grid = images.permute(0, 2, 3, 1)[:, None] * 2 - 1
    expected = torch.nn.functional.grid_sample(
        luts.permute(0, 4, 1, 2, 3), grid, padding_mode="border", align_corners=True
    )
    assert_near(reference_lookup(images, luts), expected[:, :, 0], 1e-12)


def test_lut_is_indexed_blue_green_red():
    lut = np.zeros((2, 2, 2, 3), np.float32)
    lut[0, 0, 1] = 0.2, 0.4, 1.0
    pixels = np.array([[[255, 0, 0], [0, 0, 255], [51, 0, 0]]], np.uint8)
    assert apply_lut(pixels, lut).tolist() == [[[51, 102, 255], [0, 0, 0], [10, 20, 51]]]


@pytest.mark.parametrize(("dtype", "layout", "channels"), CPU_VARIANTS, ids=str)
@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(
    size=st.integers(2, 40),
    count=st.integers(1, 3),
    height=st.integers(2, 5),
    width=st.integers(2, 600),
    shared=st.booleans(),
)
def test_kernel_equals_reference(dtype, layout, channels, size, count, height, width, shared):
    images = LAYOUTS[layout](make_images(dtype, count, channels, height, width))
    check_forward(apply_lut, images, make_luts(1 if shared else count, size))


@pytest.mark.parametrize(
    ("shape", "luts", "size"), [((3, 3, 7, 41), 3, 9), ((2, 4, 5, 9), 1, 2), ((2, 3, 513, 513), 1, 5)]
)
def test_gradients_equal_reference(shape, luts, size):
    check_backward(apply_lut, make_images(torch.float32, *shape), make_luts(luts, size))


def test_gradients_of_half_and_strided_images():
    check_backward(apply_lut, make_images(torch.bfloat16, 2, 3, 7, 9), make_luts(2, 4))
    images, luts = LAYOUTS["transposed"](noise(2, 3, 7, 9)).requires_grad_(), make_luts(2, 4).requires_grad_()
    gradients = torch.autograd.grad(apply_lut(images, luts).sum(), (images, luts))  # the upstream gradient has no steps
    torch.testing.assert_close(gradients, reference_backward(torch.ones_like(images), images, luts))


def test_first_and_second_derivatives_equal_finite_differences():
    inputs = (noise(2, 3, 2, 2).double().requires_grad_(), make_luts(2, 2).double().requires_grad_())
    assert torch.autograd.gradcheck(apply_lut, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(apply_lut, inputs)


def test_function_transforms():
    images, luts = noise(2, 3, 4, 5), make_luts(2, 3)
    each = torch.vmap(torch.func.grad(lambda lut, image: apply_lut(image, lut).sum()))(luts, images)
    assert_near(each, reference_backward(torch.ones_like(images), images, luts)[1], 1e-5)


def test_operators_pass_opcheck():
    images, luts = noise(2, 3, 4, 5), make_luts(2, 3)
    torch.library.opcheck(operators.lookup, (images.clone().requires_grad_(), luts.clone().requires_grad_()))
    torch.library.opcheck(operators.lookup_backward, (images, images, luts, False, True))
    torch.library.opcheck(operators.thumbnail, (images, 3))


def test_onnx_export_gets_plain_operators(monkeypatch):
    monkeypatch.setattr(torch.onnx, "is_in_onnx_export", lambda: True)
    graph = str(make_fx(lambda images, luts: apply_lut(images, luts))(noise(2, 3, 4, 5), make_luts(2, 3)).graph)
    assert "aten.index" in graph and "wblut" not in graph


def test_compiles_to_one_graph_and_ignores_autocast():
    images, luts = noise(2, 3, 4, 5), make_luts(2, 3)
    check_backward(torch.compile(apply_lut, fullgraph=True, backend="aot_eager"), images, luts)
    with torch.autocast("cpu"):
        check_forward(apply_lut, images, luts)


@pytest.mark.parametrize("size", [2, 9, 13, 33, 64])
def test_identity_is_exact(size):
    levels = np.random.default_rng(0).permuted(np.tile(np.arange(65536), (3, 1)), axis=1).T.reshape(256, 256, 3).copy()
    for image in (levels.astype(np.uint8), levels.astype(np.uint16), np.float32(levels / 65535), levels / 65535):
        assert np.array_equal(apply_lut(image, identity_lut(size)), image)


def test_every_alpha_is_untouched():
    image = np.zeros((256, 256, 4), np.uint16)
    image[..., 3] = np.arange(65536).reshape(256, 256)
    for pixels in (image, image.astype(np.uint8)):
        assert np.array_equal(apply_lut(pixels, LUT)[..., 3], pixels[..., 3])


def test_nan_counts_as_black_and_the_rest_is_clamped():
    wild = np.array([[[np.nan, np.inf, -np.inf], [1e30, -3, 2]]], np.float32)
    np.testing.assert_allclose(apply_lut(wild, LUT), [[LUT[0, -1, 0], LUT[-1, 0, -1]]], atol=1e-6)


def test_a_pixel_gets_the_same_colour_whatever_its_way_in():
    image = make_array(height=700, width=700)  # large enough for strips
    whole = apply_lut(image, LUT)
    planar = torch.from_numpy(image).permute(2, 0, 1).contiguous()
    assert np.array_equal(apply_lut(planar, LUT).permute(1, 2, 0), whole)
    assert np.array_equal(apply_lut(torch.stack([planar] * 3), LUT)[2].permute(1, 2, 0), whole)
    assert np.array_equal(apply_lut(image[5:9, 3:40], torch.from_numpy(LUT)), whole[5:9, 3:40])
    assert np.array_equal(apply_lut(image[::-1, ::-2], LUT), whole[::-1, ::-2])
    assert np.array_equal(apply_lut([image, planar], LUT)[0], whole)


@pytest.mark.parametrize("dtype", [">u2", "float16", ">f4"])
def test_other_array_types_come_back(dtype):
    image = (make_array(torch.uint16) if dtype == ">u2" else noise(4, 5, 3).numpy()).astype(dtype)
    result = apply_lut(image, LUT)
    assert result.dtype == image.dtype
    np.testing.assert_allclose(result, apply_lut(image.astype("u2" if dtype == ">u2" else "f4"), LUT), atol=1e-3)
    assert np.array_equal(apply_lut(image, LUT, out=image), result)


def test_out_may_be_or_overlap_the_input():
    image = make_array(channels=4)
    expected = apply_lut(image, LUT)
    assert np.array_equal(expected[..., 3], image[..., 3])
    shifted = image.copy()
    apply_lut(shifted[:-1], LUT, out=shifted[1:])
    assert np.array_equal(shifted[1:], expected[:-1])
    assert apply_lut(image, LUT, out=image) is image
    assert np.array_equal(image, expected)


def test_offsets_past_32_bits():
    check_offsets_past_32_bits("cpu")


def test_empty_images_come_back_empty():
    assert apply_lut(np.zeros((0, 4, 3), np.uint8), LUT).shape == (0, 4, 3)
    assert apply_lut(np.zeros((4, 0, 3), np.uint8), LUT).shape == (4, 0, 3)
    lut = torch.tensor(LUT, requires_grad=True)
    apply_lut(torch.zeros(0, 3, 4, 4), lut).sum().backward()
    assert not lut.grad.any()


@pytest.mark.parametrize(
    ("image", "lut", "options", "error", "message"),
    [
        ("photo.jpg", LUT, {}, TypeError, "not str"),
        (np.zeros((4, 4)), LUT, {}, ValueError, r"\(H, W, 3\)"),
        (np.zeros((4, 4, 3), int), LUT, {}, TypeError, "int64"),
        (torch.zeros(8, 8, 3), LUT, {}, ValueError, r"\(C, H, W\)"),
        (torch.zeros(3, 3, 8, 8), make_luts(2, 3), {}, ValueError, "2 LUTs for 3"),
        (make_array(), LUT[:, :, :5], {}, ValueError, r"\(M, M, M, 3\)"),
        (make_array(), LUT[:1, :1, :1], {}, ValueError, "from 2"),
        (make_array(), np.uint8(identity_lut(3) * 255), {}, TypeError, "floats"),
        (make_array(), np.where(LUT > 1.5, np.nan, LUT), {}, ValueError, "NaN"),
        (make_array(), LUT, {"out": make_array(width=29)}, ValueError, "out must"),
        (make_array(), LUT, {"out": np.broadcast_to(make_array(), (20, 30, 3))}, ValueError, "writable"),
        (torch.zeros(3, 4, 4), LUT, {"out": make_array()}, TypeError, "NumPy image"),
    ],
)
def test_mistakes_are_named(image, lut, options, error, message):
    with pytest.raises(error, match=message):
        apply_lut(image, lut, **options)


def test_operator_refuses_what_it_would_read_past():
    with pytest.raises(ValueError, match="wblut::lookup"):
        operators.lookup(torch.zeros(3, 3, 4, 4), make_luts(2, 3))


def test_reference_serves_where_the_kernels_are_missing(monkeypatch):
    image = make_array(channels=4)
    expected = apply_lut(image, LUT)
    assert describe_backend().startswith("Numba kernels")
    monkeypatch.setattr("modeling_wblut.lookup.cpu", None)
    monkeypatch.setattr(operators, "cpu", None)
    check_backward(apply_lut, make_images(torch.float32, 2, 4, 5, 7), make_luts(2, 4))
    monkeypatch.setattr("modeling_wblut.lookup_torch.operators", None)
    assert_near(torch.from_numpy(apply_lut(image, LUT)), torch.from_numpy(expected), 1)
    assert describe_backend().startswith("PyTorch reference")
