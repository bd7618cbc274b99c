"""Whole training runs."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel, train
from modeling_wblut.errors import WBLUTError
from modeling_wblut.simulation.simulator import Simulator
from modeling_wblut.training import loop, precision
from modeling_wblut.training.initialize import build_model
from modeling_wblut.training.recipe_files import load_recipe
from training.ensemble import join

SCRIPTS = Path(__file__).parents[2] / "training"
TINY = {"synthetic_photos": 24, "cast_count": 16, "batch_size": 4, "epochs": 1}


def options(fields):
    return [f"--{name}={value}" for name, value in fields.items()]


def history(folder):
    (checkpoint,) = folder.glob("checkpoint-*")
    return json.loads((checkpoint / "progress.json").read_text())["history"]


def test_the_papers_recipe_has_its_parameter_count_and_trains(tmp_path):
    fields = {"synthetic_photos": 4, "cast_count": 4, "epochs": 1, "batch_size": 2, "output_dir": tmp_path}
    model = build_model(load_recipe(SCRIPTS / "configs/paper.yaml", **fields), Simulator(4, 0))
    assert sum(p.numel() for name, p in model.named_parameters() if "projector" not in name) // 1000 == 593
    assert train("paper", **fields)["triplet_loss"] > 0


def test_the_default_and_small_recipes_join_into_the_shipped_shape():
    recipes = load_recipe(synthetic_photos=4, backbone=""), load_recipe("small", synthetic_photos=4)
    shipped = load_file(Path(DEFAULT_CHECKPOINT, "model.safetensors"))
    shipped = {name: p for name, p in shipped.items() if not name.startswith("light_mapper.")}  # local.yaml adds it
    built = join(*(build_model(recipe, Simulator(4, 0)) for recipe in recipes), 0.5, 0.5).state_dict()
    assert {name: p.shape for name, p in built.items()} == {name: p.shape for name, p in shipped.items()}


def same_weights(*folders):
    first, second = (load_file(next(folder.glob("checkpoint-*/model.safetensors"))) for folder in folders)
    return all(torch.equal(first[name], second[name]) for name in first)


def test_a_killed_run_resumes_to_the_same_result(tmp_path):
    arguments = ["--config", SCRIPTS / "configs/smoke.yaml", "--checkpoint_steps", "12"]
    process = subprocess.Popen([sys.executable, SCRIPTS / "train.py", *arguments, "--output_dir", tmp_path / "killed"])
    while process.poll() is None and not (tmp_path / "killed/checkpoint-000000012").exists():
        time.sleep(0.01)
    process.kill()
    assert process.wait() != 0
    for name in ("killed", "whole"):
        best = train("smoke", checkpoint_steps=12, output_dir=tmp_path / name)
    assert same_weights(tmp_path / "killed", tmp_path / "whole")
    assert best["step"] > 12
    assert best["pixel_loss"] < 0.7 * history(tmp_path / "whole")[0]["pixel_loss"]
    with pytest.raises(WBLUTError, match="other learning_rate"):
        train("smoke", learning_rate=1, output_dir=tmp_path / "whole")


def stop_at_step_2(monkeypatch):
    save = loop.save_checkpoint

    def save_and_stop(accelerator, folder, progress):
        save(accelerator, folder, progress)
        if progress.step == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "save_checkpoint", save_and_stop)


@pytest.mark.parametrize("fields", [{"part": "light_map"}, {}], ids=["light map", "fine-tuning"])
def test_the_other_kinds_of_run_resume_to_the_same_result(tmp_path, monkeypatch, fields):
    build_model(load_recipe("smoke"), Simulator(16, 0)).save_pretrained(tmp_path / "start")
    fields = TINY | {"synthetic_photos": 12, "init_from": tmp_path / "start", "checkpoint_steps": 2} | fields
    train(**fields, mixed_precision="no", output_dir=tmp_path / "whole")
    stop_at_step_2(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train(**fields, mixed_precision="no", output_dir=tmp_path / "broken")
    train(**fields, mixed_precision="no", output_dir=tmp_path / "broken")
    assert same_weights(tmp_path / "broken", tmp_path / "whole")


@pytest.mark.parametrize(("save", "step"), [("best", 1), ("last", 3)])
def test_the_output_folder_holds_the_best_or_the_last_model(tmp_path, monkeypatch, save, step):
    monkeypatch.setattr(loop.ModelTask, "rank", lambda task, scores: scores["step"])
    scores = train("smoke", **TINY | {"synthetic_photos": 12}, checkpoint_steps=1, save=save, output_dir=tmp_path)
    assert scores["step"] == json.loads((tmp_path / "validation.json").read_text())["step"] == step


def test_two_processes_with_accumulation(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2", "--master_port", port]
    arguments = options(TINY | {"config": "smoke", "gradient_accumulation_steps": 2, "output_dir": tmp_path})
    subprocess.run(["env", "ACCELERATE_USE_CPU=1", *launch, SCRIPTS / "train.py", *arguments], check=True, timeout=240)
    assert history(tmp_path)[-1]["step"] == 2  # 23 anchors, at 2 × 2 × 4 a step
    assert len(list(tmp_path.glob("checkpoint-*/random_states_*"))) == 2
    WBLUTModel.from_pretrained(tmp_path)


@pytest.mark.parametrize(("has_bfloat16", "used"), [(True, "bf16"), (False, "no")])
def test_a_cpu_trains_in_bfloat16_only_if_it_has_it(has_bfloat16, used, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    monkeypatch.setattr(precision, "CPU_HAS_BFLOAT16", has_bfloat16)
    assert precision.mixed_precision(load_recipe("small", **TINY)) == used
    assert (precision.coarsened(torch.eye(2)).dtype == torch.bfloat16) == has_bfloat16


def test_fine_tuning_in_mixed_precision_starts_from_the_shipped_weights(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(precision, "CPU_HAS_BFLOAT16", True)
    fields = TINY | {"synthetic_photos": 5, "mixed_precision": "bf16", "learning_rate": 1e-5}
    best = train(**fields, init_from="default", output_dir=tmp_path)
    tuned = load_file(next(tmp_path.glob("checkpoint-*/model.safetensors")))["bases.tables"]
    assert 0 < (tuned - WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT).bases.tables).abs().max() < 1e-3
    assert [report["step"] for report in history(tmp_path)] == [0, 1]
    assert ("before   after" if best["step"] else "model unchanged") in capsys.readouterr().out


def test_rehearsal_holds_the_model_and_its_norms_where_they_were(tmp_path):
    fields = TINY | {"mixed_precision": "no"}
    train("smoke", **fields, output_dir=tmp_path / "start")
    for name, weight in ("loose", 0.001), ("held", 30):
        train(
            **fields, init_from=tmp_path / "start", keep_weight=weight, learning_rate=1e-3, output_dir=tmp_path / name
        )
    loose, held = (
        history(tmp_path / name)[-1]["keep_loss"] / weight for name, weight in (("loose", 0.001), ("held", 30))
    )
    assert held < 0.7 * loose
    start, tuned = (
        load_file(next((tmp_path / name).glob(place)))
        for name, place in (("start", "model.safetensors"), ("loose", "*/model.safetensors"))
    )
    assert all(torch.equal(start[name], tuned[name]) for name in start if "running" in name)


@pytest.mark.parametrize("field", ["init_from", "teacher"])
def test_a_folder_that_holds_no_model_is_named(tmp_path, field):
    (folder := tmp_path / "empty").mkdir()
    with pytest.raises(WBLUTError, match="empty cannot be loaded"):
        train("smoke", **TINY, **{field: folder}, output_dir=tmp_path / "run")


def test_a_model_in_the_output_folder_is_not_overwritten(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"precious")
    with pytest.raises(WBLUTError, match="already holds a model"):
        train("smoke", output_dir=tmp_path)


def test_the_light_maps_script_takes_no_idle_option():
    result = subprocess.run([sys.executable, SCRIPTS / "train_local.py", "--num_luts=3"], capture_output=True)
    assert result.returncode == 2 and b"unrecognized arguments: --num_luts" in result.stderr


def test_a_half_done_run_of_the_first_release_resumes_by_the_same_command(tmp_path, monkeypatch):
    """progress-0.1.0.json is as that release wrote it. The weights beside it have the same names in both."""
    fields = {"synthetic_photos": 12, "cast_count": 8, "batch_size": 4, "epochs": 1, "checkpoint_steps": 2}
    stop_at_step_2(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train("small", **fields, mixed_precision="no", output_dir=tmp_path)
    stored = json.loads(Path(__file__).with_name("progress-0.1.0.json").read_bytes())
    stored["settings"]["mixed_precision"] = "no"  # which is quicker on most CPUs
    (tmp_path / "checkpoint-000000002/progress.json").write_text(json.dumps(stored))
    with pytest.raises(WBLUTError, match="other epochs"):
        train(**fields | {"epochs": 2}, mixed_precision="no", output_dir=tmp_path)
    for config in None, SCRIPTS / "configs/default.yaml":
        train(config, **fields, mixed_precision="no", output_dir=tmp_path)
        assert history(tmp_path)[-1]["step"] == 3


@pytest.mark.parametrize(("text", "cause"), [('{"version": 99}', "later wblut"), ("{", "not a checkpoint")])
def test_a_record_that_cannot_be_followed_is_refused(tmp_path, text, cause):
    (tmp_path / "checkpoint-000000001").mkdir()
    (tmp_path / "checkpoint-000000001/progress.json").write_text(text)
    with pytest.raises(WBLUTError, match=cause):
        train("smoke", output_dir=tmp_path)
