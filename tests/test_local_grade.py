"""The correction for mixed light: its lookup, its controls, files and the command line. No trained weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageOps

from modeling_wblut import luts
from modeling_wblut.cli import main, options
from modeling_wblut.color import identity_lut
from modeling_wblut.correction import correct_images
from modeling_wblut.errors import WBLUTError
from modeling_wblut.estimation import Abilities
from modeling_wblut.luts import LocalGrade, map_colors, scale_strength
from modeling_wblut.media.metadata import exif
from modeling_wblut.media.metadata.icc import to_icc
from modeling_wblut.media.recolor import Recolor
from modeling_wblut.spaces import ADOBE_RGB, from_cicp
from tests.support.gray_world import COOL, WARM, GrayWorld, cast_left
from tests.support.gray_world import scene as gray_scene
from tests.support.photo_files import LUT, error, exif_block, expected, loaded, photo_of, saved, scene

RNG = np.random.default_rng(0)
GAINS = np.array([[0.5, 0.8, 1], [0.9, 0.9, 0.6], [1, 0.7, 0.8]], np.float32)
GRID = (RNG.normal(size=(3, 5, 4)) * 0.5 + (0, 0, 0, 1)).astype(np.float32)
LOCAL = LocalGrade(LUT, np.stack([identity_lut(5) * gains for gains in GAINS]), identity_lut(5) - 0.5, GRID)


def by_formula(values):
    """What LOCAL does to float RGB. Its LUTs are linear, so no lookup is needed."""
    planes = torch.from_numpy(GRID).permute(2, 0, 1)[None].double()
    factors = torch.nn.functional.interpolate(planes, values.shape[:2], mode="bilinear")[0].permute(1, 2, 0).numpy()
    rungs = (factors[..., :3] * (values - 0.5)).sum(-1) + factors[..., 3]
    return values * np.dstack([np.interp(rungs, range(3), gains) for gains in GAINS.T])


class TwoLamps(GrayWorld):
    """Leaves the picture as a whole alone, and takes the warmth out of each pixel by its own colour."""

    abilities = Abilities(maps_light=True)

    def predict_luts(self, thumbnails):
        return np.stack([identity_lut(9)] * len(thumbnails))

    def predict_light_maps(self, corrected):
        is_mixed = np.ptp(corrected[..., 0] / corrected[..., 2], axis=(1, 2)) > 0.2
        grids = is_mixed[:, None, None, None] * np.tile(np.float32([-130, 0, 0, 0]), (2, 2, 1))
        return grids, np.zeros((len(corrected), 2), np.float32)


def room():
    return np.hstack([gray_scene(WARM, (25, 32)), gray_scene(COOL, (23, 32))])


@pytest.mark.parametrize(
    ("dtype", "alpha", "shape"),
    [(np.uint8, False, (37, 600)), (np.uint8, False, (1, 1)), (np.uint16, True, (9, 2)), (np.float32, False, (2, 257))],
)
def test_the_kernel_follows_the_formula(dtype, alpha, shape):
    peak = 1 if dtype is np.float32 else np.iinfo(dtype).max
    pixels = (RNG.random((*shape, 3 + alpha)) * peak).astype(dtype)
    result = LOCAL.apply(pixels)
    assert result.dtype == dtype and not np.shares_memory(result, pixels)
    assert error(result[..., :3], by_formula(pixels[..., :3] / peak) * peak) < 1e-5 * peak + 0.5 * (peak > 1)
    np.testing.assert_array_equal(result[..., 3:], pixels[..., 3:])
    np.testing.assert_array_equal(LOCAL.apply(pixels, in_place=True), result)


def test_tensors_get_the_same_in_strips_and_keep_their_gradient(monkeypatch):
    monkeypatch.setattr(luts, "_STRIP_PIXELS", 500)
    values = scene(dtype=np.float32)
    tensor = torch.from_numpy(values).permute(2, 0, 1).requires_grad_()
    result = LOCAL.apply(tensor)
    assert error(result.detach().permute(1, 2, 0), by_formula(values)) < 1e-5
    assert torch.autograd.grad(result.sum(), tensor)[0].mean() > 0.5
    assert error(LOCAL.apply(tensor.detach()), result.detach().numpy()) < 1e-5


def test_remote_code_needs_no_kernel(monkeypatch):
    monkeypatch.setattr(luts, "cpu", None)
    pixels = scene(alpha=True)
    result = LOCAL.apply(pixels)
    assert error(result, np.dstack([by_formula(pixels[..., :3] / 255) * 255, pixels[..., 3]])) < 0.51


def test_a_broken_correction_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        replace(LOCAL, grid=GRID * np.nan).apply(scene())
    with pytest.raises(ValueError, match="two or more"):
        replace(LOCAL, ladder=LOCAL.ladder[:1])


def test_both_lights_go_with_no_halo_at_their_edge():
    fixed = correct_images(room(), TwoLamps(), local=True)
    assert max(cast_left(fixed[:, [column]]) - cast_left(room()[:, [column]]) / 4 for column in range(48)) < 0


def test_black_white_and_greyscale_stay():
    image = room()
    image[0, :2] = [[0], [255]]
    np.testing.assert_array_equal(correct_images(image, TwoLamps(), local=True)[0, :2], image[0, :2])
    np.testing.assert_array_equal(correct_images(gray_scene(), TwoLamps(), local=True), gray_scene())


def test_every_kind_of_image_gets_its_own_map():
    images = [room(), room()[:, ::-1].copy(), gray_scene(WARM)]
    wanted = np.stack([correct_images(image, TwoLamps(), local=True) for image in images])
    np.testing.assert_array_equal(wanted[2], images[2])
    np.testing.assert_array_equal(correct_images(list(map(Image.fromarray, images)), TwoLamps(), local=True), wanted)
    stack = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
    np.testing.assert_array_equal(correct_images(stack, TwoLamps(), local=True).permute(0, 2, 3, 1), wanted)
    np.testing.assert_array_equal(images[0], room())


def test_controls_act_on_every_rung():
    def fix(**controls):
        return correct_images(room(), TwoLamps(), local=True, **controls).astype(float)

    np.testing.assert_array_equal(fix(strength=0), room())
    assert error(fix(strength=0.5), (room() + fix()) / 2) <= 1
    assert ((fix(temperature=30) - fix()) @ (1, 0, -1) > 4).all()
    for x in (3, 40):
        assert np.ptp(fix(gray=(x, 9))[9, x]) <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_map_and_the_preview_turn_with_the_picture(orientation):
    block = exif_block(orientation, saved(scene(24, 32), "JPEG", quality=100))
    data = saved(scene(), "PNG", exif=block)
    photo = photo_of(data)
    wanted = by_formula(photo.preview(64) / 255) * 255
    result = photo.encode(LOCAL)
    assert error(ImageOps.exif_transpose(loaded(result)), wanted) < 0.51
    assert error(loaded(photo.encode(LOCAL, "tiff")), wanted) < 0.51
    preview = np.array(loaded(exif.thumbnail(photo_of(result).codec.metadata.exif)))
    assert np.abs(exif.upright(preview, orientation) - wanted[::2, ::2]).mean() < 4


@pytest.mark.parametrize(("space", "dtype"), [(ADOBE_RGB, np.uint16), (from_cicp(9, 8), np.float32)])
def test_other_colour_spaces_get_the_same_colours(space, dtype, monkeypatch):
    monkeypatch.setattr("modeling_wblut.media.recolor._STRIP_PIXELS", 500)
    srgb, peak = scene(dtype=np.float32), 65535 if dtype is np.uint16 else 1
    stored = (space.encode(((srgb + 0.055) / 1.055) ** 2.4) * peak).astype(dtype)
    lifelike = LOCAL.changed(lambda lut: scale_strength(lut, 0.4))  # a blend is made in the file's own encoding
    assert error(space.to_srgb(Recolor(lifelike)(stored, space) / peak), 0.6 * srgb + 0.4 * by_formula(srgb)) < 1 / 255


def test_a_16_bit_file_with_a_profile_keeps_both(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", scene(dtype=np.uint16), iccprofile=to_icc(ADOBE_RGB))
    photo = photo_of((tmp_path / "a.tif").read_bytes())
    result = photo_of(photo.encode(LOCAL)).codec
    assert result.decode().dtype == np.uint16 and result.metadata.icc == photo.codec.metadata.icc
    assert error(result.decode() / 65535, Recolor(LOCAL)(scene(dtype=np.uint16), ADOBE_RGB) / 65535) < 1e-3


@pytest.mark.parametrize("format", ["GIF", "PNG", "TIFF", "WEBP", "MPO"])
def test_further_pictures_do_not_get_the_first_one_s_map(format):
    photo = photo_of(saved(scene(), format, save_all=True, append_images=[Image.fromarray(scene()[::-1])]))
    assert photo.encode(LUT) == photo.encode(LOCAL) and "one light" in photo.notes[0]


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP"])
def test_a_palette_gets_the_map_only_in_another_format(format):
    image = Image.fromarray(scene()).quantize()
    photo, pixels = photo_of(saved(image, format)), np.array(image.convert("RGB"))
    assert error(loaded(photo.encode(LOCAL)).convert("RGB"), expected(pixels)) <= 1.5 and "one light" in photo.notes[0]
    converted = photo.encode(LOCAL, "tiff" if format == "PNG" else "png")
    assert error(np.array(loaded(converted)), by_formula(pixels / 255) * 255) <= 1.5


def test_the_lut_at_a_spot_is_the_one_that_its_pixel_gets():
    values = scene(dtype=np.float32)
    lut = LOCAL.lut_at(values[7, 50], 50, 7, (64, 48))
    assert error(map_colors(lut, values[7, 50]), by_formula(values)[7, 50]) < 1e-5


def test_what_has_no_map_is_refused():
    with pytest.raises(ValueError, match="share one correction"):
        correct_images(room(), TwoLamps(), local=True, like=room())
    with pytest.raises(ValueError, match="classical"):
        correct_images(room(), GrayWorld(), local=True)
    with pytest.raises(WBLUTError, match="lossless"):
        photo_of(saved(room(), "JPEG")).encode(LOCAL, lossless=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(room()).save("room.png")
    Path("clip.mp4").touch()


def test_the_command_agrees_with_the_library(folder, monkeypatch, capsys):
    monkeypatch.setattr(options, "method_from", lambda _: TwoLamps())
    line = "correct room.png clip.mp4 -o out --local --tint 9 --gray 3,3 --report r.html"
    assert main(line.split()) == 1
    assert "clip.mp4: --local is for photos" in capsys.readouterr().err
    wanted = correct_images(room(), TwoLamps(), local=True, tint=9, gray=(3, 3))
    assert error(loaded(Path("out/room.png").read_bytes()), wanted) <= 1


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("lut room.png -o out.cube", "no single LUT"),
        ("correct room.png -o out --lossless", "whole blocks"),
        ("correct room.png -o out --series", "share one correction"),
        ("correct room.png -o out --method grw", "classical method"),
    ],
)
def test_the_command_says_why_not(folder, capsys, line, reason):
    assert main([*line.split(), "--local"]) == 2
    assert reason in capsys.readouterr().err and not list(Path().glob("out*"))
