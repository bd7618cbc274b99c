import numpy as np
import pytest

from modeling_wblut.simulation.graphics import draw_graphic

PHOTO = np.random.default_rng(0).integers(0, 256, (96, 128, 3), dtype=np.uint8)


def draw(seed):
    return draw_graphic(np.random.default_rng(seed), PHOTO)


@pytest.fixture(scope="module")
def graphics():
    return [draw(seed) for seed in range(150)]


def test_the_same_seed_gives_the_same_picture(graphics):
    for seed in range(40):
        np.testing.assert_array_equal(draw(seed), graphics[seed])


def test_pictures_are_small_rgb_bytes(graphics):
    for graphic in graphics:
        assert graphic.dtype == np.uint8
        assert graphic.shape[2:] == (3,)
        assert max(graphic.shape) == 224


def test_pictures_vary_in_content_shape_brightness_and_tint(graphics):
    assert len({graphic.tobytes() for graphic in graphics}) == len(graphics)
    assert len({graphic.shape for graphic in graphics}) >= 8
    means = np.array([graphic.mean((0, 1)) for graphic in graphics])
    brightness, warmth = means.mean(1), means[:, 0] - means[:, 2]
    assert brightness.min() < 50 and brightness.max() > 230
    assert warmth.min() < -60 and warmth.max() > 60
