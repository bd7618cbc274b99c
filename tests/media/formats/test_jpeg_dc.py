"""The DCT domain, checked against libjpeg's own coefficients (jpeglib) and Pillow's pixels."""

import contextlib

import jpeglib
import numpy as np
import pytest
import simplejpeg
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from modeling_wblut.color import RGB_TO_YCBCR, identity_lut
from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.formats.jpeg import libjpeg
from modeling_wblut.media.formats.jpeg.scans import DCPlanes, UnreadableScanError
from modeling_wblut.media.formats.jpeg.segments import parse
from modeling_wblut.media.photo import Photo
from modeling_wblut.thumbnail import block_means
from tests.support.photo_files import LUT, XMP, error, exif_block, expected, loaded, photo_of, psnr, saved, scene


def grainy(height=45, width=67, grain=12):
    noise = np.random.default_rng(0).normal(0, grain, (height, width, 1))
    return (scene(height, width) + noise).clip(0, 255).astype(np.uint8)


def sampled(sampling):
    return simplejpeg.encode_jpeg(grainy(), 92, colorsubsampling=sampling)


CODINGS = {sampling: sampled(sampling) for sampling in ("444", "422", "420", "440", "411")} | {
    "optimised": saved(grainy(), "JPEG", quality=60, optimize=True),
    "every coefficient": saved(grainy(grain=25), "JPEG", quality=100, subsampling=0),
    "progressive": saved(grainy(), "JPEG", quality=92, progressive=True),
    "restarts": saved(grainy(), "JPEG", quality=92, restart_marker_blocks=1),
    "progressive with restarts": saved(grainy(), "JPEG", quality=92, progressive=True, restart_marker_blocks=2),
    "a scan for each component": libjpeg.encode_like(grainy(), parse(sampled("440"))),
    "RGB": saved(grainy(), "JPEG", quality=92, keep_rgb=True),
    "one block": saved(grainy()[:5, :7], "JPEG", quality=92),
}
each_coding = pytest.mark.parametrize("data", CODINGS.values(), ids=CODINGS)


@pytest.fixture
def coefficients(tmp_path):
    def read(data):
        (tmp_path / "a.jpg").write_bytes(data)
        jpeg = jpeglib.read_dct(str(tmp_path / "a.jpg"))
        return [plane.reshape(*plane.shape[:2], 64).copy() for plane in (jpeg.Y, jpeg.Cb, jpeg.Cr)]

    return read


@each_coding
def test_dc_is_libjpegs(data, coefficients):
    for plane, wanted in zip(DCPlanes(parse(data)).planes, coefficients(data), strict=True):
        assert np.array_equal(plane[: wanted.shape[0], : wanted.shape[1]], wanted[..., 0])


@each_coding
def test_any_dc_is_written_exactly_and_ac_stays(data, coefficients):
    dc, rng = DCPlanes(parse(data), writable=True), np.random.default_rng(1)
    for plane in dc.planes:
        plane[...] = rng.integers(-1024, 1024, plane.shape) >> rng.integers(0, 11, plane.shape)
    for plane, before, after in zip(dc.planes, coefficients(data), coefficients(dc.to_stream()), strict=True):
        assert np.array_equal(after[..., 0], plane[: after.shape[0], : after.shape[1]])
        assert np.array_equal(after[..., 1:], before[..., 1:])


@each_coding
@pytest.mark.parametrize("block", [4, 8])
def test_means_need_no_decode(data, block, monkeypatch):
    wanted = block_means(np.asarray(loaded(data)), block)
    monkeypatch.delattr(libjpeg, "decode")
    means = Photo(data, "jpeg").block_means(block)
    assert means.shape == wanted.shape and means.dtype == np.float32
    luma, *chroma = 255 * np.abs((means - wanted) @ RGB_TO_YCBCR.T).mean((0, 1))
    is_subsampled = loaded(data).layer[0][1:3] != (1, 1)  # then its chroma is the mean of a larger area
    assert luma < 1 and max(chroma) < (10 if is_subsampled else 0.6)


@pytest.mark.parametrize("block", [1, 4, 8])
def test_jpeg_and_png_give_the_same_upright_samples(block):
    jpeg = saved(grainy(), "JPEG", quality=100, subsampling=0, exif=exif_block(6))
    upright = np.rot90(block_means(grainy(), block), -1)
    assert np.abs(photo_of(jpeg).block_means(block) - upright).max() <= (4 if block == 1 else 2) / 255
    assert np.array_equal(photo_of(saved(grainy(), "PNG", exif=exif_block(6))).block_means(block), upright)


@each_coding
def test_lossless_moves_each_block_and_keeps_ac(data, coefficients):
    result = photo_of(data).encode(LUT, lossless=True)
    for before, after in zip(coefficients(data), coefficients(result), strict=True):
        assert np.array_equal(after[..., 1:], before[..., 1:])
    assert (loaded(result).quantization, loaded(result).layer) == (loaded(data).quantization, loaded(data).layer)
    difference = block_means(loaded(result), 32) - block_means(expected(loaded(data)) / 255, 32)
    assert np.abs(difference).mean() < 1.5 / 255


def test_lossless_keeps_metadata_and_trailer_and_does_every_frame(coefficients):
    frames = [grainy(), grainy()[::-1]]
    options = {"exif": exif_block(6), "xmp": XMP, "comment": b"hello", "quality": 95}
    data = saved(frames[0], "MPO", save_all=True, append_images=[Image.fromarray(frames[1])], **options) + b"trailer"
    result = photo_of(data).encode(LUT, lossless=True)
    kept = [[s.payload for s in parse(file).metadata if not s.payload.startswith(b"MPF")] for file in (data, result)]
    assert kept[0] == kept[1] and result.endswith(b"trailer")
    before, after = (file[parse(file).pictures()[0].start :] for file in (data, result))
    assert np.array_equal(coefficients(before)[0][..., 1:], coefficients(after)[0][..., 1:])
    assert psnr(loaded(after), expected(frames[1])) > 35


def test_lossless_copies_what_needs_no_change():
    gray = saved(Image.fromarray(grainy()[..., 0]), "JPEG")
    assert photo_of(gray).encode(LUT, lossless=True) == gray
    assert photo_of(CODINGS["420"]).encode(identity_lut(2), lossless=True) == CODINGS["420"]


def test_what_cannot_be_lossless_is_refused():
    cmyk = photo_of(saved(Image.fromarray(scene()).convert("CMYK"), "JPEG", quality=98))
    assert np.abs(cmyk.block_means(8) - block_means(scene(), 8)).max() < 4 / 255
    with pytest.raises(WBLUTError, match="CMYK"):
        cmyk.encode(LUT, lossless=True)
    for data, format in (saved(scene(), "PNG"), None), (CODINGS["420"], "png"):
        with pytest.raises(WBLUTError, match="JPEG to JPEG"):
            photo_of(data).encode(LUT, format, lossless=True)


@pytest.mark.parametrize(
    "quirk",
    [
        lambda data: data[:-2],
        lambda data: data.replace(b"\xff\xdb", b"junk\xff\xdb", 1),
        lambda data: data.replace(b"\xff\xd1", b"\xff\xff\xff\xd1"),
        lambda data: data[:-2] + bytes(20) + data[-2:],
    ],
)
def test_camera_quirks_give_the_same_result(quirk):
    clean, odd = photo_of(CODINGS["restarts"]), photo_of(quirk(CODINGS["restarts"]))
    assert np.abs((odd.block_means(8) - clean.block_means(8)).mean((0, 1))).max() < 2 / 255
    assert error(loaded(odd.encode(LUT, lossless=True)), loaded(clean.encode(LUT, lossless=True))) <= 3


@pytest.mark.parametrize(
    "coding, ending", [("420", b""), ("420", b"\xff\xd9"), ("restarts", b"\xff\xd9"), ("progressive", b"")]
)
def test_a_truncated_file_is_an_error_and_prints_nothing(coding, ending, capfd):
    photo = photo_of(CODINGS[coding][:-100] + ending)
    for action in lambda: photo.block_means(8), lambda: photo.block_means(4), lambda: photo.encode(LUT, lossless=True):
        with pytest.raises(WBLUTError, match="truncated"):
            action()
    assert capfd.readouterr() == ("", "")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(list(CODINGS)), st.lists(st.tuples(st.integers(150, 900), st.integers(0, 255)), max_size=4))
def test_damage_is_refused_or_survives_a_round_trip(coding, changes):
    data = bytearray(CODINGS[coding])
    for place, value in changes:
        data[place % len(data)] = value
    with contextlib.suppress(WBLUTError):
        layout = Photo(bytes(data), "jpeg").codec.jpeg
        dc = DCPlanes(layout, writable=True)
        try:
            again = DCPlanes(parse(dc.to_stream()))
        except UnreadableScanError as error:
            pytest.fail(str(error))
        assert all(np.array_equal(a.clip(-1024, 1023), b) for a, b in zip(dc.planes, again.planes, strict=True))
