"""Averaging and joining models, and preparing one for the package."""

import pytest
import torch
from torch.nn import functional as F

from modeling_wblut import WBLUTConfig, WBLUTModel
from training.average import average
from training.ensemble import join
from training.quantize import round_backbone

THUMBNAILS = torch.rand(2, 3, 112, 112, generator=torch.Generator().manual_seed(0))


def random_model(**shape):
    model = WBLUTModel(WBLUTConfig(**shape)).eval()
    model.bases.tables.data *= 30
    model.weight_generator[-1].weight.data *= 30
    for layer in model.weight_generator[::2]:
        layer.bias.data.normal_(std=0.1)
    return model


@pytest.fixture
def members():
    torch.manual_seed(0)
    return random_model(encoder="voting", thumbnail_size=112, num_luts=5, doubt_limit=3), random_model(head_size=32)


@torch.no_grad()
def test_an_ensemble_gives_the_weighted_means_of_its_members(members, tmp_path):
    join(*members, share=0.3, gate_share=0.6).save_pretrained(tmp_path)
    ensemble = WBLUTModel.from_pretrained(tmp_path)
    models, inputs = (*members, ensemble), (THUMBNAILS, F.interpolate(THUMBNAILS, 64, mode="bilinear"), THUMBNAILS)
    first, second, both = outputs = list(map(WBLUTModel.estimate, models, inputs))
    luts = [model.bases(output.forced_weights)[0] for model, output in zip(models, outputs, strict=True)]
    assert (luts[0] - luts[1]).abs().mean() > 0.005
    torch.testing.assert_close(luts[2], luts[0].lerp(luts[1], 0.3))
    torch.testing.assert_close(both.cast_logit, first.cast_logit.lerp(second.cast_logit, 0.6))
    torch.testing.assert_close(both.judgement, first.judgement)
    assert ensemble.config.doubt_limit == 3


def test_an_average_has_the_mean_weights_and_leaves_its_models_as_they_were(members):
    first, second = members[1], random_model(head_size=32)
    tables = first.bases.tables.clone()
    mean = average([first, second, second])
    torch.testing.assert_close(mean.bases.tables, (tables + 2 * second.bases.tables) / 3)
    assert torch.equal(first.bases.tables, tables)
    with pytest.raises(ValueError, match="one shape"):
        average(list(members))


def test_members_in_the_wrong_order_are_refused(members):
    with pytest.raises(ValueError, match="join a voting model"):
        join(*reversed(members), share=0.3, gate_share=0.5)


@torch.no_grad()
def test_a_rounded_backbone_has_8_bit_rows_and_nearly_the_same_answers(members):
    model = members[0]
    before = model.encoder.backbone(THUMBNAILS)
    round_backbone(model, THUMBNAILS)
    assert len(model.encoder.backbone.branches[1].narrow.weight[0].unique()) <= 255
    assert (model.encoder.backbone(THUMBNAILS) - before).norm() < 0.01 * before.norm()
