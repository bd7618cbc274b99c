"""The paper's recipe on a generated Set1, and the disk and memory that it takes: python -m benchmarks.set1"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import modeling_wblut as wb

from .timing import print_table, race_processes

_RENDERINGS = [f"{preset}_{style}" for preset in "TFDCS" for style in ("AS", "CS")]


def generate(folder: Path, pairs: int, width: int) -> None:
    """Ten renderings of each scene, a truth, and a chart's place. To be quick, a scene's renderings are one file."""
    rng, augment, height = np.random.default_rng(0), wb.RandomCast(0, kinds="preset"), width * 2 // 3
    for scene in range(pairs // len(_RENDERINGS)):
        patches = rng.uniform(40, 200, (8, 12, 1)) * rng.uniform(0.8, 1.2, (8, 12, 3))
        truth = Image.fromarray(patches.astype(np.uint8))
        for name, picture in ("G_AS", truth), (_RENDERINGS[0], augment(truth)):
            picture.resize((width, height), Image.Resampling.NEAREST).save(last := folder / f"{scene}_{name}.jpg")
        for name in _RENDERINGS[1:]:
            (folder / f"{scene}_{name}.jpg").hardlink_to(last)
        for name in _RENDERINGS:
            (folder / f"{scene}_{name}_mask.txt").write_text(f"{width // 2},{height // 2},{width // 6},{height // 6}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--width", type=int, default=1024)
    parser.add_argument("--max_pairs", type=int, nargs="+", default=[64, 256])
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "set1")).mkdir()
        generate(folder, arguments.pairs, arguments.width)

        def measure(used: int) -> list[object]:
            os.environ["HF_DATASETS_CACHE"] = str(cache := Path(scratch, f"cache{used}"))
            fields = {"config": "paper", "pairs": folder, "max_pairs": used, "epochs": 1, "output_dir": cache / "run"}
            options = [f"--{name}={value}" for name, value in fields.items()]
            (cost,) = race_processes([sys.executable, "-m", "modeling_wblut", "train", *options], rounds=1)
            disk = sum(path.stat().st_size for path in cache.rglob("*.arrow")) / 1e6
            return [used, f"{disk:.0f} MB", f"{cost.megabytes:.0f} MB"]

        print_table([f"max_pairs, of {arguments.pairs}", "Cache", "Peak memory"], map(measure, arguments.max_pairs))


if __name__ == "__main__":
    main()
