"""The simulator, the triplet data set and the losses."""

from dataclasses import replace

import datasets
import numpy as np
import pytest
import torch
from PIL import Image

from modeling_wblut import DEFAULT_CHECKPOINT, apply_lut
from modeling_wblut.color import identity_lut
from modeling_wblut.errors import WBLUTError
from modeling_wblut.evaluation.metrics import pixel_errors
from modeling_wblut.losses import delta_e_loss, monotonicity_loss, smoothness_loss
from modeling_wblut.simulation.augment import dim
from modeling_wblut.simulation.simulator import Look, Simulator, draw_style
from modeling_wblut.training import losses
from modeling_wblut.training.lookalikes import draw_lookalike, draw_miscoloured_subject, draw_subject
from modeling_wblut.training.pictures import Pictures
from modeling_wblut.training.polynomial import transfer_cast
from modeling_wblut.training.recipe import TrainingRecipe
from modeling_wblut.training.triplets import Triplets, collate, unpack

GAINS = {"T": [0.7, 1.0, 1.2], "S": [1.2, 1.0, 0.7]}
SIMULATOR = Simulator(64, seed=0)


@pytest.fixture
def pair_recipe(tmp_path, monkeypatch):
    """Scene n is flat gray at level 60 + 10 n, so a thumbnail tells its scene and its cast."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    (tmp_path / "set").mkdir()
    for scene in range(10):
        truth = np.full((40, 50 + scene, 3), 60 + 10 * scene, np.uint8)
        Image.fromarray(truth).save(tmp_path / f"set/{scene}.PNG")
        for name, gains in GAINS.items():
            Image.fromarray((truth * gains).astype(np.uint8).repeat(2, 0).repeat(2, 1)).save(
                tmp_path / f"set/{scene}_{name}.png"
            )
    return TrainingRecipe(pairs=(str(tmp_path / "set"),), augment=False, validation_share=0.3)


def first_rows(recipe, count=16):
    return list(Triplets(Pictures(recipe), SIMULATOR, recipe, 64).dataset(count))


def is_warm(thumbnail):
    return thumbnail[..., 0].mean() > thumbnail[..., 2].mean()


def test_casts_keep_black_and_go_both_ways():
    assert np.abs(SIMULATOR.casts[:, 0, 0, 0]).max() < 1e-3
    gray = SIMULATOR.casts[:, 8, 8, 8]
    assert (gray[:, 0] - gray[:, 2]).max() > 0.25
    assert (gray[:, 0] - gray[:, 2]).min() < -0.25
    assert np.isclose(SIMULATOR.casts[:, -1, -1, -1], 1, atol=1e-4).all(1).mean() > 0.7


def test_styles_keep_gray_unless_warmed():
    diagonal = SIMULATOR.styles[:, range(17), range(17), range(17)]
    assert np.ptp(diagonal, axis=-1).max() < 1e-3
    red, _, blue = draw_style(np.random.default_rng(0), Look(warmth=20))[8, 8, 8]
    assert red > blue + 0.01


def test_outdoors_a_flat_dull_look_has_a_warm_white_and_a_cameras_look_a_neutral_one():
    simulator = Simulator(480, seed=0)
    camera, converter = (styles.mean(0) for styles in (simulator.camera_styles, simulator.converter_styles))
    assert np.ptp(camera[8, 8, 8]) < 1e-3
    assert converter[8, 8, 8, 0] > converter[8, 8, 8, 2] + 0.02
    assert converter[2, 2, 2].mean() > 1.2 * camera[2, 2, 2].mean()  # shadows
    assert np.ptp(converter[10, 4, 10]) < 0.85 * np.ptp(camera[10, 4, 10])  # purple


def test_only_scenery_gets_a_converters_warm_white(pair_recipe, tmp_path):
    (folder := tmp_path / "gray").mkdir()
    for level in range(4):
        Image.new("RGB", (64, 64), (100 + level,) * 3).save(folder / f"{level}.png")

    def warm_share(kind):
        recipe = replace(pair_recipe, pairs=(), augment=True, **{kind: (str(folder),)})
        triplets, rng = Triplets(Pictures(recipe), SIMULATOR, recipe, 64), np.random.default_rng(0)
        red, _, blue = np.stack([np.median(triplets.truth(rng, 0), (0, 1)) for _ in range(60)]).T
        return (red > blue + 0.02).mean()

    assert warm_share("scenery") > 0.7 > 0.5 > warm_share("daylight")  # some walls are painted cream in both


def test_daylight_casts_fill_the_gaps_between_presets():
    simulator = Simulator(480, seed=0, everyday_share=0.5)
    red, _, blue = simulator.casts[:, 7, 7, 7].T
    for low, high in (0.42, 0.53), (1.35, 1.6):  # between tungsten and fluorescent, and past shade
        in_gap = (red > low * blue) & (red < high * blue)
        assert in_gap[simulator.daylight_casts].mean() > 1.5 * in_gap[simulator.scenery_casts].mean()


def test_steadiness_counts_a_crops_difference_and_hardly_rewards_correcting_less():
    samples = torch.tensor([0.7, 0.5, 0.3]).reshape(1, 3, 1, 1)

    def loss(strength, crop_share, has_truth=1.0):
        results = samples.lerp(torch.tensor(0.5), strength * torch.tensor([1, crop_share]).reshape(2, 1, 1, 1))
        return losses.steadiness_loss({"reconstruction": results}, samples, torch.tensor([has_truth]))

    assert loss(1, 1.0) == loss(1, 0.8, has_truth=0.0) == 0 < loss(1, 0.9) < loss(1, 0.8)
    value = loss(strength := torch.ones((), requires_grad=True), 0.8)
    assert torch.autograd.grad(value, strength)[0] < 0.7 * value  # a plain difference's slope is its value


def test_lookalikes_are_plainer_than_their_photos_and_keep_a_truth():
    recipe = TrainingRecipe(synthetic_photos=16, uncast_share=0)
    triplets, rng = Triplets(Pictures(recipe), SIMULATOR, recipe, 64), np.random.default_rng(0)
    thumbnails, truths = map(
        np.stack, zip(*(draw_lookalike(rng, triplets, row % 16) for row in range(48)), strict=True)
    )
    photos = np.stack([triplets.truth(rng, row % 16) for row in range(48)])
    assert thumbnails.shape == truths.shape == photos.shape and np.abs(thumbnails - truths).mean() > 0.02
    assert truths.std((1, 2)).mean() < 0.85 * photos.std((1, 2)).mean()


def test_subjects_are_the_vivid_parts_of_outdoor_photos(pair_recipe, tmp_path):
    (tmp_path / "parks").mkdir()
    for number, colour in enumerate([(70, 130, 50), (40, 90, 190), (190, 50, 40), (190, 170, 40), (40, 160, 160)] * 2):
        photo = np.full((100, 200, 3), 120 + number, np.uint8)
        photo[:, 100:] = colour
        Image.fromarray(photo).save(tmp_path / f"parks/{number}.png")
    recipe = replace(pair_recipe, pairs=(), daylight=(str(tmp_path / "parks"),))
    rng, triplets = np.random.default_rng(0), Triplets(Pictures(recipe), SIMULATOR, recipe, 64)
    subjects = np.stack([draw_subject(rng, triplets, np.arange(10)) for _ in range(30)])
    assert (np.ptp(subjects, axis=3) > 0.2).mean() > 0.85  # half of each photo is gray
    red, green, blue = subjects.mean((1, 2)).T
    assert ((green > red) & (green > 4 * blue)).any()  # leaves lose their blue
    assert (blue > 2 * red).any() and (red > 2 * green).any()
    pairs = np.stack([draw_miscoloured_subject(rng, triplets, np.arange(10)) for _ in range(10)])
    assert np.median(np.abs(pairs[:, 0] - pairs[:, 1]).mean((1, 2, 3))) > 0.04


def test_splits_are_by_scene(pair_recipe):
    pictures = Pictures(pair_recipe)
    assert len(pictures.training) + len(pictures.validation) == 20
    assert len(pictures.validation)
    assert not set(pictures.scenes[pictures.training]) & set(pictures.scenes[pictures.validation])


def test_only_the_pairs_used_are_decoded_and_a_truth_is_stored_once(pair_recipe):
    whole = Pictures(pair_recipe)
    assert sum(map(bool, whole.dataset["truth"])) == 10
    assert all(whole.read(row, "truth").shape == whole.read(row, "input").shape for row in range(20))
    few = Pictures(replace(pair_recipe, max_pairs=4))
    assert len(few.training) == 4 and len(few.dataset) == 4 + len(whole.validation) < 20


def test_set1s_charts_are_hidden(pair_recipe, tmp_path):
    (folder := tmp_path / "set1").mkdir()
    for scene in range(4):
        for name in "G_AS", "T_AS":
            Image.new("RGB", (40, 30), (100 + scene, 100, 90)).save(folder / f"s{scene}_{name}.png")
        (folder / f"s{scene}_T_AS_mask.txt").write_text("10,5,20,10")
    pictures = Pictures(replace(pair_recipe, pairs=(str(folder),)))
    for column in "input", "truth":
        assert (pictures.read(0, column).max(2) == 0).sum() == 200 and not pictures.read(0, column)[5:15, 10:30].any()


def test_hard_triplets(pair_recipe):
    for row in first_rows(replace(pair_recipe, positive="hard")):
        np.testing.assert_allclose(row["negative_truth"], row["truth"], atol=1e-6)
        assert is_warm(row["negative"]) != is_warm(row["anchor"])
        assert abs(row["positive_truth"].mean() - row["truth"].mean()) > 0.03
        assert is_warm(row["positive"]) == is_warm(row["anchor"])


def test_easy_positives_are_the_anchors_own_picture(pair_recipe):
    for row in first_rows(replace(pair_recipe, positive="easy")):
        np.testing.assert_allclose(row["positive"], row["anchor"], atol=1e-6)


def test_a_damaged_picture_is_named(pair_recipe, tmp_path):
    (tmp_path / "set/3_T.png").write_bytes(b"not a picture")
    with pytest.raises(WBLUTError, match=r"3_T\.png: not a photo"):
        Pictures(pair_recipe)


def test_a_teacher_rebalances_the_everyday_photos_that_get_a_cast(pair_recipe, tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in range(6):
        patches = np.random.default_rng(seed).uniform(60, 180, (8, 8, 1)) * [1.2, 1.0, 0.8]
        Image.fromarray(patches.astype(np.uint8).repeat(8, 0).repeat(8, 1)).save(tmp_path / f"photos/{seed}.png")
    folder = (str(tmp_path / "photos"),)
    recipe = replace(pair_recipe, pairs=(), uncast_share=0, teacher=str(DEFAULT_CHECKPOINT))

    def warmth(**changes):
        red, _, blue = np.mean([row["truth"] for row in first_rows(replace(recipe, **changes))], axis=(0, 1, 2))
        return red / blue

    assert warmth(photos=folder, teacher="") == pytest.approx(1.5, abs=0.03)
    assert warmth(neutral=folder) == pytest.approx(1.5, abs=0.03)
    assert warmth(daylight=folder) == pytest.approx(1.5, abs=0.03)
    assert 1.05 < warmth(photos=folder) < 1.4


def test_simulated_triplets_are_repeatable_and_in_range():
    recipe = TrainingRecipe(synthetic_photos=16)
    first, again, other = (unpack(collate(first_rows(replace(recipe, seed=seed)))) for seed in (0, 0, 1))
    assert first["thumbnails"].shape == first["truths"].shape == (48, 3, 64, 64)
    assert 0 <= first["thumbnails"].min() <= first["thumbnails"].max() <= 1
    assert torch.equal(first["thumbnails"], again["thumbnails"])
    assert not torch.equal(first["thumbnails"], other["thumbnails"])


def test_the_polynomial_carries_a_cast_to_another_scene():
    first, second = np.random.default_rng(0).uniform(0.25, 0.7, (2, 64, 64, 3)).astype(np.float32)
    cast = SIMULATOR.casts[0]
    carried = transfer_cast(first, apply_lut(first, cast).clip(0, 1), second)
    assert np.abs(carried - apply_lut(second, cast).clip(0, 1)).mean() < 0.1 * np.abs(carried - second).mean() + 0.003


def test_the_pixel_loss_follows_ciede2000_and_skips_masks():
    truth = np.random.default_rng(0).uniform(0.3, 0.7, (32, 32, 3)).astype(np.float32)
    output = truth * np.float32([1.05, 1, 0.9])
    errors = pixel_errors(output, truth)
    output, truth = (torch.from_numpy(pixels).permute(2, 0, 1)[None] for pixels in (output, truth))
    loss = delta_e_loss(output, truth)
    assert loss == pytest.approx((errors["delta_e"] + 0.3 * errors["angle"]).mean(), rel=0.15)
    masked = torch.cat([output, torch.ones_like(output)], 2), torch.cat([truth, torch.zeros_like(truth)], 2)
    assert delta_e_loss(*masked) == pytest.approx(loss.item())
    assert losses.l2_loss(*masked) == pytest.approx((output - truth).norm().item())


def test_triplet_loss_is_bounded():
    near, far = torch.tensor([[100.0, 0]]), torch.tensor([[-100.0, 0]])
    assert losses.triplet_loss(torch.cat([near, near, far]), margin=2) == pytest.approx(0, abs=1e-4)
    assert losses.triplet_loss(torch.cat([near, far, near]), margin=2) == pytest.approx(4, abs=1e-4)


def test_regularisers():
    identity = torch.from_numpy(identity_lut(5))[None]
    assert monotonicity_loss(identity) == 0
    assert monotonicity_loss(identity.flip(3)) == pytest.approx(0.25 + (0.25 + 0.04) / 3)
    assert smoothness_loss(identity) == pytest.approx(0.25**2)


@pytest.mark.parametrize("seed", range(5))
def test_a_dimmed_room_is_darker_and_keeps_its_hue(seed):
    colour = np.float32([0.6, 0.5, 0.3])
    room = dim(np.random.default_rng(seed), np.tile(colour, (64, 64, 1)))
    assert room.dtype == np.float32
    assert np.median(room[..., 1]) < 0.45
    np.testing.assert_allclose(np.median(room / room[..., 1:2], axis=(0, 1)), colour / colour[1], atol=1e-3)
