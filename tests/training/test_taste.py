"""Learning a taste from edits."""

import numpy as np
import pytest
import torch
from PIL import Image

import modeling_wblut as wb
from modeling_wblut.cli import main
from modeling_wblut.luts import shift_white
from modeling_wblut.taste import shift_luts


def picture(seed, is_dim):
    rng = np.random.default_rng(seed)
    patches = rng.uniform(*((30, 70) if is_dim else (130, 190)), (8, 8, 1)) * rng.uniform(0.85, 1.15, (8, 8, 3))
    return Image.fromarray(patches.astype(np.uint8).repeat(8, 0).repeat(8, 1))


@pytest.fixture
def shoot(tmp_path, monkeypatch):
    """A model that corrects nothing, and a card whose even photos are dim."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    wb.WBLUTModel(wb.WBLUTConfig(gate_logits=(10, 20))).save_pretrained("start")
    (tmp_path / "card").mkdir()
    for number in range(24):
        picture(number, number % 2 == 0).save(f"card/{number}.png")
    return {"init_from": "start", "photos": "card", "edits": "fixed", "output_dir": "mine"}


def edit_the_dim_ones(**controls):
    wb.save_edits("fixed", {f"{number}.png": wb.Edit(controls) for number in range(0, 24, 2)})


def added(model, is_dim):
    casts = [wb.estimate(picture(100 + seed, is_dim), model).cast for seed in range(6)]
    return -np.median([(cast.temperature, cast.tint) for cast in casts], 0)


def test_a_taste_carries_over_to_like_photos_only(shoot, capsys):
    edit_the_dim_ones(temperature=15, tint=-6)
    wb.save_edits("fixed", {"0.png": wb.Edit({"temperature": -200}), "gone.png": wb.Edit({"tint": 1})})
    assert main(["train", *(f"--{name}={value}" for name, value in shoot.items())]) == 0
    assert "such as gone.png" in capsys.readouterr().out
    model = wb.load_method("mine")
    np.testing.assert_allclose(added(model, is_dim=True), (15, -6), atol=3)
    np.testing.assert_allclose(added(model, is_dim=False), (0, 0), atol=3)
    gray = torch.full((1, 3, 8, 8), 0.2)
    torch.testing.assert_close(model(gray).reconstruction, gray)


def test_new_edits_add_to_the_taste_that_they_were_made_on(shoot):
    edit_the_dim_ones(temperature=15)
    scores = wb.train(**shoot)
    assert scores["mireds_after"] < scores["mireds_before"] / 3
    wb.train(**shoot | {"init_from": "mine", "output_dir": "warmer"})
    assert added(wb.load_method("warmer"), is_dim=True)[0] == pytest.approx(30, abs=4)


def test_the_shift_is_that_of_the_controls():
    nodes = torch.from_numpy(wb.identity_lut(17))
    shifted = shift_luts(nodes[None], torch.tensor([[20.0, -5]]), nodes)[0]
    np.testing.assert_allclose(shifted[:14], shift_white(wb.identity_lut(17), 20, -5)[:14], atol=1e-4)
    assert shifted[-1, -1, -1].tolist() == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"edits": "card"}, "holds no edits"),
        ({"photos": ()}, "folder of its originals"),
        ({"photos": "fixed"}, "pass the originals"),
        ({"photos": "start"}, "none of the photos"),
        ({"photos": "nowhere"}, "no such folder"),
        ({"output_dir": "start"}, "already holds a model"),
        ({"epochs": 3}, "epochs would do nothing"),
        ({}, "needs 5 edits .* there are 1"),
    ],
)
def test_mistakes_are_named(shoot, changes, cause):
    wb.save_edits("fixed", {"0.png": wb.Edit({"temperature": 20})})
    with pytest.raises(wb.WBLUTError, match=cause):
        wb.train(**shoot | changes)
