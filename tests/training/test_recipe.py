"""Recipes from names, files and options."""

from pathlib import Path

import pytest

from modeling_wblut import TrainingRecipe, UsageError
from modeling_wblut.cli import build_parser, main
from modeling_wblut.cli.train import fields_from
from modeling_wblut.training.recipe_files import NAMES, load_recipe

CONFIGS = Path(__file__).parents[2] / "training/configs"


def test_the_command_line_overrides_the_file(tmp_path):
    config = tmp_path / "recipe.yaml"
    config.write_bytes("\ufeffphotos: [a b, c]\r\nlearning_rate: 1e-4\r\nmixed_precision: no\r\nepochs: 3\r\n".encode())
    arguments = build_parser().parse_args(["train", "--config", str(config), "--epochs", "5", "--augment", "false"])
    recipe = load_recipe(arguments.config, **fields_from(arguments))
    assert recipe == TrainingRecipe(("a b", "c"), learning_rate=1e-4, mixed_precision="no", epochs=5, augment=False)


@pytest.mark.parametrize("path", sorted(CONFIGS.iterdir()), ids=lambda path: path.name)
def test_the_clones_files_are_the_named_recipes(path):
    assert load_recipe(path, photos="a") == load_recipe(path.stem, photos="a")


@pytest.mark.parametrize("name", NAMES)
def test_the_help_names_every_recipe(name, capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    assert f" {name}," in capsys.readouterr().out


def test_the_recipe_follows_from_what_is_asked():
    assert load_recipe(photos="a").encoder == "voting"
    assert load_recipe(pairs="a", init_from="default") == load_recipe("tune", pairs="a")
    assert load_recipe("small", pairs="a", init_from="default").keep_weight > 0
    assert load_recipe(photos="a", edits="b") == load_recipe("taste", photos="a", edits="b")
    assert load_recipe(photos="a", part="light_map") == load_recipe("local", photos="a")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("epoch: 3", "epoch is not a field"),
        ("epochs: many", "whole number"),
        ("epochs: 0", "at least 1"),
        ("learning_rate: nan", "must be a number"),
        ("uncast_share: 1", "below 1"),
        ("encoder: vit", "one of histogram"),
        ("augment: 2", "true or false"),
        ("epochs: [1, 2]", "cannot be"),
        ("extends: none", "one of ablation"),
        ("a: [", "line 1"),
        ("- 1", "field: value"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UsageError, match=f"bad.yaml: .*{cause}"):
        load_recipe(tmp_path / "bad.yaml")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Pass --photos"),
        ("--config papr", "named recipes are"),
        ("--photos a --init_from default --num_luts 3", "num_luts would do nothing in fine-tuning"),
        ("--photos a --config local --triplet_weight 1", "would do nothing in training the light map"),
    ],
)
def test_wrong_usage_is_explained(arguments, cause, capsys):
    assert main(["train", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
