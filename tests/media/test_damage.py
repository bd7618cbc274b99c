"""Damaged files and tiny ones that claim to be huge are refused. Whole files with quirks are not."""

import struct
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from skimage import data

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.formats.heif.container import Property
from modeling_wblut.media.formats.heif.container import parse as parse_heif
from modeling_wblut.media.formats.jpeg.segments import DHT, EOI, SOI, parse
from tests.support.photo_files import LUT, corrected, loaded, photo_of, saved, scene

PHOTO = data.astronaut()[:256, 128:384]
CODINGS = {
    name: saved(PHOTO, "JPEG", quality=90, **options)
    for name, options in {
        "baseline": {},
        "optimised": {"optimize": True},
        "progressive": {"progressive": True},
        "restarts": {"restart_marker_rows": 1},
    }.items()
}
VIDEO = b"\0\0\0\x10ftypisom\0\0\0\0" + np.random.default_rng(0).bytes(3000)
each_coding = pytest.mark.parametrize("whole", CODINGS.values(), ids=CODINGS)
both_ways = pytest.mark.parametrize("lossless", [False, True])


def samsung_trailer(content):
    part = b"\0\0\1\x0a\4\0\0\0Data" + content
    directory = struct.pack("<4sII4xII", b"SEFH", 106, 1, len(part), len(part))
    return part + directory + struct.pack("<I4s", len(directory), b"SEFT")


@each_coding
@both_ways
@pytest.mark.parametrize("fill", ["zeros", "ones", "noise"])
def test_an_overwritten_sector_is_named(whole, lossless, fill):
    random = np.random.default_rng(1)
    for start in range(1000, len(whole) - 4200, 2500):
        sector = {"zeros": bytes(4096), "ones": b"\xff" * 4096, "noise": random.bytes(4096).replace(b"\xff", b"\1")}
        damaged = whole[:start] + sector[fill] + whole[start + 4096 :]
        for file in (damaged, damaged.replace(b"\xff\xdb", b"junk\xff\xdb", 1)):  # libjpeg tells only its first warning
            with pytest.raises(WBLUTError, match=r"damaged|truncated"):
                photo_of(file).encode(LUT, lossless=lossless)


@each_coding
@both_ways
@pytest.mark.parametrize("ending", [b"", EOI, VIDEO], ids=["nothing", "eoi", "video"])
@pytest.mark.parametrize("zeros", [0, 30_000])
def test_a_download_that_stopped_is_named(whole, lossless, ending, zeros):
    with pytest.raises(WBLUTError, match="truncated"):
        photo_of(whole[:-700] + bytes(zeros) + ending).encode(LUT, lossless=lossless)


def test_a_progressive_file_cut_between_scans_is_named():
    whole = CODINGS["progressive"]
    with pytest.raises(WBLUTError, match="truncated"):
        corrected(whole[: whole.rindex(bytes([0xFF, DHT]))])


def test_a_closer_look_finds_more_damage_before_an_original_is_replaced():
    whole, found = CODINGS["baseline"], []
    for start in range(1000, len(whole) - 600, 100):
        photo = photo_of(whole[:start] + (b"A letter, in the wrong sector. " * 9)[:256] + whole[start + 256 :])
        try:
            file = photo.encode(LUT)
        except WBLUTError:
            continue
        try:
            photo.losses_in(file)
        except WBLUTError as error:
            found.append(str(error))
    assert found and all("damaged" in message for message in found)


@each_coding
@both_ways
def test_stray_bytes_and_padding_change_nothing(whole, lossless):
    last_table, wanted = whole.rindex(bytes([0xFF, DHT])), loaded(photo_of(whole).encode(LUT, lossless=lossless))
    quirks = [whole[:last_table] + b"some stray bytes" + whole[last_table:], whole[:-2], whole[:-2] + bytes(5000)]
    quirks += [whole[:-2] + stray + EOI for stray in (b"some stray bytes", bytes(5000), b"\xff" * 99)]
    for file in quirks:
        photo = photo_of(file)
        result = photo.encode(LUT, lossless=lossless)
        assert np.array_equal(loaded(result), wanted) and photo.losses_in(result) == []


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}])
def test_flat_areas_are_not_taken_for_blank_sectors(options):
    pixels = np.full((1024, 1024, 3), 128, np.uint8)
    pixels[:48, :64] = scene()
    whole = saved(pixels, "JPEG", **options)
    assert np.array_equal(loaded(corrected(whole[:-2])), loaded(corrected(whole)))


@each_coding
@both_ways
@pytest.mark.parametrize(
    "trailer", [VIDEO, samsung_trailer(VIDEO), samsung_trailer(b"1" * 99), samsung_trailer(EOI)], ids=range(4)
)
def test_a_trailer_may_follow_the_picture_with_no_end_marker(whole, lossless, trailer):
    result = photo_of(whole[:-2] + trailer).encode(LUT, lossless=lossless)
    assert result == photo_of(whole).encode(LUT, lossless=lossless) + trailer and not result.dropped


def test_unsupported_codings_are_not_called_damaged():
    lossless = bytes(imagecodecs.jpeg8_encode(scene(), lossless=True))
    for file, cause in ((lossless, "lossless process"), (lossless.replace(b"\xff\xc3", b"\xff\xf7"), "JPEG-LS")):
        with pytest.raises(WBLUTError, match=f"^[^(]*{cause}.* not supported"):
            corrected(file)
    animation = saved(scene(), "AVIF", save_all=True, append_images=[Image.fromarray(scene()[::-1])])
    with pytest.raises(WBLUTError, match=r"^an image sequence without a still picture"):
        corrected(animation.replace(b"pitm", b"free"))


def patched(file, mark, offset, layout, *values):
    file = bytearray(file)
    struct.pack_into(layout, file, file.index(mark) + offset, *values)
    return bytes(file)


def huge_png():
    file = patched(saved(scene(), "PNG"), b"IHDR", 4, ">II", 22000, 22000)
    return file[:29] + zlib.crc32(file[12:29]).to_bytes(4) + file[33:]


def huge_second_frame():
    file = saved(scene(), "MPO", save_all=True, append_images=[Image.fromarray(scene())], progressive=True)
    end = parse(file).end
    return file[:end] + patched(file[end:], b"\xff\xc2", 5, ">HH", 22000, 22000)


def huge_av1_in_a_small_item():
    container = parse_heif(saved(scene(), "AVIF"))
    # A reduced sequence header, of 16000×16000 pixels.
    header = int("00011" + "00000" + "1111" * 2 + f"{15999:016b}" * 2 + "0" * 14, 2).to_bytes(8)
    container.items[container.primary].data = b"\x0a\x08" + header
    return bytes(container)


def huge_grid():
    container = parse_heif(saved(scene(), "AVIF"))
    item = container.items[container.primary]
    size = Property(b"ispe", struct.pack(">4xII", 16000, 16000))
    item.properties = [size if part.name == b"ispe" else part for part in item.properties]
    return bytes(container)


HUGE = {
    "jpeg": lambda: patched(saved(scene(), "JPEG", progressive=True), b"\xff\xc2", 5, ">HH", 22000, 22000),
    "mpo": huge_second_frame,
    "png": huge_png,
    "gif canvas": lambda: patched(saved(scene(), "GIF"), b"GIF", 6, "<HH", 22000, 22000),
    "gif frame": lambda: patched(saved(scene(), "GIF"), b",\0\0\0\0@\0", 5, "<HH", 12000, 12000),
    "webp": lambda: patched(saved(scene(), "WEBP", lossless=True), b"VP8L", 9, "<I", (1 << 28) - 1),
    "bmp": lambda: patched(saved(scene()[..., 0], "BMP"), b"BM", 18, "<II", 22000, 22000),
    "tiff": lambda: patched(patched(saved(scene(), "TIFF"), b"II", 18, "<I", 22000), b"II", 30, "<I", 22000),
    "tiff strip": lambda: patched(saved(scene(), "TIFF", compression="jpeg"), SOI, 7, ">HH", 22000, 22000),
    "avif": huge_grid,
    "av1": huge_av1_in_a_small_item,
}


@pytest.mark.parametrize("name", HUGE)
def test_tiny_files_that_claim_to_be_huge_are_refused_undecoded(name):
    photo = photo_of(HUGE[name]())
    steps = [lambda: photo.encode(LUT), lambda: photo.encode(LUT, lossless=photo.format == "jpeg")]
    steps += [lambda: photo.block_means(8), lambda: photo.preview(64)] * (name != "mpo")
    for step in steps:
        tracemalloc.start()
        with pytest.raises(WBLUTError, match=r"claims \d+ megapixels in [\d,]+ bytes"):
            step()
        peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
        assert peak < 100e6
