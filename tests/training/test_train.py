"""Recipes, and whole training runs."""

import json
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from accelerate.state import AcceleratorState
from safetensors.torch import load_file

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel
from modeling_wblut.errors import WBLUTError
from training.initialize import build_model
from training.recipe import CONFIGS, parse_recipe
from training.simulator import Simulator
from training.train import train

SCRIPT = str(CONFIGS.parent / "train.py")
SMOKE = ["--config", str(CONFIGS / "smoke.yaml")]
TINY = [*SMOKE, "--synthetic_photos", "24", "--cast_count", "16", "--batch_size", "4", "--epochs", "1"]


@pytest.fixture(autouse=True)
def fresh_accelerator():
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


def recipe_for(folder, *arguments):
    return parse_recipe([*map(str, arguments), "--output_dir", str(folder)])


def history(folder):
    (checkpoint,) = folder.glob("checkpoint-*")
    return json.loads((checkpoint / "progress.json").read_text())["history"]


def test_the_command_line_overrides_the_file(tmp_path):
    config = tmp_path / "recipe.yaml"
    config.write_bytes("\ufeffphotos: [a b, c]\r\nlearning_rate: 1e-4\r\nmixed_precision: no\r\nepochs: 3\r\n".encode())
    recipe = parse_recipe(["--config", str(config), "--epochs", "5", "--augment", "false"])
    assert (recipe.photos, recipe.learning_rate, recipe.mixed_precision) == (("a b", "c"), 1e-4, "no")
    assert (recipe.epochs, recipe.augment) == (5, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("epoch: 3", "epoch=3"), ("epochs: many", "invalid int"), ("a: [", "line 1"), ("- 1", "field: value")],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(WBLUTError, match=f"bad.yaml: .*{cause}"):
        parse_recipe(["--config", str(tmp_path / "bad.yaml")])


def test_without_data_it_says_what_to_pass():
    with pytest.raises(WBLUTError, match="Pass --photos"):
        parse_recipe([])


def test_the_papers_recipe_has_its_parameter_count_and_trains(tmp_path):
    recipe = recipe_for(tmp_path, "--config", CONFIGS / "paper.yaml", "--synthetic_photos", 4, "--cast_count", 4)
    model = build_model(recipe, Simulator(4, 0))
    assert sum(p.numel() for name, p in model.named_parameters() if "projector" not in name) // 1000 == 593
    assert train(replace(recipe, epochs=1, batch_size=2))["triplet_loss"] > 0


def test_the_default_recipe_has_the_shipped_shape():
    recipe = parse_recipe(["--synthetic_photos", "4", "--backbone", ""])
    shipped = load_file(Path(DEFAULT_CHECKPOINT, "model.safetensors"))
    shipped = {name: p for name, p in shipped.items() if not name.startswith("light_mapper.")}  # train_local.py adds it
    built = build_model(recipe, Simulator(4, 0)).state_dict()
    assert {name: p.shape for name, p in built.items()} == {name: p.shape for name, p in shipped.items()}


def test_a_killed_run_resumes_to_the_same_result(tmp_path):
    arguments = [*SMOKE, "--checkpoint_steps", "12"]
    process = subprocess.Popen([sys.executable, SCRIPT, *arguments, "--output_dir", tmp_path / "killed"])
    while process.poll() is None and not (tmp_path / "killed/checkpoint-000000012").exists():
        time.sleep(0.01)
    process.kill()
    assert process.wait() != 0
    for name in ("killed", "whole"):
        best = train(recipe_for(tmp_path / name, *arguments))
    killed, whole = (load_file(tmp_path / name / "model.safetensors") for name in ("killed", "whole"))
    assert all(torch.equal(killed[name], whole[name]) for name in whole)
    assert best["step"] > 12
    assert best["pixel_loss"] < 0.7 * history(tmp_path / "whole")[0]["pixel_loss"]
    with pytest.raises(WBLUTError, match="other learning_rate"):
        train(recipe_for(tmp_path / "whole", *arguments, "--learning_rate", 1))


def test_two_processes_with_accumulation(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2", "--master_port", port]
    arguments = [*TINY, "--gradient_accumulation_steps", "2", "--output_dir", tmp_path]
    subprocess.run(["env", "ACCELERATE_USE_CPU=1", *launch, SCRIPT, *arguments], check=True, timeout=240)
    assert history(tmp_path)[-1]["step"] == 2  # 23 anchors, at 2 × 2 × 4 a step
    assert len(list(tmp_path.glob("checkpoint-*/random_states_*"))) == 2
    WBLUTModel.from_pretrained(tmp_path)


def test_fine_tuning_in_mixed_precision_starts_from_the_shipped_weights(tmp_path):
    train(recipe_for(tmp_path, *TINY, "--init_from", "default", "--mixed_precision", "bf16", "--learning_rate", 1e-5))
    tuned, shipped = (WBLUTModel.from_pretrained(folder).bases.tables for folder in (tmp_path, DEFAULT_CHECKPOINT))
    assert 0 < (tuned - shipped).abs().max() < 1e-3


@pytest.mark.parametrize("field", ["--init_from", "--teacher"])
def test_a_folder_that_holds_no_model_is_named(tmp_path, field):
    (folder := tmp_path / "empty").mkdir()
    with pytest.raises(WBLUTError, match="empty cannot be loaded"):
        train(recipe_for(tmp_path / "run", *TINY, field, folder))


def test_a_model_in_the_output_folder_is_not_overwritten(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"precious")
    with pytest.raises(WBLUTError, match="already holds a model"):
        train(recipe_for(tmp_path, *TINY))
