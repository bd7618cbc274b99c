"""How good corrected video is: `python -m benchmarks.video steadiness PHOTO_FOLDER`, or `quality CLIP...`."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import Interpolation
from PIL import Image

from modeling_wblut.color import identity_lut
from modeling_wblut.correction import correct_images
from modeling_wblut.estimation import Method
from modeling_wblut.evaluation.pairs import find_photos
from modeling_wblut.lookup import apply_lut
from modeling_wblut.luts import shift_white
from modeling_wblut.media.photo import open_photo
from modeling_wblut.methods import load_method
from modeling_wblut.video import FrameCorrector, correct_video

from .timing import print_table

Correct = Callable[[np.ndarray], np.ndarray]  # on a clip, as (frames, H, W, 3) uint8
WIDTH, HEIGHT, FPS = 256, 192, 30
BLUE, ORANGE = (shift_white(identity_lut(17), mireds, 0) for mireds in (-100, 100))
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


def held(picture: np.ndarray, count: int) -> np.ndarray:
    return np.repeat(picture[None], count, axis=0)


def means(frames: np.ndarray) -> np.ndarray:
    return np.einsum("fhwc->fc", frames, dtype=np.float64) / frames[0, ..., 0].size


def lamp(photo: np.ndarray, correct: Correct) -> float:
    """A lamp on 2% of a still scene, blinking red, then blue: the largest step of the rest's mean between frames."""
    frames = held(apply_lut(photo, ORANGE), 2 * FPS)
    for index in range(len(frames)):
        if index // 7 % 2:
            frames[index, 8:40, 8:40] = (255, 60, 30) if index < FPS else (150, 200, 255)
    return np.abs(np.diff(means(correct(frames)[:, 48:]), axis=0)).max()


def cut(photo: np.ndarray, correct: Correct) -> float:
    """A cut from a blue cast to an orange one: how far the next frames are from a clip of the orange shot alone."""
    orange = held(apply_lut(photo, ORANGE), 5)
    after = correct(np.concatenate([held(apply_lut(photo, BLUE), 13), orange]))[13:]
    return np.abs(means(after) - means(correct(orange))).max()


def bars(photo: np.ndarray, correct: Correct) -> float:
    """Black bars on 57% of the frame: the change of the picture's mean colour that they cause, or of their own."""
    frames = held(apply_lut(photo, ORANGE), 3)
    boxed = correct(np.pad(frames, ((0, 0), (0, 0), (172, 172), (0, 0))))
    return max(np.abs(means(boxed[:, :, 172:-172]) - means(correct(frames))).max(), means(boxed[:, :, :160]).max())


def fade(photo: np.ndarray, correct: Correct) -> float:
    """A one-second fade to white: the largest tint of a frame's mean, against the same fade of the corrected shot."""
    veil = np.linspace(-0.2, 1.2, FPS + 12).clip(0, 1)
    cast = apply_lut(photo, ORANGE).astype(np.float32)
    found = means(correct(np.stack([(cast + share * (255 - cast)).round().astype(np.uint8) for share in veil])))
    error = found - (found[0] + veil[:, None] * (255 - found[0]))
    return max(np.abs(error - error.mean(1, keepdims=True)).max(), 255 - found[-1].min())


def pan(photo: np.ndarray, correct: Correct) -> float:
    """A two-second pan across a photo: the largest step between frames of a gray card that moves with the camera."""
    wide = np.array(Image.fromarray(apply_lut(photo, ORANGE)).resize((2 * WIDTH, 2 * HEIGHT)))
    frames = np.stack([wide[96:-96, left : left + WIDTH] for left in range(0, 8 * FPS, 4)])
    frames[:, :8, :32] = apply_lut(np.linspace([90] * 3, [160] * 3, 32).astype(np.uint8)[None], ORANGE)
    return np.abs(np.diff(means(correct(frames)[:, :6, :30]), axis=0)).max()


def in_memory(method: Method, frames: np.ndarray) -> np.ndarray:
    return np.stack(list(map(FrameCorrector(method, fps=FPS), frames)))


def through_files(method: Method, folder: Path, frames: np.ndarray) -> np.ndarray:
    """From lossless H.264 to H.264 at the default quality."""
    with av.open(folder / "in.mp4", "w") as file:
        options = {"qp": "0", "preset": "ultrafast"}
        stream = file.add_stream("libx264", FPS, options, width=frames.shape[2], height=frames.shape[1])
        for pixels in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels).reformat(format="yuv420p", interpolation=_EXACT)))
        file.mux(stream.encode())
    correct_video(folder / "in.mp4", folder / "out.mp4", method, overwrite=True)
    return np.stack([frame.to_ndarray(format="rgb24", interpolation=_EXACT) for frame in decoded(folder / "out.mp4")])


def decoded(path: Path) -> Iterator[av.VideoFrame]:
    with av.open(path) as file:
        yield from file.decode(video=0)


def steadiness(paths: list[Path], method: Method, folder: Path, count: int = 12) -> None:
    found = find_photos(paths[0])
    shown = [open_photo(path).preview(WIDTH) for path in found[:: max(1, len(found) // count)][:count]]
    photos = [np.array(Image.fromarray(pixels).resize((WIDTH, HEIGHT))) for pixels in shown]
    ways: dict[str, Correct] = {
        "each frame alone": lambda frames: np.stack(correct_images(list(frames), method)),
        "FrameCorrector": partial(in_memory, method),
        "H.264 file": partial(through_files, method, folder),
    }

    def row(scene: Callable[[np.ndarray, Correct], float]) -> list[str]:
        scores = [[scene(photo, correct) for photo in photos] for correct in ways.values()]
        return [scene.__name__, *(f"{np.median(one):.2f} / {max(one):.2f}" for one in scores)]

    print_table([f"Levels, median / worst of {len(photos)} photos", *ways], map(row, (lamp, cut, bars, fade, pan)))


def quality(paths: list[Path], method: Method, folder: Path) -> None:
    def row(source: Path) -> list[str]:
        target = folder / source.name
        correct_video(source, target, method, strength=0, overwrite=True)
        pairs = zip(decoded(source), decoded(target), strict=True)
        errors = [[squared_error(*pair, format) for format in ("yuv444p16le", "rgb48le")] for pair in pairs]
        decibels = -10 * np.log10(np.mean(errors, axis=0) + 1e-12)
        return [
            source.name,
            *(f"{one:.1f}" for one in decibels),
            f"{target.stat().st_size / source.stat().st_size:.1f}",
        ]

    print_table(["Clip, at strength 0", "PSNR in YCbCr, dB", "In RGB", "Size over the source's"], map(row, paths))


def squared_error(first: av.VideoFrame, second: av.VideoFrame, format: str) -> float:
    before, after = (frame.to_ndarray(format=format) / np.float32(65535) for frame in (first, second))
    return float(np.square(after - before).mean())


def main() -> None:
    figures = {figure.__name__: figure for figure in (steadiness, quality)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=figures)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--model", help="a checkpoint folder (default: the shipped one)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures[arguments.figure](arguments.paths, load_method(arguments.model), Path(folder))


if __name__ == "__main__":
    main()
