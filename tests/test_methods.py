import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel
from modeling_wblut.correction import correct_images
from modeling_wblut.errors import WBLUTError
from modeling_wblut.methods import OnnxMethod, load_method
from tests.support.gray_world import COOL, WARM, scene

GRAPHS = ("model.onnx", "light_map.onnx")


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


def test_the_shipped_model_states_what_its_graphs_do():
    stated, read = load_method(), OnnxMethod(*(Path(DEFAULT_CHECKPOINT, name) for name in GRAPHS))
    assert (stated.abilities, stated.thumbnail_size) == (read.abilities, read.thumbnail_size)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_that_forks_while_the_model_loads_can_use_it():
    program = """
import os, numpy as np, modeling_wblut as wb
method = wb.load_method()
child = os.fork()
luts = method.predict_luts(np.zeros((1, method.thumbnail_size, method.thumbnail_size, 3), np.float32))
assert luts.ndim == 5 and (not child or os.waitpid(child, 0)[1] == 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_an_exported_graph_is_a_method():
    image = scene(WARM)
    by_file = correct_images(image, load_method(Path(DEFAULT_CHECKPOINT, "model.onnx")), force=True)
    np.testing.assert_array_equal(by_file, correct_images(image, load_method(), force=True))


@pytest.mark.parametrize("name, cause", [("missing", "no such file"), ("text", "not a graph"), ("map", "no LUT")])
def test_other_onnx_files_are_refused(tmp_path, name, cause):
    (tmp_path / "text.onnx").write_text("no graph")
    (tmp_path / "map.onnx").write_bytes(Path(DEFAULT_CHECKPOINT, "light_map.onnx").read_bytes())
    with pytest.raises(WBLUTError, match=cause):
        load_method(tmp_path / f"{name}.onnx")


def test_the_8_bit_products_name_both_zero_points():
    """Or older versions of onnxruntime abort, on CPUs that a test may not run on."""
    nodes = onnx.load(Path(DEFAULT_CHECKPOINT, "model.onnx")).graph.node
    assert {len(node.input) for node in nodes if node.op_type == "MatMulIntegerToFloat"} == {6}
