import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard, constants
from PIL import Image

import modeling_wblut
from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTImageProcessor, WBLUTModel
from modeling_wblut.cli import main
from modeling_wblut.errors import MissingExtraError
from modeling_wblut.hub import card_of
from modeling_wblut.integrations.onnx import export_onnx
from modeling_wblut.integrations.registration import IMPORTERS_OF_TRANSFORMERS
from modeling_wblut.methods import OnnxMethod
from tests.support.gray_world import WARM, scene
from tests.support.hub_stand_in import REPO, running_hub

ROOT = Path(__file__).parents[2]
CARD = (ROOT / "model_card.md").read_text(encoding="utf-8")


@pytest.fixture
def model():
    return WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "wblut-hub"
    assert main(["export", "-o", str(folder)]) == 0
    return folder


@pytest.fixture
def hub(monkeypatch, tmp_path):
    look_up = socket.getaddrinfo

    def only_the_stand_in(host, port, *args, **kwargs):
        assert (host, port) == hub.server_address
        return look_up(host, port, *args, **kwargs)

    with running_hub() as hub:
        monkeypatch.setattr(socket, "getaddrinfo", only_the_stand_in)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        yield hub


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_repository_is_complete_and_holds_no_local_path(exported):
    files = files_of(exported)
    assert {"config.json", "model.safetensors", "preprocessor_config.json", "pipeline_wblut.py"} < files.keys()
    assert files["README.md"].decode() == CARD
    assert not [name for name, data in files.items() if str(ROOT).encode() + b"/" in data]


def test_remote_code_works_without_the_package_and_beside_it(exported, hub, model, tmp_path):
    hub.files = files_of(exported)
    Image.fromarray(scene(WARM)).save(tmp_path / "photo.png")
    Image.fromarray(model.correct(scene(WARM))).save(tmp_path / "expected.png")
    settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    settings |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, ROOT / "tests/support/remote_code_check.py", REPO, exported]
    result = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_importing_the_package_is_light_and_enough_for_transformers_offline():
    script = """if True:
        import sys, modeling_wblut
        assert not {"torch", "transformers"} & sys.modules.keys()
        from transformers import pipeline
        assert pipeline("white-balance")(sys.argv[1]).size == (451, 300)
    """
    command = [sys.executable, "-c", script, ROOT / "space/examples/cat.jpg"]
    result = subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_registration_knows_every_file_that_imports_transformers():
    package = Path(modeling_wblut.__file__).parent
    pattern = re.compile("^(from|import) transformers", re.MULTILINE)
    assert {
        ".".join(path.relative_to(package).with_suffix("").parts)
        for path in package.rglob("*.py")
        if pattern.search(path.read_text("utf-8"))
    } == IMPORTERS_OF_TRANSFORMERS


def test_a_part_of_the_model_can_be_imported_before_it():
    subprocess.run([sys.executable, "-c", "import modeling_wblut.gate"], check=True)


def test_push_sends_what_export_writes_and_leaves_the_model_as_it_was(exported, hub, model):
    model.push_to_hub(REPO, private=True, token="stand-in")
    assert hub.files == files_of(exported)
    assert hub.created[0].get("private") or hub.created[0]["visibility"] == "private"
    assert not hasattr(model.config, "auto_map")


def test_saving_with_push_sends_a_complete_repository(exported, hub, model, tmp_path):
    model.save_pretrained(tmp_path / "saved", push_to_hub=True, repo_id=REPO, token="stand-in")
    assert hub.files == files_of(exported)


def test_push_keeps_the_card_that_an_author_wrote(hub, model):
    hub.files["README.md"] = b"---\ntags: [mine]\n---\nMy own words.\n"
    model.push_to_hub(REPO, tags=["new"], token="stand-in")
    card = ModelCard(hub.files["README.md"].decode())
    assert card.data.tags == ["mine", "new"] and "My own words." in card.text


def test_other_weights_do_not_get_the_shipped_weights_card(model):
    with torch.no_grad():
        model.bases.tables += 0.01
    card = card_of(model)
    assert card != CARD and ModelCard(card).data.library_name == "transformers"


def test_a_checkpoint_has_code_only_if_it_came_with_code(exported, model, tmp_path):
    model.save_pretrained(tmp_path / "plain")
    assert files_of(tmp_path / "plain").keys() == {"config.json", "model.safetensors", "preprocessor_config.json"}
    WBLUTModel.from_pretrained(exported).save_pretrained(tmp_path / "again")
    assert files_of(tmp_path / "again").keys() == files_of(exported).keys() - {"README.md"}


def test_the_shipped_processor_fits_the_shipped_model(model):
    assert WBLUTImageProcessor.from_pretrained(DEFAULT_CHECKPOINT).thumbnail_size == model.thumbnail_size


def test_export_replaces_nothing_unasked(exported, tmp_path, capsys):
    (tmp_path / "README.md").write_text("mine")
    (tmp_path / "old.onnx").write_text("mine")
    (tmp_path / "folder.onnx").mkdir()
    for name, cause in ("", "not empty"), ("old.onnx", "exists"), ("README.md", "a file"), ("folder.onnx", "a folder"):
        assert main(["export", "-o", str(tmp_path / name)]) == 2
        assert cause in capsys.readouterr().err
    assert (tmp_path / "README.md").read_text() == (tmp_path / "old.onnx").read_text() == "mine"

    shutil.copytree(exported, same := tmp_path / "same")
    assert main(["export", "-o", str(same), "--model", str(same), "--overwrite"]) == 0
    assert files_of(same) == files_of(exported)


def test_onnx_has_standard_operators_and_matches_pytorch(model, tmp_path):
    onnx = pytest.importorskip("onnx")
    path = tmp_path / "model.onnx"
    assert main(["export", "-o", str(path)]) == 0
    graph = onnx.load(path)
    onnx.checker.check_model(graph)
    assert {node.domain for node in graph.graph.node} == {""} and not graph.functions
    assert str(ROOT).encode() + b"/" not in path.read_bytes()
    photos = [Image.open(path) for path in sorted((ROOT / "space/examples").glob("*.jpg"))]
    thumbnails = WBLUTImageProcessor(model.thumbnail_size)(photos, "np").pixel_values.transpose(0, 2, 3, 1)
    for batch in thumbnails, thumbnails[:1]:
        np.testing.assert_allclose(OnnxMethod(path).predict_luts(batch), model.predict_luts(batch), atol=1e-4)


def test_onnx_without_its_extra_names_the_install_command(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(MissingExtraError, match=r'pip install "wblut\[export\]"'):
        export_onnx(model)


def test_the_card_has_valid_hub_metadata():
    """The rules of the Hub's own check, which needs the network."""
    data = ModelCard(CARD).data
    assert (data.library_name, data.pipeline_tag) == ("transformers", "other")
    assert data.license in {
        "apache-2.0",
        "mit",
        "cc-by-4.0",
        "cc-by-sa-4.0",
        "cc-by-nc-4.0",
        "cc-by-nc-sa-4.0",
        "other",
    }
    assert data.license != "other" or re.fullmatch(r"[a-z0-9.-]+", data.license_name)
    assert data.tags and all(isinstance(tag, str) for tag in data.tags)
    assert "model-index" not in CARD or data.eval_results
    json.dumps(data.to_dict())


def test_the_card_links_to_nothing_that_stays_behind():
    assert not re.findall(r"\]\((?!https://|#)[^)]*\)", re.sub(r"```.*?```", "", CARD, flags=re.DOTALL))
