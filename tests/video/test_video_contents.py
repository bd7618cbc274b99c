"""What a clip holds is kept, or named, and then the original stays."""

import struct
from pathlib import Path

import numpy as np
import pytest

from modeling_wblut.color import identity_lut
from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.atomic import open_atomic
from modeling_wblut.video.api import correct_video, holding, write_video
from modeling_wblut.video.encoder import Feed
from modeling_wblut.video.encoding import Encoding
from tests.support.gray_world import WARM, GrayWorld, scene
from tests.support.video_files import SOUND, ffmpeg, probe, read_clip, write_clip

GRAIN = (scene(WARM, (64, 48)) + np.random.default_rng(0).normal(0, 6, (4, 48, 64, 1))).round().astype(np.uint8)
DATED = "-metadata creation_time=2015-06-15T12:34:56Z"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def correct(source, target=None, **options):
    return correct_video(source, target or source, GrayWorld(), overwrite=True, strength=0, **options)


def assert_named_and_not_replaced(name, loss):
    original = Path(name).read_bytes()
    assert correct(name, f"new_{name}") == [f"not carried over: {loss}"]
    with pytest.raises(WBLUTError, match=f"would lose: {loss}"):
        correct(name)
    assert Path(name).read_bytes() == original and not list(Path().glob(".wblut*"))


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body


def test_an_avis_date_and_camera_chunks_are_kept():
    data = write_clip(Path("a.avi"), GRAIN, f"{SOUND} -c:v mjpeg -c:a pcm_s16le").read_bytes()
    extras = chunk(b"IDIT", b"MON MAR 03 09:44:56 2008\n\0") + chunk(b"LIST", b"ncdt" + chunk(b"nctg", b"NIKON "))
    padding = data.rindex(b"JUNK", 0, data.index(b"movi"))
    rest = chunk(b"JUNK", bytes(struct.unpack_from("<I", data, padding + 4)[0] - len(extras)))
    Path("a.avi").write_bytes(data[:padding] + extras + rest + data[padding + len(extras + rest) :])
    assert correct("a.avi") == []
    assert probe("a.avi")["format"]["tags"]["creation_time"] == "2008-03-03 09:44:56"
    assert extras in Path("a.avi").read_bytes() and len(read_clip("a.avi")) == 4


def test_avchds_date_and_make_are_kept():
    note = "17ee8c60-f84d-11d9-8cd6-0800200c9a66+MDPM-made-up"
    write_clip("a.mts", GRAIN, f"-c:v libx264 -pix_fmt yuv420p -bsf:v h264_metadata=sei_user_data={note}")
    assert correct("a.mts") == []
    assert b"MDPM-made-up" in ffmpeg("-i", "a.mts", "-c", "copy", "-f", "h264", "-")
    assert "the recording date and the camera's make" in correct("a.mts", "b.webm")[0]


@pytest.mark.parametrize("name", ["a.mov", "a.mkv", "a.wmv", "a.mxf"])
def test_the_date_is_kept_or_named(name):
    write_clip(name, GRAIN, f"-pix_fmt yuv420p {DATED}")
    assert correct(name) == []
    correct(name, "b.mp4")
    assert probe("b.mp4")["format"]["tags"]["creation_time"].startswith("2015-06-15T12:34:56")
    assert "the recording date" in correct(name, "b.avi")[0]


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.mp4", "-c:v libx264 -qp 0"),
        ("a.ts", "-c:v libx264 -qp 0"),
        ("a.mp4", "-c:v libx265 -preset ultrafast -x265-params lossless=1"),
        ("a.webm", "-c:v libvpx-vp9 -lossless 1 -deadline realtime"),
    ],
)
def test_a_lossless_clip_stays_lossless_unless_a_quality_is_chosen(name, how):
    before = read_clip(write_clip(name, GRAIN, f"{how} -pix_fmt yuv420p"))
    assert correct(name) == [] and (read_clip(name) == before).all()
    assert correct(name, encoding=Encoding(crf=30)) == [] and (read_clip(name) != before).any()


@pytest.mark.parametrize("is_fast", [True, False])
def test_the_index_stays_where_it_was(is_fast):
    write_clip("a.mov", GRAIN, f"{SOUND} -qp 0 -timecode 01:00:00:00" + " -movflags faststart" * is_fast)
    before = read_clip("a.mov"), ffmpeg("-i", "a.mov", "-f", "s16le", "-")
    assert correct("a.mov") == []
    data = Path("a.mov").read_bytes()
    assert (data.index(b"moov") < data.index(b"mdat")) == is_fast
    assert (read_clip("a.mov") == before[0]).all() and ffmpeg("-i", "a.mov", "-f", "s16le", "-") == before[1]
    assert probe("a.mov")["streams"][2]["tags"]["timecode"] == "01:00:00:00"


@pytest.mark.parametrize(
    ("source", "target", "codec", "is_kept"),
    [("mpeg4", "b.mp4", None, True), ("mpeg4", "b.avi", None, False), ("libx264", "b.mov", "prores", False)],
)
def test_full_range_is_declared_or_converted(source, target, codec, is_kept):
    frames = np.broadcast_to(np.repeat(np.array([20, 235], np.uint8), 32)[:, None], (2, 48, 64, 3))
    full = "-vf scale=out_range=pc -color_range pc -pix_fmt yuv420p -movflags write_colr"
    notes = correct(write_clip("a.mp4", frames, f"-c:v {source} -q:v 1 {full}"), target, encoding=Encoding(codec))
    assert notes == ([] if is_kept else ["not carried over: the full range of levels"])
    assert np.abs(read_clip(target) - frames).mean() < 2


def test_content_credentials_are_named():
    signature = struct.pack(">I4s16s4s", 28, b"uuid", bytes.fromhex("d8fec3d61b0e483c92975828877ec481"), b"sign")
    Path("a.mp4").write_bytes(write_clip(Path("a.mp4"), GRAIN).read_bytes() + signature)
    assert_named_and_not_replaced("a.mp4", "the Content Credentials")


def test_a_loss_that_nobody_foresaw_is_named(monkeypatch):
    Path("a.mp4").write_bytes(write_clip(Path("a.mp4"), GRAIN).read_bytes() + struct.pack(">I4s4x", 12, b"gyro"))
    assert_named_and_not_replaced("a.mp4", "the camera's gyro data")
    Path("a.mkv").write_bytes(write_clip(Path("a.mkv"), GRAIN).read_bytes() + b"places" * 9)
    assert_named_and_not_replaced("a.mkv", "the camera's data after the end of the video")

    encode = Feed.encode
    monkeypatch.setattr(Feed, "encode", lambda feed, frame: [] if frame and frame.time > 0.1 else encode(feed, frame))
    assert_named_and_not_replaced(write_clip("b.mkv", GRAIN), "1 of its 4 frames")


def test_a_tag_that_is_not_utf8_passes_through():
    Path("a.avi").write_bytes(write_clip(Path("a.avi"), GRAIN, "-metadata title=cafe").read_bytes())
    Path("a.avi").write_bytes(Path("a.avi").read_bytes().replace(b"cafe", b"caf\xe9"))
    assert correct("a.avi") == [] and b"caf\xe9" in Path("a.avi").read_bytes()


def test_a_suggested_container_takes_the_sound():
    write_clip("a.wmv", GRAIN, SOUND)
    for target in "b.mkv", "b.ts":
        with pytest.raises(WBLUTError, match=r"cannot hold its wmav2 sound: choose a \.wmv or \.avi file"):
            correct("a.wmv", target)
    assert correct("a.wmv", "b.avi") == []


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs a list of the open files")
def test_the_source_is_closed_before_it_is_replaced():
    """Windows refuses to rename over an open file."""
    source, open_then = write_clip(Path("a.mp4"), GRAIN), set()

    def look(partial, target):
        open_then.update(link.resolve().name for link in Path("/proc/self/fd").iterdir())

    write_video(source, source, holding(identity_lut(2)), Encoding(), opener=lambda: open_atomic(source, rename=look))
    assert open_then and "a.mp4" not in open_then


def test_what_a_new_file_states_for_itself_is_no_loss():
    assert correct(write_clip("a.flv", GRAIN, "-flvflags add_keyframe_index")) == []
    data = write_clip(
        Path("a.ts"), np.tile(GRAIN, (3, 1, 1, 1)), "-c:v libx264 -g 6 -bf 0 -sc_threshold 0"
    ).read_bytes()
    Path("a.ts").write_bytes(data[188 * 5 + 50 :])  # a capture that begins within a packet, and before a key frame
    assert correct("a.ts") == [] and len(read_clip("a.ts")) == 6


def test_adpcm_sound_is_copied():
    before = ffmpeg("-i", write_clip("a.avi", GRAIN, f"{SOUND} -c:a adpcm_ima_wav"), "-f", "s16le", "-")
    assert correct("a.avi") == [] and ffmpeg("-i", "a.avi", "-f", "s16le", "-") == before
