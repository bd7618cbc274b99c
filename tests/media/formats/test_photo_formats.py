"""Each format comes out as it went in, by the word of a decoder other than our own where there is one."""

import struct
import zlib
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence, PngImagePlugin

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.boxes import Box
from modeling_wblut.media.formats.heif import container as heif_boxes
from modeling_wblut.media.formats.heif.container import Item, Property, Reference
from tests.support.photo_files import (
    LUT,
    XMP,
    corrected,
    error,
    exif_block,
    expected,
    loaded,
    photo_of,
    psnr,
    saved,
    scene,
)


@pytest.fixture
def pillow_heif():
    return pytest.importorskip("pillow_heif")


def tiff(*pages, bigtiff=False, byteorder="<", **options):
    file = BytesIO()
    with tifffile.TiffWriter(file, bigtiff=bigtiff, byteorder=byteorder) as writer:
        for page in pages:
            writer.write(page, **{"photometric": "rgb" if page.ndim == 3 else None, "metadata": None} | options)
    return file.getvalue()


def heic(pillow_heif, pixels, **options):
    file, mode = BytesIO(), "RGBA"[: pixels.shape[2]] + ";16" * (pixels.itemsize - 1)
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), file, **{"quality": 90} | options)
    return file.getvalue()


@pytest.mark.parametrize("alpha", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_png_keeps_depth_and_alpha(dtype, alpha):
    pixels = scene(dtype=dtype, alpha=alpha)
    result = imagecodecs.png_decode(corrected(imagecodecs.png_encode(pixels)))
    assert result.dtype == dtype and error(result, expected(pixels)) <= 1
    assert np.array_equal(result[..., 3:], pixels[..., 3:])


def test_png_colour_key_marks_the_same_pixels():
    pixels = np.array([[[120, 50, 70], [160, 50, 80], [9, 9, 9]]], np.uint8)  # The second would land on the key.
    result = loaded(corrected(saved(pixels, "PNG", transparency=(120, 50, 70))))
    assert result.mode == "RGB" and np.array(result.convert("RGBA"))[0, :, 3].tolist() == [0, 255, 255]


def test_png_raw_profile_is_read_and_its_thumbnail_corrected():
    preview = saved(scene(24, 32), "JPEG", quality=90)
    block, data = exif_block(6, preview), saved(scene(), "PNG")
    chunk = b"tEXtRaw profile type exif\0\nexif\n%8d\n%b\n" % (len(block), block.hex("\n", -36).encode())
    photo = photo_of(data[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + data[33:])
    new = bytes.fromhex(loaded(photo.encode(LUT)).info["Raw profile type exif"].split("\n", 3)[3])
    assert photo.size == (48, 64) and psnr(loaded(new[-len(preview) :]), expected(scene(24, 32))) > 33


def test_png_with_a_damaged_raw_profile_is_still_corrected():
    info = PngImagePlugin.PngInfo()
    info.add_text("Raw profile type iptc", "not hex")
    photo = photo_of(saved(scene(), "PNG", pnginfo=info))
    after = loaded(photo.encode(LUT))
    assert after.info["Raw profile type iptc"] == "not hex" and error(after, expected(scene())) <= 1
    photo.encode(LUT, "jpeg")
    assert photo.dropped == ["the PNG text fields"]


@pytest.mark.parametrize("format", ["PNG", "GIF", "BMP", "TIFF"])
def test_palette_is_corrected_and_indices_stay(format):
    image = Image.fromarray(scene()).quantize(16)
    before, after = loaded(saved(image, format)), loaded(corrected(saved(image, format)))
    assert after.mode == "P" and np.array_equal(after, before)
    assert error(after.convert("RGB"), expected(before.convert("RGB"))) <= 1


@pytest.mark.parametrize(
    ("format", "options"),
    [("PNG", {}), ("GIF", {}), ("WEBP", {"lossless": True}), ("WEBP", {}), ("AVIF", {}), ("TIFF", {})],
)
def test_every_frame_is_corrected(format, options):
    frames = [scene(alpha=format == "AVIF") for _ in range(3)]
    frames[1][8:24, 8:24, :3], frames[2][24:, 40:, :3] = (200, 120, 90), (90, 140, 200)
    rest = [Image.fromarray(frame) for frame in frames[1:]]
    data = saved(frames[0], format, save_all=True, append_images=rest, duration=[40, 80, 120], **options)
    before, after = loaded(data), loaded(corrected(data))
    assert after.n_frames == 3
    for old, new in zip(ImageSequence.Iterator(before), ImageSequence.Iterator(after), strict=True):
        assert psnr(new.convert("RGB"), expected(old.convert("RGB"))) > 40
        assert np.array_equal(new.convert("RGBA").getchannel("A"), old.convert("RGBA").getchannel("A"))
        assert (new.info.get("duration"), new.info.get("loop")) == (old.info.get("duration"), old.info.get("loop"))


@pytest.mark.parametrize(("depth", "height", "tolerance"), [(16, 5, 5), (24, 5, 1), (24, -5, 1), (32, 5, 1)])
def test_bmp_changes_only_its_pixels(depth, height, tolerance):
    rows = np.random.default_rng(0).bytes(5 * ((7 * depth + 31) // 32 * 4))
    data = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(rows), 54, 40, 7, height, 1, depth) + rows
    result = corrected(data)
    assert (result[:54], len(result)) == (data[:54], len(data))
    assert error(loaded(result), expected(loaded(data))) <= tolerance
    assert depth != 32 or result[57::4] == data[57::4]


@pytest.mark.parametrize("lossless", [False, True])
def test_webp_keeps_its_kind_and_alpha(lossless):
    data = saved(scene(alpha=True), "WEBP", lossless=lossless, exact=True)
    before, after = np.array(loaded(data)), np.array(loaded(result := corrected(data)))
    assert (b"VP8L" in result) == lossless and np.array_equal(after[..., 3], before[..., 3])
    assert error(after, expected(before)) <= 1 if lossless else psnr(after[..., :3], expected(before[..., :3])) > 40


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (np.uint8, {"compression": "lzw", "predictor": True, "rowsperstrip": 7}),
        (np.uint8, {"compression": "packbits"}),
        (np.uint16, {"byteorder": ">", "compression": "zlib", "predictor": True}),
        (np.uint16, {"bigtiff": True, "tile": (32, 48), "compression": "zstd"}),
        (np.uint16, {"planarconfig": "separate", "rowsperstrip": 20}),
        (np.float16, {}),
        (np.float32, {"byteorder": ">", "compression": "zlib", "predictor": True}),
        (np.float64, {"byteorder": ">"}),
    ],
)
def test_tiff_keeps_its_type_storage_and_tags(dtype, options):
    pixels = scene(dtype=dtype, alpha=True)
    axes = (2, 0, 1) if "planarconfig" in options else (0, 1, 2)
    data = tiff(pixels.transpose(axes), extrasamples=["unassalpha"], extratags=[(65000, "s", 0, "private")], **options)
    before, after = (tifffile.TiffFile(BytesIO(file)).pages[0] for file in (data, corrected(data)))
    assert after.dtype == dtype
    assert error(after.asarray(), expected(pixels).transpose(axes)) <= (1e-3 if pixels.dtype.kind == "f" else 1)
    kept = [tag.code for tag in before.tags if not tag.name.endswith(("Offsets", "ByteCounts"))]
    assert [after.tags[code].value for code in kept] == [before.tags[code].value for code in kept]


def test_tiff_pages_sub_images_and_extra_channels():
    file, five = BytesIO(), np.dstack([scene(alpha=True), scene()[..., 0]])
    with tifffile.TiffWriter(file) as writer:
        writer.write(scene()[..., 0], compression="lzw")
        writer.write(five, photometric="rgb", extrasamples=[2, 0], subifds=1, compression="zlib")
        writer.write(scene(24, 32), subfiletype=1)
    gray, color = tifffile.TiffFile(BytesIO(corrected(file.getvalue()))).pages
    assert np.array_equal(gray.asarray(), scene()[..., 0]) and error(color.asarray(), expected(five)) <= 1
    assert error(color.pages[0].asarray(), expected(scene(24, 32))) <= 1


def test_tiff_that_grows_reuses_its_room():
    pixels = np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8)
    pixels[:20] = 0
    data = saved(pixels, "TIFF", compression="tiff_adobe_deflate", strip_size=1 << 30)
    result = photo_of(data).encode(np.random.default_rng(0).random((33, 33, 33, 3), np.float32))
    assert len(result) < 1.25 * len(data) and loaded(result).load()


def test_ycbcr_tiff_becomes_rgb():
    after = loaded(corrected(saved(Image.fromarray(scene()).convert("YCbCr"), "TIFF", compression="packbits")))
    assert after.mode == "RGB" and psnr(after, expected(scene())) > 40


@pytest.mark.parametrize("mode", ["RGB", "YCbCr"])
def test_jpeg_in_tiff(mode):
    data = saved(Image.fromarray(scene()).convert(mode), "TIFF", compression="jpeg", quality=95)
    after = loaded(corrected(data))
    assert (
        after.info["compression"] == "jpeg" and psnr(after.convert("RGB"), expected(loaded(data).convert("RGB"))) > 40
    )


def test_premultiplied_alpha_is_divided_out():
    straight = scene(dtype=np.uint16, alpha=True)
    weights = np.dstack([straight[..., 3] / 65535] * 3 + [np.ones(straight.shape[:2])])
    photo = photo_of(tiff(np.rint(straight * weights).astype(np.uint16), extrasamples=["assocalpha"]))
    inverted = np.dstack([65535 - straight[..., :3], straight[..., 3]])
    assert error(tifffile.imread(BytesIO(photo.encode(1 - LUT / LUT[-1, -1, -1]))), inverted * weights) <= 2


def test_floats_beyond_white_survive():
    pixels = scene(dtype=np.float32) * 4
    pixels[0, :2] = [np.nan, 0, 0], [-0.1, 0.5, 0.5]
    result = tifffile.imread(BytesIO(corrected(tiff(pixels))))
    assert np.isnan(result[0, 0, 0]) and result[0, 1, 0] < 0
    np.testing.assert_allclose(result[1:], expected(pixels)[1:], rtol=0.05)


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "CMYK"), ("LAB", "Lab")])
def test_tiff_of_inks_or_lab_becomes_srgb(mode, name):
    photo = photo_of(saved(Image.fromarray(scene()).convert(mode), "TIFF", compression="tiff_lzw"))
    after = loaded(photo.encode(LUT))
    assert after.mode == "RGB" and psnr(after, expected(scene())) > 45
    assert photo.notes == [f"not carried into the TIFF: the {name} colours (now sRGB)"] and photo.dropped


def test_dng_is_raw_whatever_its_suffix():
    with pytest.raises(WBLUTError, match="raw converter"):
        photo_of(tiff(scene(), extratags=[(50706, "B", 4, (1, 4, 0, 0))]))


@pytest.mark.parametrize("bits", [8, 10, 12])
def test_avif_keeps_depth_and_alpha(bits):
    pixels = scene(45, 67, np.uint16, alpha=True) >> 16 - bits
    data = imagecodecs.avif_encode(pixels.astype(np.uint8) if bits == 8 else pixels, 80, bitspersample=bits, speed=10)
    before, after = imagecodecs.avif_decode(data), imagecodecs.avif_decode(corrected(data))
    assert psnr(after[..., :3], expected(before[..., :3]), 2**bits - 1) > 40
    assert np.array_equal(after[..., 3], before[..., 3])


def test_lossless_avif_stays_lossless():
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    assert error(loaded(corrected(imagecodecs.avif_encode(noise))), expected(noise)) <= 1


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (scene(45, 67), {}),
        (scene(45, 67, alpha=True), {"chroma": 444}),
        (scene(64, 64, np.uint16), {}),
        (scene(100, 150), {"tile_size": 64, "thumbnails": [32], "exif": exif_block(6)}),
        (scene(64, 64), {"quality": -1, "chroma": 444, "matrix_coefficients": 0}),
    ],
)
def test_heic_keeps_size_depth_and_alpha(pillow_heif, pixels, options):
    photo = photo_of(data := heic(pillow_heif, pixels, **options))
    before, after = (pillow_heif.open_heif(file, convert_hdr_to_8bit=False) for file in (data, photo.encode(LUT)))
    assert (after.size, after.mode, after.info["bit_depth"]) == (photo.size, before.mode, before.info["bit_depth"])
    assert after.info["thumbnails"] == before.info["thumbnails"]
    old, new = np.array(before), np.array(after)
    assert psnr(new[..., :3], expected(old[..., :3]), np.iinfo(old.dtype).max) > (55 if "quality" in options else 40)
    assert np.array_equal(new[..., 3:], old[..., 3:])


def test_heif_corrects_thumbnails_and_keeps_maps_and_video():
    container = heif_boxes.parse(saved(scene(), "AVIF", xmp=XMP))
    main, coded = container.primary, container.items[container.primary]
    thumbnail, gains, depth = (container.add(Item(b"av01", coded.data, list(coded.properties))) for _ in range(3))
    container.items[depth].properties.append(Property(b"auxC", bytes(4) + b"urn:mpeg:hevc:2015:auxid:2\0"))
    tone_map = container.add(Item(b"tmap", b"parameters"))
    container.references += [Reference(b"thmb", thumbnail, [main]), Reference(b"auxl", depth, [main])]
    container.references.append(Reference(b"dimg", tone_map, [main, gains]))
    container.boxes.append(Box(b"mpvd", b"the video"))
    data = bytes(container)
    photo = photo_of(data + bytes(Box(b"sefd", b"MotionPhoto_Datampv2" + data.index(b"the video").to_bytes(4))))
    result = photo.encode(LUT)
    items = heif_boxes.parse(result).items
    assert {number for number, item in items.items() if item.data != container.items[number].data} == {main, thumbnail}
    assert result.startswith(b"the video", int.from_bytes(result[-4:])) and not photo.dropped
    photo.encode(LUT, "jpeg")
    assert photo.dropped == ["the gain, depth or other maps", "the motion video"]


def test_heif_reports_data_that_it_cannot_place():
    data = saved(scene(), "AVIF")
    start = data.index(b"mdat") - 4
    photo = photo_of(data[:start] + bytes(4) + data[start + 4 :] + b"stray" * 999)
    photo.encode(LUT)
    assert photo.dropped == ["data that belongs to no item"]
