"""The model's own loss, and transformers' Trainer."""

import pytest
import torch
from transformers import Trainer, TrainingArguments

from modeling_wblut import WBLUTConfig, WBLUTModel

TRUTHS = (0.2 + 0.5 * torch.rand(8, 1, 8, 8, generator=torch.manual_seed(0))).expand(-1, 3, -1, -1).contiguous()
CASTS = TRUTHS * torch.tensor([1.2, 1, 0.75])[:, None, None]


@pytest.fixture(params=[{}, {"encoder": "voting", "thumbnail_size": 112}, {"encoder": "paper", "fusion": "plain"}])
def model(request):
    torch.manual_seed(0)
    return WBLUTModel(WBLUTConfig(**request.param))


def test_labels_give_a_loss_whatever_their_type(model):
    assert model.eval()(CASTS[:2]).loss is None
    loss = model(CASTS[:2], labels=TRUTHS[:2]).loss
    assert loss > model(CASTS[:2], labels=CASTS[:2]).loss + 5
    bytes_ = model.train()((CASTS[:2] * 255).round().byte(), labels=(TRUTHS[:2] * 255).round().byte()).loss
    assert bytes_.item() == pytest.approx(loss.item(), rel=0.1)
    bytes_.backward()
    assert model.bases.tables.grad.abs().max() > 1e-3


def test_return_dict():
    model = WBLUTModel(WBLUTConfig()).eval()
    assert torch.equal(model(CASTS, return_dict=False)[0], model(CASTS, return_dict=True).reconstruction)
    model.config.return_dict = False
    loss, reconstruction, *_ = model(CASTS, labels=TRUTHS)
    assert loss.shape == () and reconstruction.shape == CASTS.shape


@pytest.mark.parametrize(("labels", "cause"), [(TRUTHS[..., :4], "as the pictures are"), (TRUTHS * 255, "in 0..1")])
def test_wrong_labels_are_refused(labels, cause):
    with pytest.raises(ValueError, match=cause):
        WBLUTModel(WBLUTConfig())(CASTS, labels=labels)


def test_the_trainer_needs_no_subclass(tmp_path):
    torch.manual_seed(0)
    rows = [{"pixel_values": cast, "labels": truth} for cast, truth in zip(CASTS, TRUTHS, strict=True)]
    arguments = TrainingArguments(tmp_path, max_steps=15, learning_rate=3e-3, use_cpu=True, disable_tqdm=True)
    trainer = Trainer(WBLUTModel(WBLUTConfig(encoder="paper")), arguments, train_dataset=rows, eval_dataset=rows)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.6 * before
    trainer.save_model(tmp_path / "tuned")
    results = WBLUTModel.from_pretrained(tmp_path / "tuned")(CASTS).reconstruction
    torch.testing.assert_close(torch.from_numpy(trainer.predict(rows).predictions), results)
