import os
from pathlib import Path

import numpy as np
import pytest

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel
from modeling_wblut.correction import correct_images
from modeling_wblut.errors import WBLUTError
from modeling_wblut.methods import OnnxMethod, load_method
from tests.support.gray_world import COOL, WARM, scene


def test_the_shipped_model_gives_one_picture_with_and_without_torch():
    quick, full = load_method(), load_method(device="cpu")
    assert isinstance(quick, OnnxMethod) and isinstance(full, WBLUTModel)
    images = [scene(WARM), scene(COOL)]
    np.testing.assert_allclose(correct_images(images, quick), correct_images(images, full), atol=1)


def test_unusable_models_and_devices_are_named(tmp_path):
    with pytest.raises(WBLUTError, match="cannot be loaded"):
        load_method(str(tmp_path))
    with pytest.raises(WBLUTError, match="is not a folder"):
        load_method(str(tmp_path / "missing"))
    with pytest.raises(WBLUTError, match="device abacus cannot be used"):
        load_method(device="abacus")


def test_a_checkpoint_with_missing_weights_is_refused(tmp_path):
    model = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT)
    model.save_pretrained(tmp_path, state_dict=dict(list(model.state_dict().items())[1:]))
    with pytest.raises(WBLUTError, match="weights are missing"):
        load_method(str(tmp_path))


def test_onnxruntime_sends_no_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    OnnxMethod(Path(DEFAULT_CHECKPOINT, "model.onnx"))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
