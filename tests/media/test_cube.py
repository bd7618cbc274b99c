import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from modeling_wblut.color import identity_lut
from modeling_wblut.errors import WBLUTError
from modeling_wblut.lookup import apply_lut
from modeling_wblut.luts import map_colors
from modeling_wblut.media.lut_files import bake, read_lut
from modeling_wblut.media.lut_files.cube import CubeError, format_cube, parse_cube

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
luts = st.integers(2, 4).flatmap(lambda n: arrays(np.float32, (n, n, n, 3), elements=st.floats(-2, 2, width=32)))
IDENTITY_ROWS = format_cube(identity_lut(2)).partition("\n")[2]
IDENTITY = "LUT_3D_SIZE 2\n" + IDENTITY_ROWS
CURVES = "LUT_1D_SIZE 3\n{}0 0 0\n0.25 0.5 1\n1 1 1\n"


def parse(text):
    return parse_cube(text.splitlines())


def test_red_runs_fastest():
    assert format_cube(identity_lut(2)).splitlines()[:3] == [
        "LUT_3D_SIZE 2",
        "0.000000 0.000000 0.000000",
        "1.000000 0.000000 0.000000",
    ]


@seeded
@given(
    luts,
    st.sampled_from(["\n", "\r\n", "\r", " # note\n", "\n\n\t"]),
    st.sampled_from([" ", "\t", "  "]),
    st.booleans(),
)
def test_a_lut_survives_however_its_file_is_saved(tmp_path_factory, lut, newline, space, bom):
    text = "\ufeff" * bom + ('TITLE "Café #1"\n' + format_cube(lut)).replace(" ", space).replace("\n", newline)
    path = tmp_path_factory.getbasetemp() / "saved.cube"
    path.write_bytes(text.encode() + b"# caf\xe9")
    np.testing.assert_allclose(read_lut(path), lut, atol=1e-6)


KEYWORDS = "LUT_1D_SIZE LUT_3D_SIZE DOMAIN_MIN DOMAIN_MAX LUT_1D_INPUT_RANGE LUT_3D_INPUT_RANGE LUT_IN_VIDEO_RANGE"
words = st.sampled_from([*KEYWORDS.split(), "0", "1", "2", "-1", "1e39", "1e-320", "nan", "#"]) | st.text(max_size=3)


@seeded
@given(st.lists(st.tuples(st.integers(0, 9), st.booleans(), st.lists(words, max_size=4)), max_size=3))
def test_an_edited_file_gives_finite_colours_or_names_a_line(edits):
    lines = IDENTITY.splitlines()
    for index, replaces, line in edits:
        lines[index : index + replaces] = [" ".join(line)]
    try:
        assert np.isfinite(parse_cube(lines)(identity_lut(3))).all()
    except CubeError as error:
        assert 1 <= int(str(error).split()[1].rstrip(":")) <= len(lines)


@pytest.mark.parametrize(
    "text, wanted",
    [
        (CURVES.format(""), (0.25, 0.5, 1)),
        (CURVES.format("DOMAIN_MAX 1 2 4\n"), (0.25, 0.25, 0.25)),
        (CURVES.format("LUT_1D_INPUT_RANGE -1 1\n"), (0.625, 0.75, 1)),
        ("DOMAIN_MIN 0 -1 0.5\nDOMAIN_MAX 2 1 1\n" + IDENTITY, (0.25, 0.75, 0)),
        ("LUT_3D_INPUT_RANGE 0 0.25\n" + IDENTITY, (1, 1, 1)),
        (CURVES.format("LUT_3D_SIZE 2\nLUT_3D_INPUT_RANGE 0 2\n") + IDENTITY_ROWS, (0.125, 0.25, 0.5)),
        ("LUT_IN_VIDEO_RANGE\n" + IDENTITY, [502 / 1023] * 3),
        ("LUT_IN_VIDEO_RANGE\nLUT_OUT_VIDEO_RANGE\n" + IDENTITY, [0.5] * 3),
    ],
)
def test_every_dialect_maps_middle_gray_rightly(text, wanted):
    np.testing.assert_allclose(map_colors(bake(parse(text)), np.full(3, 0.5)), wanted, atol=1e-5)


def test_a_steep_curve_is_right_for_every_level():
    curve = np.linspace(0, 1, 4096) ** (1 / 2.4)
    lut = bake(parse("LUT_1D_SIZE 4096\n" + "".join(f"{value} {value} {value}\n" for value in curve)))
    ramp = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, -1, 3)
    np.testing.assert_allclose(apply_lut(ramp, lut), (ramp / 255) ** (1 / 2.4) * 255, atol=1)


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "line 1: LUT_3D_SIZE or LUT_1D_SIZE"),
        ("# c\n0 0 0", "line 2: LUT_3D_SIZE or LUT_1D_SIZE"),
        ("LUT_3D_SIZE 257", "line 1: .* from 2 to 256"),
        ("LUT_3D_SIZE 2\nLUT_3D_SIZE 3", "line 2: .* contradicts line 1"),
        ("LUT_3D_SIZE 3\n" + IDENTITY_ROWS, "line 9: the file ends after 8 of 27"),
        (IDENTITY + "1 1 1", "line 10: .* more than the 8 rows"),
        (IDENTITY + "DOMAIN_MAX 2 2 2", "line 10: .* before the table"),
        ("LUT_3D_SIZE 2\n0 0", "line 2: a table row takes 3 numbers, not 2"),
        ("LUT_3D_SIZE 2\n0,5 0,5 0,5", "line 2: '0,5' is not a number"),
        ("LUT_3D_SIZE 2\nnan 0 0", "line 2: 'nan' is not a number"),
        ("\nDOMAIN_MAX 1 0 1\n" + IDENTITY, "line 2: .* minimum must be below"),
        ("<html>", "line 1: '<html>' is no .cube keyword"),
    ],
)
def test_a_malformed_file_gets_its_line_and_cause(text, message):
    with pytest.raises(CubeError, match=message):
        parse(text)


@pytest.mark.parametrize("dtype, suffix", [(np.uint8, ".png"), (np.uint16, ".png"), (np.uint16, ".tif")])
def test_hald_images_keep_their_depth(tmp_path, dtype, suffix):
    lut, peak, path = identity_lut(9) ** np.float32([2, 1, 0.5]), np.iinfo(dtype).max, tmp_path / f"hald{suffix}"
    write = tifffile.imwrite if suffix == ".tif" else imagecodecs.imwrite
    write(path, (lut * peak).round().astype(dtype).reshape(27, 27, 3))
    np.testing.assert_allclose(read_lut(path), lut, atol=0.51 / peak)


def test_a_gray_hald_image_is_a_black_and_white_look(tmp_path):
    imagecodecs.imwrite(tmp_path / "hald.png", (identity_lut(4)[..., 1] * 255).round().astype(np.uint8).reshape(8, 8))
    np.testing.assert_allclose(map_colors(read_lut(tmp_path / "hald.png"), np.array([1, 0.4, 0])), 0.4, atol=1e-5)


def test_a_truncated_hald_image_is_refused(tmp_path):
    (tmp_path / "hald.png").write_bytes(imagecodecs.png_encode(np.zeros((8, 8, 3), np.uint8))[:-20])
    with pytest.raises(WBLUTError, match="truncated"):
        read_lut(tmp_path / "hald.png")


def test_a_photo_is_no_hald_image(tmp_path):
    imagecodecs.imwrite(tmp_path / "photo.png", np.zeros((20, 20, 3), np.uint8))
    with pytest.raises(WBLUTError, match="20×20 is not the size of a Hald"):
        read_lut(tmp_path / "photo.png")
