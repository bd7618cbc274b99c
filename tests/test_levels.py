import numpy as np
import pytest
from skimage import data

import modeling_wblut as wb
from modeling_wblut.color import linear_to_srgb, srgb_to_linear
from modeling_wblut.luts import shift_light

PHOTO = data.astronaut()[::2, ::2] / np.float32(255)
FADED = PHOTO * np.float32([0.65, 0.6, 0.5]) + np.float32([0.3, 0.15, 0.2])


class Unchanged:
    thumbnail_size = 16

    def predict_luts(self, thumbnails):
        return np.stack([wb.identity_lut(2)] * len(thumbnails))


def restored(image, **controls):
    return wb.correct(image, Unchanged(), levels=True, **controls)


def test_a_faded_print_gets_its_colours_back():
    assert np.abs(FADED - PHOTO).mean() > 0.1
    assert np.abs(restored(FADED) - PHOTO).mean() < 0.025
    assert np.allclose(restored(FADED, strength=0), FADED, atol=1e-5)


@pytest.mark.parametrize("borders", [[1.0], [0.02], [0.95, 0.05]])
def test_borders_are_ignored(borders):
    framed = FADED
    for shade in borders:
        framed = np.pad(framed, ((16, 24), (16, 16), (0, 0)), constant_values=shade)
    edge = 16 * len(borders)
    assert np.abs(restored(framed)[edge : edge + 256, edge : edge + 256] - PHOTO).mean() < 0.03


@pytest.mark.parametrize("scene", [PHOTO * 0.25 + 0.55, PHOTO * 0.35, PHOTO, np.full((9, 9, 3), 0.5), PHOTO[:1, :1]])
def test_fog_low_key_and_whole_pictures_keep_their_look(scene):
    result = restored(scene)
    assert abs(result.mean() - scene.mean()) < 0.07
    assert result.std() < 2.2 * scene.std() + 0.01 and np.ptp(result) < np.ptp(scene) + 0.3


def test_the_method_sees_the_restored_picture():
    result = wb.correct(FADED, "grw", levels=True)
    assert np.abs(result - wb.correct(PHOTO, "grw")).mean() < 0.03


def test_the_cast_of_a_steep_lut_is_found():
    finding = wb.estimate(PHOTO * np.float32([0.3, 0.6, 0.7]) + np.float32([0, 0.2, 0.25]), "grw", levels=True)
    assert np.allclose(wb.apply_lut(finding.cast.card[None, None], finding.lut), 0.5, atol=0.005)


def test_temperature_undoes_deep_tungsten():
    gray = np.full((1, 1, 3), 0.5, np.float32)
    lamplit = linear_to_srgb(shift_light(srgb_to_linear(gray), np.float32([250, 0])))
    assert np.ptp(lamplit) > 0.5 and np.ptp(wb.correct(lamplit, Unchanged(), temperature=-250)) < 0.01
