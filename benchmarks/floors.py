"""The least that any corrector must do: decode and encode. `python -m benchmarks.floors SOURCE TARGET [PRESET]`"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import simplejpeg
from PIL import Image

_STANDARD_SUM = 3688  # of the luminance table in ITU-T T.81 annex K, which libjpeg scales for each quality


def nearest_quality(jpeg: Path) -> int:
    with Image.open(jpeg) as header:
        scale = sum(header.quantization[0]) / _STANDARD_SUM  # type: ignore[attr-defined]
    return round(100 - 50 * scale if scale < 1 else 50 / scale)


def recode_jpegs(source: Path, target: Path) -> None:
    """With libjpeg-turbo on every core, at each file's subsampling and nearest quality. No metadata is kept."""

    def recode(path: Path) -> None:
        data = path.read_bytes()
        quality, subsampling = nearest_quality(path), simplejpeg.decode_jpeg_header(data)[3]
        pixels = simplejpeg.decode_jpeg(data)
        (target / path.name).write_bytes(simplejpeg.encode_jpeg(pixels, quality, "RGB", subsampling, fastdct=False))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(recode, source.iterdir()))


def recode_video(source: Path, target: Path, preset: str) -> None:
    """wblut's own decoder and encoder, and nothing between them."""
    import av

    from modeling_wblut.video.clip import open_clip
    from modeling_wblut.video.encoder import add_encoder
    from modeling_wblut.video.encoding import Encoding

    with open_clip(source) as clip, av.open(target, "w") as file:
        stream = add_encoder(file, clip, Encoding(preset=preset), [])
        for frame in clip.frames():
            frame.decoded.pict_type = 0
            file.mux(stream.encode(frame.decoded))
        file.mux(stream.encode())


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:3])
    if source.is_dir():
        recode_jpegs(source, target)
    else:
        recode_video(source, target, sys.argv[3])
