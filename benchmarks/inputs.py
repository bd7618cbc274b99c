"""Every benchmark's input, made from a few large photos when first needed."""

import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from modeling_wblut.color import identity_lut
from modeling_wblut.lookup import apply_lut
from modeling_wblut.luts import shift_white

SMALL_COUNT, SMALL_SIDE = 1000, 256
CAST = shift_white(identity_lut(17), 90, 10)


class Inputs:
    """All pictures get a cast: a photo that is already right is copied, which would flatter every figure."""

    def __init__(self, photos: Sequence[Path], scratch: Path) -> None:
        self.scratch = scratch
        self._photos = sorted(photos, key=_pixel_count)

    @cached_property
    def pictures(self) -> list[Image.Image]:
        """From the smallest to the largest."""
        return [apply_lut(Image.open(path).convert("RGB"), CAST) for path in self._photos]

    @cached_property
    def jpegs(self) -> list[Path]:
        """Coded as the given photos are."""
        paths = [self.folder("given") / path.name for path in self._photos]
        for source, picture, path in zip(self._photos, self.pictures, paths, strict=True):
            with Image.open(source) as coded:
                coded.paste(picture)
                coded.save(path, quality="keep", progressive=coded.info.get("progressive", False))
        return paths

    @cached_property
    def camera_jpegs(self) -> list[Path]:
        """Coded as a camera does: baseline 4:2:2, with fine tables of its own, and with sensor noise to code."""
        paths = [self.folder("camera") / path.name for path in self._photos]
        tables = [(1 + np.add.outer(range(8), range(8)) * step // 3).ravel().tolist() for step in (2, 3)]
        for picture, path in zip(self.pictures, paths, strict=True):
            noise = np.random.default_rng(0).integers(-3, 4, (picture.height, picture.width, 1), np.int16)
            noisy = Image.fromarray((np.asarray(picture) + noise).clip(0, 255).astype(np.uint8))
            noisy.save(path, qtables=tables, subsampling="4:2:2")
        return paths

    @cached_property
    def small(self) -> list[Image.Image]:
        """Different squares, each a third of its photo's short side."""
        random = np.random.default_rng(0)
        reduced = [picture.reduce(max(1, min(picture.size) // (3 * SMALL_SIDE))) for picture in self.pictures]
        crops = []
        for picture in islice(cycle(reduced), SMALL_COUNT):
            left, top = (int(random.integers(side - SMALL_SIDE)) for side in picture.size)
            crops.append(picture.crop((left, top, left + SMALL_SIDE, top + SMALL_SIDE)))
        return crops

    @cached_property
    def small_jpegs(self) -> list[Path]:
        paths = [self.folder("small") / f"{index}.jpg" for index in range(SMALL_COUNT)]
        for picture, path in zip(self.small, paths, strict=True):
            picture.save(path, quality=90)
        return paths

    @cached_property
    def mixed_jpeg(self) -> Path:
        """The largest photo with a second, bluer light from the right."""
        picture, path = self.pictures[-1], self.scratch / "mixed.jpg"
        ramp = Image.linear_gradient("L").point(lambda level: 4 * level - 384).rotate(90).resize(picture.size)
        Image.composite(apply_lut(picture, shift_white(identity_lut(17), -180, 0)), picture, ramp).save(
            path, quality=90
        )
        return path

    def resized(self, pixels: float) -> Image.Image:
        scale = (pixels / np.prod(self.pictures[-1].size)) ** 0.5
        width, height = (round(side * scale) for side in self.pictures[-1].size)
        return self.pictures[-1].resize((width, height), Image.Resampling.BILINEAR)

    def deep_tiff(self, pixels: float) -> Path:
        """16 bits and uncompressed, as raw converters export it."""
        path = self.scratch / f"{pixels:.0f}.tif"
        tifffile.imwrite(path, np.asarray(self.resized(pixels)) * np.uint16(257), rowsperstrip=16)
        return path

    def clip(self, frames: int) -> Path:
        """A pan with sensor noise, as 1080p H.264 at a phone's bit rate. Past one second, it repeats."""
        second, path = self.scratch / "second.mp4", self.scratch / f"{frames}.mp4"
        if not second.exists():
            self.pictures[0].resize((2560, 1440)).save(still := self.scratch / "still.bmp")
            pan = "format=yuv420p,loop=29:1,crop=1920:1080:8*n:4*n,noise=c0s=4:c0f=t"
            _ffmpeg("-framerate", 30, "-i", still, "-vf", pan, "-preset", "veryfast", "-b:v", "16M", second)
        _ffmpeg("-stream_loop", -1, "-i", second, "-frames:v", frames, "-c", "copy", path)
        return path

    def copies(self, paths: Sequence[Path], count: int) -> Path:
        """A folder of `count` files, which are `paths` in turn."""
        folder = self.folder(f"{paths[0].parent.name}-{count}")
        for index, path in enumerate(islice(cycle(paths), count)):
            shutil.copyfile(path, folder / f"{index}{path.suffix}")
        return folder

    def folder(self, name: str) -> Path:
        (self.scratch / name).mkdir(parents=True, exist_ok=True)
        return self.scratch / name


def describe(path: Path) -> str:
    return f"{_pixel_count(path) / 1e6:.0f} MP, {path.stat().st_size / 1e6:.1f} MB"


def _pixel_count(path: Path) -> int:
    with Image.open(path) as image:
        return image.width * image.height


def _ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], stdin=subprocess.DEVNULL, check=True)
