"""Colour spaces of files, against published values and Little CMS."""

import struct

import imagecodecs
import numpy as np
import pytest
from PIL import PngImagePlugin

from modeling_wblut.color import identity_lut, linear_to_srgb, srgb_to_linear
from modeling_wblut.errors import WBLUTError
from modeling_wblut.luts import Grade
from modeling_wblut.media.metadata.icc import to_icc
from modeling_wblut.media.recolor import Recolor
from modeling_wblut.spaces import ADOBE_RGB, HLG, PQ, SRGB, _table_space, from_cicp, from_icc
from tests.support.photo_files import LUT, error, exif_block, loaded, photo_of, saved, scene

P3 = from_cicp(12, 13)
SRGB_PROFILE = imagecodecs.cms_profile("srgb")
PROPHOTO = imagecodecs.cms_profile(
    "rgb", whitepoint=(0.3457, 0.3585), primaries=(0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), gamma=1.8
)
PROFILES = {"prophoto": PROPHOTO, "adobe": imagecodecs.cms_profile("adobergb"), "p3": to_icc(P3)}
SPACES = {
    "p3": P3,
    "prophoto": from_icc(PROPHOTO),
    "pq": from_cicp(9, PQ),
    "hlg": from_cicp(9, HLG),
    "linear": from_cicp(1, 8),
}
LIGHT_GAINS = np.array([0.8, 1.0, 0.6], np.float32)
WHITE_BALANCE = linear_to_srgb(srgb_to_linear(identity_lut(17)) * LIGHT_GAINS)


def by_little_cms(pixels, profile):
    return imagecodecs.cms_transform(pixels, profile, SRGB_PROFILE, colorspace="rgb", outcolorspace="rgb", intent=1)


def png_with(**chunks):
    info = PngImagePlugin.PngInfo()
    for name, body in chunks.items():
        info.add(name.encode(), body)
    return saved(scene(), "PNG", pnginfo=info)


def test_published_values():
    assert error(P3.decode(np.array([1.0, 0, 0])), [1.2249, -0.0421, -0.0196]) < 2e-4
    for name, reference_white in (("pq", 0.5807), ("hlg", 0.75)):  # ITU-R BT.2408.
        assert error(SPACES[name].decode(np.full(3, reference_white)), 1) < 2e-3


@pytest.mark.parametrize("name", PROFILES)
def test_rendition_matches_little_cms(name):
    photo = photo_of(saved(scene(), "PNG", icc_profile=PROFILES[name]))
    assert error(photo.preview(64), by_little_cms(scene(), PROFILES[name])) <= 2


def test_table_profiles_take_the_same_road():
    values, space = scene(dtype=np.float32), _table_space(PROPHOTO)
    assert error(space.correct(values, WHITE_BALANCE), SPACES["prophoto"].correct(values, WHITE_BALANCE)) < 2e-3


def test_srgb_by_any_name_is_srgb():
    assert from_icc(SRGB_PROFILE) is from_icc(to_icc(SRGB)) is from_cicp(1, 13) is from_cicp(2, 2) is SRGB
    assert photo_of(png_with(gAMA=struct.pack(">I", 45455))).codec.space is SRGB


@pytest.mark.parametrize("name", SPACES)
def test_identity_stays_identity(name):
    moved = SPACES[name].move_lut(identity_lut(9))
    assert error(SPACES[name].to_srgb(moved), SPACES[name].to_srgb(identity_lut(len(moved)))) < 2e-3
    assert np.abs(moved - identity_lut(len(moved))).mean() < 1e-3


@pytest.mark.parametrize("name", SPACES)
def test_white_balance_scales_light_outside_srgb_and_above_white(name):
    space, pixels = SPACES[name], scene(dtype=np.uint16)
    pixels[:8, :, 1] = 0
    pixels[:4, :, 0] = 65535
    light = space.decode(pixels / 65535)
    assert name == "linear" or (light.min() < 0 and light.max() > 1)
    wanted = space.encode(light * LIGHT_GAINS).clip(0, 1)
    assert np.percentile(np.abs(Recolor(Grade(WHITE_BALANCE))(pixels, space) / 65535 - wanted), 95) < 1 / 255


def test_black_and_white_look_leaves_no_colour_in_a_wide_gamut():
    gray = identity_lut(9).mean(-1, keepdims=True).repeat(3, -1)
    assert np.ptp(SPACES["prophoto"].move_lut(gray), axis=-1).max() < 2e-3


def test_adobe_rgb_by_exif_alone_gets_a_profile_in_another_format():
    photo = photo_of(data := saved(scene(), "JPEG", exif=exif_block(interop="R03")))
    assert photo.codec.space is ADOBE_RGB
    assert photo_of(saved(scene(), "JPEG", exif=exif_block(interop="R98"))).codec.space is SRGB
    result = loaded(photo.encode(identity_lut(2), "png"))
    wanted = by_little_cms(np.array(loaded(data)), PROFILES["adobe"])
    assert error(by_little_cms(np.array(result), result.info["icc_profile"]), wanted) <= 1


def test_png_colour_chunks():
    linear = struct.pack(">I", 100000)
    assert error(photo_of(png_with(gAMA=linear)).preview(64), 255 * linear_to_srgb(scene() / 255)) <= 1
    p3 = 255 * P3.to_srgb(scene() / 255)
    assert error(photo_of(png_with(gAMA=linear, cICP=bytes([12, 13, 0, 1]))).preview(64), p3) <= 1
    points = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
    assert error(photo_of(png_with(cHRM=points)).preview(64), p3) <= 1


def test_hdr_stays_hdr_where_the_format_allows():
    photo = photo_of(png_with(cICP=bytes([9, PQ, 0, 1])))
    assert photo_of(photo.encode(LUT, "avif")).codec.metadata.cicp == (9, PQ) and not photo.dropped
    assert error(loaded(photo.encode(identity_lut(2), "tiff")), photo.preview(64)) <= 1
    assert photo.dropped == ["the HDR range (now sRGB)"]


def test_damaged_profile_is_named():
    with pytest.raises(WBLUTError, match="ICC profile is damaged"):
        photo_of(saved(scene(), "JPEG", icc_profile=PROPHOTO[:200]))
