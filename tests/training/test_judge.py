"""Training the judge alone."""

import datasets
import numpy as np
import pytest
import torch
from PIL import Image

from modeling_wblut import WBLUTConfig, WBLUTModel, train
from modeling_wblut.errors import WBLUTError


def patchwork(seed, colour, side):
    levels = np.random.default_rng(seed).uniform(0.3, 1, (side, side, 1)) * colour
    return Image.fromarray(levels.astype(np.uint8)).resize((112, 112), Image.Resampling.NEAREST)


KINDS = {"photos": ((200, 200, 200), 8), "intended": ((250, 20, 250), 8), "graphics": ((20, 250, 20), 2)}


@pytest.fixture
def fields(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    for kind, look in KINDS.items():
        (tmp_path / kind).mkdir()
        for seed in range(6):
            patchwork(seed, *look).save(tmp_path / kind / f"{seed}.png")
    folders = {kind: tmp_path / kind for kind in KINDS} | {"init_from": tmp_path / "start"}
    small = {"drawn_graphics": 0, "cast_count": 8, "epochs": 4, "batch_size": 8, "mixed_precision": "no"}
    return folders | small | {"part": "judge", "output_dir": tmp_path / "run"}


def test_the_judge_learns_its_kinds_and_nothing_else_changes(fields):
    torch.manual_seed(0)
    start = WBLUTModel(WBLUTConfig("voting", 112))
    start.save_pretrained(fields["init_from"])
    train(**fields)
    model = WBLUTModel.from_pretrained(fields["output_dir"])
    before, after = start.state_dict(), model.state_dict()
    assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"judge"}
    unseen = np.stack([patchwork(99, *look) for look in KINDS.values()]) / np.float32(255)
    judgement = model.estimate(torch.from_numpy(unseen).permute(0, 3, 1, 2)).judgement
    assert judgement[:, :2].argmax(0).tolist() == [1, 2]


def test_steadiness_brings_a_crops_judgement_closer(fields, tmp_path):
    torch.manual_seed(0)
    WBLUTModel(WBLUTConfig("voting", 112)).save_pretrained(fields["init_from"])
    loose, held = (
        train(**fields | {"output_dir": tmp_path / str(weight)}, steadiness_weight=weight)["steadiness_loss"] / weight
        for weight in (0.001, 1000)
    )
    assert held < 0.5 * loose


def test_a_model_without_a_judge_and_data_without_its_kinds_are_refused(fields):
    WBLUTModel(WBLUTConfig()).save_pretrained(fields["init_from"])
    with pytest.raises(WBLUTError, match="histogram encoder has no judge"):
        train(**fields)
    with pytest.raises(WBLUTError, match="needs --intended"):
        train(**fields | {"intended": ()})
