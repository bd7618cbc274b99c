"""The augmentation: its kinds of input, and its seeding in workers."""

import pickle
from types import SimpleNamespace

import datasets
import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader

from modeling_wblut import RandomCast

GRAY = np.full((6, 5, 3), 128, np.uint8)
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 5, 3), np.uint8)


def colours(pictures):
    return [tuple(np.asarray(picture)[0, 0].tolist()) for picture in pictures]


def test_every_kind_of_image_gets_the_same_cast_and_keeps_its_kind():
    expected = RandomCast(3)(PIXELS)
    assert expected.dtype == np.uint8 and np.abs(expected - PIXELS.astype(int)).mean() > 2
    np.testing.assert_array_equal(RandomCast(3)(Image.fromarray(PIXELS)), expected)
    tensor = torch.from_numpy(PIXELS).permute(2, 0, 1)
    np.testing.assert_allclose(RandomCast(3)(tensor).permute(1, 2, 0).int(), expected, atol=1)
    floats = RandomCast(3)(tensor / 255)
    np.testing.assert_allclose(floats.permute(1, 2, 0) * 255, expected, atol=0.6)
    assert 0 <= floats.min() <= floats.max() <= 1


def test_each_item_of_a_batch_gets_its_own():
    expected = colours(RandomCast(0)([GRAY] * 8))
    assert len(set(expected)) == 8 and expected != colours(RandomCast(1)([GRAY] * 8))
    assert colours(RandomCast(0)(np.stack([GRAY] * 8))) == expected
    batch = RandomCast(0)(torch.full((8, 3, 6, 5), 128, dtype=torch.uint8))
    np.testing.assert_allclose(colours(batch.permute(0, 2, 3, 1)), expected, atol=1)


def test_options_and_labels():
    unchanged = [np.array_equal(picture, PIXELS) for picture in RandomCast(0, p=0.25)([PIXELS] * 80)]
    assert 50 < sum(unchanged) < 70
    lamps = np.array(colours(RandomCast(0, kinds="lamp")([GRAY] * 20)))
    assert (lamps[:, 0] > lamps[:, 2]).mean() > 0.8
    assert RandomCast(0)(GRAY, "label")[1] == "label"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: RandomCast(p=2), "p must"),
        (lambda: RandomCast(kinds=("sun",)), "kinds must"),
        (lambda: RandomCast()(torch.randn(2, 3, 8, 8)), "normalised"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_workers_and_epochs_differ_and_the_seed_repeats_them():
    def epochs():
        loader = DataLoader([GRAY] * 2, batch_size=None, collate_fn=RandomCast(0), num_workers=2)
        return colours([*loader, *loader])

    first = epochs()
    assert len(set(first)) == 4 and first == epochs()


def test_pickled_copies_and_those_made_in_a_worker_differ(monkeypatch):
    def copies():
        original = RandomCast(0)
        return colours(pickle.loads(pickle.dumps(original))(GRAY) for _ in range(3))

    assert len(set(copies())) == 3 and copies() == copies()
    seeds = iter(range(3))
    monkeypatch.setattr("torch.utils.data.get_worker_info", lambda: SimpleNamespace(seed=next(seeds)))
    assert len(set(colours(RandomCast(0)(GRAY) for _ in range(3)))) == 3


def test_the_shards_of_a_data_set_differ():
    augment, rows = RandomCast(0), datasets.Dataset.from_dict({"image": [Image.fromarray(GRAY)] * 4})
    mapped = rows.map(lambda row: {"image": augment(row["image"])}, num_proc=2)
    assert len(set(colours(mapped["image"]))) == 4
