"""Small clips, made and read by the system's ffmpeg, which shares no code with the package."""

import json
import shutil
import subprocess

import numpy as np
import pytest

pytest.importorskip("av")
if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
    pytest.skip("needs ffmpeg", allow_module_level=True)

EXACT = ["-sws_flags", "accurate_rnd+full_chroma_int+area"]
LOSSLESS = "-c:v libx264 -qp 0 -pix_fmt yuv444p"
SOUND = "-f lavfi -i sine=d=0.4:r=48000"


def ffmpeg(*arguments, data=None):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def write_clip(path, frames, options=LOSSLESS, rate=25):
    """`frames` is (count, H, W, 3) uint8. `options` may start with more inputs."""
    _, height, width, channels = np.shape(frames)
    source = f"-f rawvideo -pix_fmt {'rgb24' if channels == 3 else 'rgba'} -s {width}x{height} -r {rate} -i -"
    ffmpeg(*source.split(), *options.split(), *EXACT, path, data=np.asarray(frames).tobytes())
    return path


def probe(path, *more):
    command = ["ffprobe", "-v", "quiet", "-of", "json", "-show_streams", "-show_format", "-show_chapters", *more, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def read_clip(path, size=(64, 48), format="rgb24"):
    """Every frame as stored, as (count, H, W, channels)."""
    data = ffmpeg("-noautorotate", "-i", path, "-vsync", 0, *EXACT, "-f", "rawvideo", "-pix_fmt", format, "-")
    dtype = np.uint16 if format == "rgb48le" else np.uint8
    return np.frombuffer(data, dtype).reshape(-1, size[1], size[0], 4 if format == "rgba" else 3).astype(float)
