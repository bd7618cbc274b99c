from pathlib import Path

import numpy as np
import pytest

from modeling_wblut.errors import WBLUTError
from modeling_wblut.video import correct_video
from tests.support.gray_world import WARM, GrayWorld, scene
from tests.support.video_files import SOUND, write_clip

GRAIN = (scene(WARM, (64, 48)) + np.random.default_rng(0).normal(0, 6, (10, 48, 64, 1))).round().astype(np.uint8)
H264 = "-c:v libx264 -preset ultrafast -crf 8 -g 3"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_refused(name, data):
    Path(name).write_bytes(data)
    with pytest.raises(WBLUTError, match=r"truncated|damaged"):
        correct_video(name, Path("out", name), GrayWorld())
    assert not list(Path().glob("out/*"))


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.mp4", f"{H264} -movflags faststart"),
        ("a.mp4", f"{H264} -movflags frag_keyframe+empty_moov"),
        ("a.mkv", H264),
        ("a.avi", "-q:v 2"),
        ("a.flv", "-q:v 2 -ar 44100"),
        ("a.wmv", "-q:v 2"),
        ("a.mts", f"{H264} -c:a ac3"),
        ("a.mpg", "-q:v 2"),
        ("a.mxf", "-q:v 2"),
    ],
)
def test_a_whole_clip_is_replaced_and_a_cut_or_damaged_one_is_refused(name, how):
    data = write_clip(Path(name), GRAIN, f"{SOUND} -pix_fmt yuv420p {how}").read_bytes()
    assert correct_video(name, name, GrayWorld(), overwrite=True) == []
    for share in 0.02, 0.31, 0.58, 0.77, 0.93:
        assert_refused(name, data[: int(share * len(data))])
    middle, count = len(data) // 2, len(data) // 4
    for filler in bytes(count), np.random.default_rng(0).bytes(count):
        assert_refused(name, data[:middle] + filler + data[middle + count :])


@pytest.mark.parametrize(
    ("name", "how", "cut"),
    [
        ("a.flv", "", lambda data: len(data) - 4 - int.from_bytes(data[-4:])),
        ("a.mp4", f"{H264} -movflags frag_keyframe+empty_moov", lambda data: data.rindex(b"mdat") - 4),
        ("a.mp4", f"{H264} -movflags frag_keyframe+dash+global_sidx", lambda data: data.rindex(b"moof") - 4),
    ],
)
def test_a_cut_between_elements_shows_too(name, how, cut):
    data = write_clip(Path(name), GRAIN, how).read_bytes()
    assert_refused(name, data[: cut(data)])


def test_a_block_of_no_track_is_damage():
    import av

    data = bytearray(write_clip(Path("a.mkv"), GRAIN, "-c:v mjpeg").read_bytes())
    with av.open("a.mkv") as container:
        position = list(container.demux())[5].pos
    assert data[position] == 0x81
    data[position] = 0xA1
    assert_refused("a.mkv", data)


def test_damage_within_the_sound_is_found():
    import av

    data = bytearray(write_clip(Path("a.mp4"), GRAIN, f"{SOUND} {H264}").read_bytes())
    with av.open("a.mp4") as container:
        packet = list(container.demux(audio=0))[9]
    data[packet.pos : packet.pos + packet.size] = b"\x55" * packet.size
    assert_refused("a.mp4", data)
