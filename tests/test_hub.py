import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModel, pipeline

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel
from modeling_wblut.hub import card_of, write_repository
from tests.integrations.test_export import hub  # noqa: F401
from tests.support.hub_stand_in import REPO


@pytest.fixture
def model():
    return WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT)


def test_push_takes_the_arguments_that_other_models_take(hub, model):  # noqa: F811
    model.add_model_tags("added")
    usual = {"commit_message": None, "commit_description": None, "private": None, "revision": None, "create_pr": False}
    model.push_to_hub(REPO, token="stand-in", max_shard_size="1MB", tags="one tag", **usual)
    assert "model.safetensors.index.json" in hub.files
    assert ModelCard(hub.files["README.md"].decode()).data.tags[-2:] == ["added", "one tag"]


def test_a_pipeline_pushes_its_code_too(hub, model):  # noqa: F811
    pipeline("white-balance", model=model).push_to_hub(REPO, token="stand-in", tags=None)
    assert {"pipeline_wblut.py", "config.json", "README.md"} < hub.files.keys()


def test_the_snippet_that_the_hub_shows_runs(model, tmp_path):
    pytest.importorskip("accelerate")
    with torch.no_grad():
        next(model.parameters()).add_(0.01)
    assert ModelCard(card_of(model)).data.pipeline_tag == "other"  # for which it shows no pipeline
    write_repository(model, tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path, trust_remote_code=True, device_map="auto")
    image = torch.rand(3, 40, 40, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(loaded.correct(image, force=True), model.correct(image, force=True), atol=1e-3)
