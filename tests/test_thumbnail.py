import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from modeling_wblut.lookup_reference import reference_thumbnail
from modeling_wblut.thumbnail import make_thumbnail, thumbnail_batch
from tests.support.lookup_cases import CPU_VARIANTS, LAYOUTS, assert_near, check_thumbnail, make_images, noise


@pytest.mark.parametrize("size", [1, 7, 64])
def test_reference_is_adaptive_average_pooling(size):
    images = noise(2, 3, 45, 101)
    assert_near(reference_thumbnail(images, size), torch.nn.functional.adaptive_avg_pool2d(images, size), 2e-6)


@pytest.mark.parametrize(("dtype", "layout", "channels"), CPU_VARIANTS, ids=str)
@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(height=st.integers(2, 150), width=st.integers(2, 150), size=st.integers(1, 40))
def test_kernel_equals_reference(dtype, layout, channels, height, width, size):
    check_thumbnail(thumbnail_batch, LAYOUTS[layout](make_images(dtype, 2, channels, height, width)), size)


def test_every_kind_of_image_gives_the_same_bits():
    array = np.random.default_rng(0).integers(0, 256, (1500, 1601, 3), np.uint8)[:, 1:]  # large enough for strips
    expected = make_thumbnail(array, 64)
    planar = torch.from_numpy(array).permute(2, 0, 1).contiguous()
    assert (expected.shape, expected.dtype) == ((64, 64, 3), np.float32)
    assert np.array_equal(make_thumbnail(Image.fromarray(array), 64), expected)
    assert np.array_equal(make_thumbnail(planar, 64), expected)
    assert np.array_equal(thumbnail_batch(torch.stack([planar // 2, planar]), 64)[1].permute(1, 2, 0), expected)


def test_white_is_exactly_one_and_transparent_is_black():
    image = np.full((37, 91, 4), 255, np.uint8)
    assert (make_thumbnail(image[..., :3].copy(), 7) == 1).all()
    image[..., 3] = 0
    assert not make_thumbnail(image, 7).any()


def test_a_thumbnail_is_only_clamped():
    check_thumbnail(thumbnail_batch, make_images(torch.float32, 2, 3, 8, 8), 8)


def test_gradients_pass_through():
    images = noise(1, 3, 4, 4).requires_grad_()
    thumbnail_batch(images, 2).sum().backward()
    assert (images.grad == 0.25).all()


def test_reference_serves_where_the_kernels_are_missing(monkeypatch):
    array = make_images(torch.uint8, 20, 30, 3).numpy()
    expected = make_thumbnail(array, 8)
    monkeypatch.setattr("modeling_wblut.thumbnail.cpu", None)
    monkeypatch.setattr("modeling_wblut.lookup_torch.operators", None)
    np.testing.assert_allclose(make_thumbnail(array, 8), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("image", "size", "message"),
    [
        (np.zeros((0, 4, 3)), 8, "empty"),
        (np.zeros((4, 4, 3)), 0, "positive"),
        (torch.zeros(2, 3, 4, 4), 8, "one image"),
    ],
)
def test_mistakes_are_named(image, size, message):
    with pytest.raises(ValueError, match=message):
        make_thumbnail(image, size)
