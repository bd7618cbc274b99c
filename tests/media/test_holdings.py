"""What a file holds is kept, or named."""

import struct
import zlib
from io import BytesIO

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from modeling_wblut.color import identity_lut
from modeling_wblut.media.boxes import Box, split_boxes
from modeling_wblut.media.codec import CREDENTIALS
from modeling_wblut.media.formats.heif import tracks
from modeling_wblut.media.formats.heif.container import Property
from modeling_wblut.media.formats.heif.container import parse as parse_heif
from modeling_wblut.media.formats.jpeg.segments import APP0, APP11, SOI, Segment, parse
from modeling_wblut.media.metadata import exif
from modeling_wblut.media.metadata.icc import to_icc
from modeling_wblut.spaces import ADOBE_RGB, PQ
from tests.support.photo_files import LUT, XMP, corrected, error, exif_block, expected, loaded, photo_of, saved, scene

MANIFEST = b"\0\0\0\x26jumb\0\0\0\x1ejumdc2pa"


def two_frames(format):
    return saved(scene(), format, save_all=True, append_images=[Image.fromarray(scene()[::-1])])


def with_chunk(png, name, body):
    return png[:33] + len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4) + png[33:]


def signed(format):
    file = saved(scene(), format)
    if format == "TIFF":
        tifffile.imwrite(stream := BytesIO(), scene(), extratags=[(52545, 7, len(MANIFEST), MANIFEST)])
        return stream.getvalue()
    if format == "WEBP":
        body = file[8:] + struct.pack("<4sI", b"C2PA", len(MANIFEST)) + MANIFEST
        return struct.pack("<4sI", b"RIFF", len(body)) + body
    return {
        "JPEG": SOI + bytes(Segment(APP11, b"JP\0\1\0\0\0\1" + MANIFEST)) + file[2:],
        "PNG": with_chunk(file, b"caBX", MANIFEST),
        "AVIF": file + bytes(Box(b"uuid", bytes.fromhex("d8fec3d61b0e483c92975828877ec481") + MANIFEST)),
        "GIF": file[:-1] + b"!\xff\x0bC2PA_GIF\1\0\0" + bytes([len(MANIFEST)]) + MANIFEST + b"\0;",
    }[format]


def heic(*pictures, **options):
    file = pillow_heif.from_pillow(Image.fromarray(pictures[0]))
    for picture in pictures[1:]:
        file.add_from_pillow(Image.fromarray(picture))
    file.save(stream := BytesIO(), quality=90, **options)
    return stream.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "GIF"])
def test_content_credentials_stay_but_count_as_lost(format):
    photo = photo_of(signed(format))
    file = photo.encode(LUT)
    assert MANIFEST in file and file.dropped == photo.losses_in(file) == [CREDENTIALS]
    assert CREDENTIALS in photo.encode(LUT, "jpeg" if format == "PNG" else "png").dropped
    assert photo.losses_in(photo.encode(identity_lut(2))) == []


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("part", ["exif", "xmp", "icc_profile"])
def test_a_loss_that_no_codec_foresaw_is_found(format, part):
    parts = {"exif": exif_block(), "xmp": XMP, "icc_profile": to_icc(ADOBE_RGB)}

    def file_with(parts):
        if format == "TIFF":
            tags = {tag: value for name, tag, value in (("exif", 271, "Maker"), ("xmp", 700, XMP)) if name in parts}
            return saved(scene(), format, tiffinfo=tags, icc_profile=parts.get("icc_profile"))
        file = saved(scene(), format, **parts)
        return with_chunk(file, b"tEXt", b"XML:com.adobe.xmp\0" + XMP) if "xmp" in parts and format == "PNG" else file

    photo = photo_of(file_with(parts))
    assert photo.losses_in(photo.encode(LUT)) == []
    del parts[part]
    assert photo.losses_in(file_with(parts))


@pytest.mark.parametrize("format", ["MPO", "PNG", "WEBP", "TIFF", "AVIF", "GIF"])
def test_lost_frames_are_found(format):
    photo = photo_of(two_frames(format))
    assert photo.losses_in(photo.encode(LUT)) == []
    assert photo.losses_in(saved(scene(), format))


def test_unknown_parts_and_changed_codings_are_found():
    png, jpeg, webp = saved(scene(), "PNG"), saved(scene(), "JPEG"), saved(scene(), "WEBP")
    assert photo_of(with_chunk(png, b"neWs", b"1")).losses_in(png) == ["the neWs chunk"]
    assert photo_of(jpeg + b"trailer").losses_in(jpeg) == ["the data after the picture"]
    assert photo_of(saved(scene(), "WEBP", lossless=True)).losses_in(webp) == ["lossless coding"]
    assert photo_of(imagecodecs.png_encode(scene(dtype=np.uint16))).losses_in(png) == ["the bit depth or transparency"]
    assert photo_of(png).losses_in(jpeg) == ["the PNG format"]


def test_an_animation_names_its_sound_and_plays_as_often():
    file = two_frames("AVIF")
    edits = tracks._find(tracks.of(split_boxes(file)[0])[0], b"edts", b"elst")
    once = corrected(file.replace(edits, edits[:3] + b"\0" + edits[4:]))
    assert [tracks._plays(tracks.of(split_boxes(new)[0])[0]) for new in (corrected(file), once)] == [None, 1]
    assert not once.dropped and loaded(once).n_frames == 2

    movie = next(box for box in split_boxes(file)[0] if box.name == b"moov")
    sound = Box(b"trak", tracks.of([movie])[0].replace(b"pict", b"soun").replace(b"av01", b"mp4a"))
    with_sound = file.replace(b"moov", b"free") + bytes(Box(b"moov", movie.body + bytes(sound)))
    assert corrected(with_sound).dropped == ["the sound track"]


@pytest.mark.parametrize("channels", [1, 3])
def test_a_black_and_white_photo_keeps_its_thumbnail(channels):
    gray = scene()[..., [0, 0, 0]]
    thumbnail = saved(gray[::2, ::2] if channels == 3 else gray[::2, ::2, 0], "JPEG", quality=95)
    result = corrected(saved(gray, "JPEG", exif=exif_block(thumbnail=thumbnail)))
    after = loaded(exif.thumbnail(photo_of(result).codec.metadata.exif))
    assert not result.dropped and error(after, expected(gray[::2, ::2]) if channels == 3 else loaded(thumbnail)) < 9


def test_a_thumbnail_that_cannot_be_corrected_is_named():
    file = saved(scene(), "JPEG", exif=exif_block(thumbnail=saved(scene(), "JPEG")[:-99]))
    assert corrected(file).dropped == ["the EXIF thumbnail"]


def test_uncompressed_thumbnails_are_corrected():
    small, plain = scene(4, 6), saved(scene(), "JPEG")
    jfif = Segment(APP0, parse(plain).segments[0].payload[:12] + b"\6\4" + small.tobytes())
    tags = [(0x102, 3, 3, 80), (0x103, 4, 1, 1), (0x106, 4, 1, 2), (0x111, 4, 1, 86), (0x117, 4, 1, small.size)]
    block = b"Exif\0\0MM\0*\0\0\0\x08\0\0\0\0\0\x0e\0\5" + b"".join(struct.pack(">HHII", *tag) for tag in tags)
    block += bytes(4) + b"\0\x08" * 3 + small.tobytes()
    result = corrected(SOI + bytes(jfif) + saved(scene(), "JPEG", exif=block)[20:])
    for segment in parse(result).metadata:
        assert error(np.frombuffer(segment.payload[-small.size :], np.uint8), expected(small).ravel()) <= 1
    assert not result.dropped and len(parse(result).metadata) == 2


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_narrow_range_png_is_read_and_written_as_such(dtype):
    unit, full = (np.iinfo(dtype).max + 1) // 256, scene(dtype=np.float32)
    stored = np.rint((16 + 219 * full) * unit).astype(dtype)
    stored[0, 0] = 4 * unit  # below black
    photo = photo_of(with_chunk(imagecodecs.png_encode(stored), b"cICP", bytes([1, 13, 0, 0])))
    assert error(photo.preview(64)[1:], 255 * full[1:]) < 1.6
    after = imagecodecs.png_decode(photo.encode(LUT)) / unit
    assert error(after[1:], 16 + 219 * expected(full)[1:]) < 1.6 and (after[0, 0] == 4).all()
    assert (
        error(tifffile.imread(BytesIO(photo.encode(LUT, "tiff")))[1:] / np.iinfo(dtype).max, expected(full)[1:]) < 0.01
    )


@pytest.mark.parametrize("format", ["avif", "heic"])
def test_the_bitstream_gives_the_colour_space_if_the_container_does_not(format):
    stated = corrected(
        with_chunk(imagecodecs.png_encode(scene(dtype=np.uint16)), b"cICP", bytes([9, PQ, 0, 1])), format
    )
    if format == "avif" and imagecodecs.__version__ < "2026":
        pytest.skip("its encoder leaves the colour space out of the bitstream, so cannot make this input")
    container = parse_heif(stated)
    for item in container.items.values():
        item.properties = [part for part in item.properties if part.name != b"colr"]
    result, wanted = photo_of(corrected(bytes(container))), photo_of(corrected(stated))
    assert result.codec.metadata.cicp == (9, PQ) and np.array_equal(result.preview(64), wanted.preview(64))


def test_a_heic_thumbnail_with_padding_is_corrected():
    container = parse_heif(heic(scene(192, 256), thumbnails=[128]))
    (number,) = container.sources(b"thmb", container.primary)
    item, size = container.items[number], Property(b"ispe", struct.pack(">4xII", 128, 92))
    item.properties = [size if part.name == b"ispe" else part for part in item.properties]
    result = corrected(bytes(container))
    codec = photo_of(result).codec
    assert error(codec._decode_item(codec.container, number), expected(scene(96, 128)[:92])) < 9 and not result.dropped


def test_colour_pictures_behind_a_gray_primary_are_corrected():
    file = heic(scene(64, 64)[..., 0], scene(64, 96))
    before, after = (pillow_heif.open_heif(data) for data in (file, corrected(file)))
    assert np.array_equal(after[0], before[0]) and error(after[1], expected(before[1])) < 9


def test_a_preview_keeps_transparency_if_asked():
    photo = photo_of(saved(scene(alpha=True), "PNG"))
    assert np.array_equal(photo.preview(64, alpha=True), scene(alpha=True))
    assert photo.preview(32, alpha=True).shape == (24, 32, 4)
    assert photo_of(saved(scene(), "JPEG", progressive=True)).preview(32, alpha=True).shape == (24, 32, 3)


def test_an_animated_avif_keeps_its_exif_byte_for_byte():
    block = exif_block().removeprefix(exif.PREFIX)
    untagged = block.replace(b"\x01\x12", b"\x01\x13", 1)  # or Pillow would take the orientation out
    file = saved(scene(), "AVIF", save_all=True, append_images=[Image.fromarray(scene()[::-1])], exif=untagged)
    result = corrected(file.replace(untagged, block))
    assert block in result and not result.dropped


def test_a_one_bit_palette_tiff_whose_pages_loop_is_corrected():
    colors = np.zeros((3, 256), np.uint16)
    colors[:, 1] = 200 * 257, 100 * 257, 0
    tifffile.imwrite(stream := BytesIO(), np.eye(8, dtype=np.uint8), photometric="palette", colormap=colors)
    file = bytearray(stream.getvalue())
    with tifffile.TiffFile(BytesIO(file)) as tiff:
        page = tiff.pages[0]
        file[page.tags["BitsPerSample"].valueoffset] = 1
        struct.pack_into("<I", file, page.offset + 2 + 12 * len(page.tags), page.offset)
    assert photo_of(corrected(bytes(file))).preview(8).max((0, 1)).tolist() == [150, 100, 0]
