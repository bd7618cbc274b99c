"""Photos on disk, for the tests that run jobs."""

from pathlib import Path

import numpy as np
from PIL import Image

from modeling_wblut.batch.record import RECORD_NAME


def save(name, pixels, taken=None, camera="A", **settings):
    """`taken` is a time of day, for the EXIF."""
    if taken:
        settings["exif"] = exif = Image.Exif()
        exif[0x0110], exif.get_ifd(0x8769)[0x9003] = camera, f"2024:05:01 {taken}"
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name, **settings)
    return Path(name).read_bytes()


def load(name):
    with Image.open(name) as image:
        return np.asarray(image)


def files_in(folder):
    """All but the record."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != RECORD_NAME)
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in files_in(folder)}
