"""The CPU lookup beside Pillow, OpenColorIO and grid_sample.

    python -m benchmarks.lookup PHOTO.jpg [GRADE.cube ...]

Our times include setting up the table and allocating the result. The LUT is the shipped model's for the photo.
"""

import argparse
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import PyOpenColorIO as ocio
import torch
from PIL import Image, ImageFilter

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel, apply_lut
from modeling_wblut.color import identity_lut
from modeling_wblut.images import peak_of
from modeling_wblut.kernels.pool import thread_count
from modeling_wblut.media.lut_file import read_lut
from modeling_wblut.thumbnail import make_thumbnail

from .grid_sample import forward_and_backward, grid_sample_lookup
from .timing import cores, print_table, race

Call = Callable[[], object]
_GRADIENT_PIXELS = 2_000_000  # grid_sample takes seconds on more


def on_cores(count: int, function: Call) -> Call:
    def limited() -> object:
        with cores(count):
            torch.set_num_threads(count)
            return function()

    return limited


def compare(case: str, pixels: int, ours: Call, rival_name: str, rival: Call) -> list[str]:
    contenders = {"rival": on_cores(1, rival), "one": on_cores(1, ours), "all": on_cores(thread_count(), ours)}
    theirs, one, every = (seconds * 1e9 / pixels for seconds in race(contenders).values())
    return [case, f"{rival_name} {theirs:.1f}", *(f"{time:.2f} ({theirs / time:.1f}×)" for time in (one, every))]


def with_pillow(photo: Image.Image, lut: np.ndarray) -> Image.Image:
    return photo.filter(ImageFilter.Color3DLUT(len(lut), lut.reshape(-1, 3)))


def prepare_opencolorio(pixels: np.ndarray, lut: np.ndarray) -> Callable[[], np.ndarray]:
    """Its trilinear lookup, with the processor built and the result allocated beforehand."""
    transform = ocio.Lut3DTransform(gridSize=len(lut), interpolation=ocio.INTERP_LINEAR)
    transform.setData(lut.transpose(2, 1, 0, 3).flatten())
    depth = ocio.BIT_DEPTH_UINT16 if pixels.dtype == np.uint16 else ocio.BIT_DEPTH_F32
    processor = ocio.Config.CreateRaw().getProcessor(transform)
    processor = processor.getOptimizedCPUProcessor(depth, depth, ocio.OPTIMIZATION_DEFAULT)
    out, (height, width, channels) = np.empty_like(pixels), pixels.shape
    images = [
        ocio.PackedImageDesc(array, width, height, channels, depth, *array.strides[::-1]) for array in (pixels, out)
    ]

    def run() -> np.ndarray:
        processor.apply(*images)
        return out

    return run


def require_same_picture(ours: np.ndarray, theirs: np.ndarray) -> None:
    """A race counts only if both do the same work. Pillow's fixed-point arithmetic is good to about a level."""
    error = np.abs(ours[::7, ::7].astype(np.float32) - theirs[::7, ::7]).max() * 255 / peak_of(ours)
    if error > 2:
        raise SystemExit(f"the results differ by {error:.1f} levels")


def large_rows(photo: Image.Image, model: WBLUTModel, grades: list[Path]) -> Iterator[list[str]]:
    array, count = np.asarray(photo), photo.width * photo.height
    lut = model.predict_luts(make_thumbnail(array, model.thumbnail_size)[None])[0]
    pillow = partial(with_pillow, photo, lut)
    yield compare("`model.correct`, uint8", count, partial(model.correct, array), "Pillow", pillow)
    for name, table in {"the model's": lut, **{path.name: read_lut(path) for path in grades}}.items():
        ours, rival = partial(apply_lut, array, table), partial(with_pillow, photo, table)
        require_same_picture(ours(), np.asarray(rival()))
        yield compare(f"uint8, {name} {len(table)}³", count, ours, "Pillow", rival)
    yield compare("PIL image", count, partial(apply_lut, photo, lut), "Pillow", pillow)

    for dtype, step in (("uint16", np.uint16(257)), ("float32", np.float32(1 / 255))):
        for mode in ("RGB", "RGBA"):
            pixels = np.asarray(photo.convert(mode)) * step
            ours, opencolorio = partial(apply_lut, pixels, lut), prepare_opencolorio(pixels, lut)
            require_same_picture(ours(), opencolorio())
            yield compare(f"{dtype} {mode}", count, ours, "OpenColorIO", opencolorio)

    images = torch.tensor(array[: _GRADIENT_PIXELS // photo.width]).permute(2, 0, 1)[None].contiguous() / 255
    ours_step, their_step = (
        forward_and_backward(lookup, images, torch.tensor(lut)[None]) for lookup in (apply_lut, grid_sample_lookup)
    )
    yield compare("forward and backward", images[0, 0].numel(), ours_step, "grid_sample", their_step)


def small_rows(array: np.ndarray) -> Iterator[list[str]]:
    """The calls that training makes."""
    thumbnail, luts = make_thumbnail(array, 64), torch.rand(96, 9, 9, 9, 3, requires_grad=True)
    samples = torch.rand(96, 3, 16, 16)
    calls: dict[str, Call] = {
        "`make_thumbnail`, 160×240 uint8 crop to 64": partial(make_thumbnail, array[:160, :240], 64),
        "`make_thumbnail`, 160×240 uint8 crop to 96": partial(make_thumbnail, array[:160, :240], 96),
        "`apply_lut`, 64×64 float32 array, 17³": partial(apply_lut, thumbnail, identity_lut(17) ** 2),
        "`apply_lut` and the LUTs' gradient, (96, 3, 16, 16), 9³ each": lambda: torch.autograd.grad(
            apply_lut(samples, luts), luts, samples
        ),
    }
    with cores(1):
        return ([name, f"{seconds * 1e6:.0f}"] for name, seconds in race(calls, calls=200).items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("grades", type=Path, nargs="*", help="LUT files to time as well")
    arguments = parser.parse_args()
    photo, model = Image.open(arguments.photo).convert("RGB"), WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT)
    print(f"{photo.width}×{photo.height} pixels; ns a pixel, median of 5")
    print_table(
        ["Case", "Rival, 1 core", "wblut, 1 core", f"wblut, {thread_count()} cores"],
        large_rows(photo, model, arguments.grades),
    )

    array = np.asarray(photo)
    print_table(["Small call, 1 core", "µs"], small_rows(array))
    tracemalloc.start()
    model.correct(array)
    print(f"\nmodel.correct: the traced peak is {tracemalloc.get_traced_memory()[1] / array.nbytes:.3f}× the result")


if __name__ == "__main__":
    main()
