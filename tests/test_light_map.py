"""The network that maps mixed light, its scenes and its training."""

import numpy as np
import pytest
import torch

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTConfig, WBLUTModel, luts, train
from modeling_wblut.color import identity_lut
from modeling_wblut.correction import correct_images
from modeling_wblut.evaluation.metrics import pixel_errors
from modeling_wblut.light_map import LightMap
from modeling_wblut.luts import LocalGrade, shift_of
from modeling_wblut.methods import load_method
from modeling_wblut.training.light import relight
from modeling_wblut.training.rooms import draw_rooms
from modeling_wblut.training.two_lights import draw_shares, light_twice
from tests.support.mixed_light import photo_under_two_lights


def test_training_s_formula_is_what_the_ladder_does(monkeypatch):
    monkeypatch.setattr(luts, "_LIFT_PER_MIRED", 0)
    torch.manual_seed(0)
    pixels = 0.35 + 0.25 * torch.rand(1, 3, 32, 32)
    light_map = LightMap(torch.randn(1, 8, 8, 4) * 25, torch.tensor([[5, 0.1]]), torch.ones(1))
    colors = pixels[0].permute(1, 2, 0).contiguous().numpy()
    grade = LocalGrade.around(identity_lut(9), colors, light_map.grid[0].numpy(), light_map.tint[0].numpy())
    difference = grade.apply(colors) - relight(pixels, light_map)[0].permute(1, 2, 0).numpy()
    assert np.abs(difference).mean() < 0.5 / 255 and len(grade.ladder) > 2


def test_two_lights_straddle_neutral_and_one_changes_nothing():
    torch.manual_seed(0)
    gray = torch.full((2, 3, 64, 64), 0.5)
    lit, warmths = light_twice(gray, draw_shares(gray), torch.tensor([[200.0, 0], [0, 0]])[:, None, None])
    mireds = shift_of(lit[0].permute(1, 2, 0).numpy())[..., 0]
    assert -warmths[0] - 1 < mireds.min() < -5 and 5 < mireds.max() < 201 - warmths[0]
    torch.testing.assert_close(lit[1], gray[1])


def test_rooms_are_gray_where_their_photo_is_and_both_lights_reach_them():
    torch.manual_seed(0)
    rooms, shares = draw_rooms(torch.rand(16, 1, 32, 32).expand(-1, 3, -1, -1))
    assert 0 <= rooms.min() < 0.3 < 0.8 < rooms.max() <= 1 and (rooms - rooms[:, :1]).abs().max() < 1e-5
    assert 0 <= shares.min() <= shares.max() <= 1 and shares.std((1, 2, 3)).mean() > 0.1


def test_training_adds_a_map_and_each_training_leaves_the_other_s_weights(tmp_path):
    def run(part, source, target):
        fields = {"synthetic_photos": 24, "cast_count": 16, "epochs": 1}
        train("smoke", part=part, init_from=source, output_dir=target, **fields)
        return WBLUTModel.from_pretrained(target).state_dict()

    plain = WBLUTModel(WBLUTConfig(encoder="histogram"))
    plain.save_pretrained(tmp_path / "plain")
    with pytest.raises(ValueError, match="trained without"):
        plain.correct(np.zeros((4, 4, 3)), local=True)
    mapped = run("light_map", tmp_path / "plain", tmp_path / "mapped")
    assert all(torch.equal(value, mapped[name]) for name, value in plain.state_dict().items())
    tuned = run("model", tmp_path / "mapped", tmp_path / "tuned")
    added = mapped.keys() - plain.state_dict().keys()
    assert added and all(torch.equal(mapped[name], tuned[name]) for name in added)


def test_the_shipped_map_beats_one_lut_with_and_without_torch():
    mixed, truth = photo_under_two_lights()
    model = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT)
    mapped, plain = model.correct(mixed, local=True), model.correct(mixed)
    assert pixel_errors(mapped, truth)["delta_e"].mean() < 0.9 * pixel_errors(plain, truth)["delta_e"].mean()
    np.testing.assert_allclose(correct_images(mixed, load_method(), local=True), mapped, atol=0.5 / 255)
    for flat in ((0, 0, 0), (1, 1, 1), (1, 0, 0)):
        assert np.isfinite(model.correct(np.full((1, 3, 3), flat, np.float32), local=True)).all()
    assert np.abs(model.half().correct(mixed, local=True) - mapped).mean() < 1 / 255
