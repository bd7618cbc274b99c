import numpy as np
import pytest
import torch
from skimage.color import deltaE_ciede2000, rgb2lab

from modeling_wblut.color import identity_lut, lab_to_srgb, srgb_to_lab
from modeling_wblut.evaluation.metrics import angular_error, ciede2000

# Sharma, Wu and Dalal (2005), Table 1: two Lab colours and their difference.
SHARMA = """
50 2.6772 -79.7751 50 0 -82.7485 2.0425
50 3.1571 -77.2803 50 0 -82.7485 2.8615
50 2.8361 -74.0200 50 0 -82.7485 3.4412
50 -1.3802 -84.2814 50 0 -82.7485 1.0000
50 -1.1848 -84.8006 50 0 -82.7485 1.0000
50 -0.9009 -85.5211 50 0 -82.7485 1.0000
50 0 0 50 -1 2 2.3669
50 -1 2 50 0 0 2.3669
50 2.49 -0.001 50 -2.49 0.0009 7.1792
50 2.49 -0.001 50 -2.49 0.0010 7.1792
50 2.49 -0.001 50 -2.49 0.0011 7.2195
50 2.49 -0.001 50 -2.49 0.0012 7.2195
50 -0.001 2.49 50 0.0009 -2.49 4.8045
50 -0.001 2.49 50 0.0010 -2.49 4.8045
50 -0.001 2.49 50 0.0011 -2.49 4.7461
50 2.5 0 50 0 -2.5 4.3065
50 2.5 0 73 25 -18 27.1492
50 2.5 0 61 -5 29 22.8977
50 2.5 0 56 -27 -3 31.9030
50 2.5 0 58 24 15 19.4535
50 2.5 0 50 3.1736 0.5854 1.0000
50 2.5 0 50 3.2972 0 1.0000
50 2.5 0 50 1.8634 0.5757 1.0000
50 2.5 0 50 3.2592 0.3350 1.0000
60.2574 -34.0099 36.2677 60.4626 -34.1751 39.4387 1.2644
63.0109 -31.0961 -5.8663 62.8187 -29.7946 -4.0864 1.2630
61.2901 3.7196 -5.3901 61.4292 2.2480 -4.9620 1.8731
35.0831 -44.1164 3.7933 35.0232 -40.0716 1.5901 1.8645
22.7233 20.0904 -46.6940 23.0331 14.9730 -42.5619 2.0373
36.4612 47.8580 18.3852 36.2715 50.5065 21.2231 1.4146
90.8027 -2.0831 1.4410 91.1528 -1.6435 0.0447 1.4441
90.9257 -0.5406 -0.9208 88.6381 -0.8985 -0.7239 1.5381
6.7747 -0.2908 -2.4247 5.8714 -0.0985 -2.2286 0.6377
2.0776 0.0795 -1.1350 0.9033 -0.0636 -0.5514 0.9082
"""


def test_ciede2000_gives_sharmas_published_values():
    table = np.array(SHARMA.split(), float).reshape(34, 7)
    np.testing.assert_allclose(ciede2000(table[:, :3], table[:, 3:6]), table[:, 6], atol=1e-4)


def test_srgb_differences_agree_with_scikit_image():
    first, second = np.random.default_rng(0).random((2, 50, 50, 3))
    expected = deltaE_ciede2000(rgb2lab(first), rgb2lab(second))
    assert ciede2000(srgb_to_lab(first), srgb_to_lab(second)).mean() == pytest.approx(expected.mean(), abs=0.01)


def test_angular_error():
    first, second = np.array([[1.0, 0, 0], [1, 1, 0], [0, 0, 0]]), np.array([[0.0, 2, 0], [3, 0, 0], [1, 1, 1]])
    np.testing.assert_allclose(angular_error(first, second), [90, 45, 0])


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_lab_round_trip(convert):
    nodes = identity_lut(9)
    np.testing.assert_allclose(lab_to_srgb(srgb_to_lab(convert(nodes))), nodes, atol=1e-4)
    np.testing.assert_allclose(srgb_to_lab(convert(nodes))[-1, -1, -1], [100, 0, 0], atol=1e-3)


def test_lab_has_gradients_at_black():
    black = torch.zeros(3, requires_grad=True)
    lab_to_srgb(srgb_to_lab(black)).sum().backward()
    np.testing.assert_allclose(black.grad, 1, atol=1e-3)
