import numpy as np
import pytest

from modeling_wblut import Abilities, Cast, estimate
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
        (np.concatenate([scene(WARM), scene(WARM) * 0]), []),
    ],
    ids=["gray", "ordinary cast", "stage light", "half black"],
)
def test_doubts(image, doubts):
    assert list(estimate(image, GrayWorld()).doubts) == doubts


class Opinionated(GrayWorld):
    """Leaves every picture alone, with the given remarks, and counts its passes."""

    abilities = Abilities(assesses=True)

    def __init__(self, *remarks):
        super().__init__()
        self.remarks, self.passes = remarks, 0

    def assess(self, thumbnails):
        self.passes += 1
        forced = self.predict_luts(thumbnails)
        return np.stack([identity_lut(forced.shape[1])] * len(forced)), forced, np.array([self.remarks] * len(forced))


@pytest.mark.parametrize(
    "remarks, left_alone, doubts",
    [
        ((1, 0, 0, 0), "looks intended", ()),
        ((0, 1, 0, 0), "not a photo", ()),
        ((0, 0, 1, 0), None, ("uncertain",)),
        ((0, 0, 0, 1), None, ("cast left in",)),
    ],
)
def test_a_methods_remarks_come_from_one_pass(remarks, left_alone, doubts):
    method = Opinionated(*remarks)
    finding = estimate(scene(WARM), method)
    assert (finding.left_alone, finding.doubts, str(finding.cast), method.passes) == (left_alone, doubts, "neutral", 1)


def test_force_corrects_what_was_left_alone():
    finding = estimate(scene(WARM), Opinionated(1, 0, 0, 1), force=True)
    assert (finding.left_alone, finding.doubts) == (None, ())
    np.testing.assert_array_equal(finding.lut, estimate(scene(WARM), GrayWorld()).lut)
