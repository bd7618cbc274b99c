import numpy as np
import pytest

from modeling_wblut import Cast, estimate
from modeling_wblut.color import identity_lut
from modeling_wblut.luts import shift_white
from tests.support.gray_world import WARM, GrayWorld, scene


@pytest.mark.parametrize(
    "temperature, tint, words",
    [(60, 0, "60 mired warm, neutral"), (-25, -12, "25 mired cool, 12 green"), (0, 30, "neutral, 30 magenta")],
)
def test_the_cast_is_the_opposite_of_its_correction(temperature, tint, words):
    cast = Cast.removed_by(shift_white(identity_lut(33), -temperature, -tint))
    assert (cast.temperature, cast.tint) == pytest.approx((temperature, tint), abs=0.5)
    assert str(Cast(temperature, tint, cast.card)) == words


def test_the_identity_removes_no_cast():
    assert str(Cast.removed_by(identity_lut(9))) == "neutral"


@pytest.mark.parametrize(
    "image, doubts",
    [
        (scene(), []),
        (scene(WARM), []),
        (scene((1.4, 0.4, 1.4)), ["extreme"]),
        (np.concatenate([scene((1.4, 1, 0.6)), scene((0.6, 1, 1.4))]), ["unstable"]),
        (np.concatenate([scene(WARM), scene(WARM) * 0]), []),
    ],
    ids=["gray", "ordinary cast", "stage light", "sunset over water", "half black"],
)
def test_doubts(image, doubts):
    assert list(estimate(image, GrayWorld()).doubts) == doubts
