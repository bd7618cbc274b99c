"""A photo file of any supported format: what the methods look at, and the corrected file."""

import re
import struct
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..color import identity_lut
from ..errors import WBLUTError
from ..thumbnail import make_thumbnail
from .codec import MOTION_NOTE, Codec, RawFileError, check_size
from .exif import upright
from .recolor import Recolor, from_float, to_float


class _Format(NamedTuple):
    signature: bytes  # A pattern for the file's first bytes.
    suffixes: tuple[str, ...]
    writable: bool = True


# Each name is a module here, with a Codec of the same name. It is imported when such a file is first met.
_FORMATS = {
    "jpeg": _Format(rb"\xff\xd8\xff", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo")),
    "png": _Format(rb"\x89PNG\r\n\x1a\n", (".png", ".apng")),
    "tiff": _Format(rb"II[*+]\0|MM\0[*+]", (".tif", ".tiff")),
    "webp": _Format(rb"RIFF....WEBP", (".webp",)),
    "avif": _Format(rb"....ftyp(....){0,8}avi[fs]", (".avif",)),
    "heic": _Format(rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", (".heic", ".heif", ".hif")),
    "bmp": _Format(rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", (".bmp",), writable=False),
    "gif": _Format(rb"GIF8[79]a", (".gif",), writable=False),
}
FORMATS = {name: entry.suffixes[0] for name, entry in _FORMATS.items() if entry.writable}
PHOTO_SUFFIXES = frozenset(suffix for entry in _FORMATS.values() for suffix in entry.suffixes)
_RAW_NAMES = "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq k25 kdc mef mos mrw nef nrw orf ori pef raf raw rw2 rwl sr2 srf srw x3f"
RAW_SUFFIXES = frozenset(f".{name}" for name in _RAW_NAMES.split())


def format_of_suffix(suffix: str) -> str | None:
    """The format that a suffix such as ".JPG" stands for."""
    return next((name for name, entry in _FORMATS.items() if suffix.lower() in entry.suffixes), None)


def open_photo(path: str | PathLike[str]) -> "Photo":
    """Read a file and its header. Its content tells its format, whatever its suffix."""
    path = Path(path)
    if path.suffix.lower() in RAW_SUFFIXES:
        raise RawFileError
    try:
        with path.open("rb") as file:
            name = _identify(file.read(64))
            file.seek(0)
            return Photo(file.read(), name)
    except OSError as error:
        raise WBLUTError((error.strerror or str(error)).lower()) from error


def _identify(head: bytes) -> str:
    for name, entry in _FORMATS.items():
        if re.match(entry.signature, head, re.DOTALL):
            return name
    raise WBLUTError(
        f"not a photo in a supported format ({', '.join(_FORMATS).upper()})" if head else "the file is empty"
    )


def _codec(name: str) -> type[Codec]:
    return getattr(import_module(f".{name}", __package__), name.capitalize())


class Photo:
    """One photo file, held in memory and decoded when first needed. Its methods may be called from any thread."""

    def __init__(self, data: bytes, format: str) -> None:
        self.format = format
        self.notes: list[str] = []  # One-line remarks for the user, on the last `encode`.
        self.dropped: list[str] = []  # What the original holds and the last `encode` left out.
        self._pixels: np.ndarray | None = None
        self._lock = threading.Lock()
        with self._reading():
            self.codec = codec = _codec(format)(data)
        check_size(codec.width, codec.height)
        self.size = (codec.height, codec.width) if codec.orientation > 4 else (codec.width, codec.height)
        self.pixel_count = codec.width * codec.height

    def thumbnail(self, size: int) -> np.ndarray:
        """The upright sRGB rendition as (size, size, 3) float32 in 0..1. Transparent pixels are black."""
        with self._lock:
            small = make_thumbnail(self._straight_view(), size)
        return np.ascontiguousarray(upright(self.codec.space.to_srgb(small), self.codec.orientation))

    def preview(self, max_side: int) -> np.ndarray:
        """The upright sRGB rendition as (H, W, 3) uint8, no larger than the picture. Transparent pixels are black."""
        from PIL import Image

        scale = min(1, max_side / max(self.size))
        size = [max(1, round(side * scale)) for side in self.size]
        square = from_float(self.thumbnail(max(size)), np.dtype(np.uint8))
        return np.array(Image.fromarray(square).resize((size[0], size[1]), Image.Resampling.BOX))

    def color_at(self, x: int, y: int) -> np.ndarray:
        """The mean sRGB colour, in 0..1, of the 5×5 patch around a point of the displayed picture."""
        width, height = self.size
        if not (0 <= x < width and 0 <= y < height):
            raise WBLUTError(f"the point {x},{y} is outside the picture, which is {width}×{height}")
        x, y, reach = int(x), int(y), 2
        with self._lock:
            shown = upright(self._decoded(), self.codec.orientation)
            patch = to_float(shown[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1])
        patch = np.nan_to_num(patch)
        alpha = patch[..., 3:] if patch.shape[2] == 4 else np.ones_like(patch[..., :1])
        if not alpha.any():
            raise WBLUTError(f"the picture is transparent at {x},{y}")
        total = (patch[..., :3] * (1 if self.codec.premultiplied else alpha)).sum((0, 1), dtype=np.float64)
        return self.codec.space.to_srgb(total / alpha.sum())

    def encode(self, lut: np.ndarray, format: str | None = None) -> bytes:
        """The whole file corrected by an sRGB LUT, in its own format or one of `FORMATS`. Sets `notes` and `dropped`."""
        if format not in (None, self.format, *FORMATS):
            raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
        codec = self.codec
        changes = not np.allclose(lut, identity_lut(len(lut)), rtol=0, atol=1e-6)
        recolor = Recolor(lut) if changes and not codec.is_gray else None
        with self._lock:
            # The pixels are corrected where they lie, so a later call decodes them again.
            pixels, self._pixels = self._decoded(), None
            notes, dropped = ["greyscale, so its tones are unchanged"] * codec.is_gray, []
            if format and format != self.format:
                from .convert import convert

                with self._reading():
                    data, dropped = convert(codec, pixels, recolor, _codec(format))
                notes += [note for note in codec.notes if note != MOTION_NOTE]
            elif recolor:
                with self._reading():
                    data, dropped = codec.rewrite(pixels, recolor), list(codec.dropped)
                notes += codec.notes
            else:
                data = codec.data
            notes += [f"not carried into the {(format or self.format).upper()}: {', '.join(dropped)}"] * bool(dropped)
            self.notes[:], self.dropped[:] = notes, dropped
        return data

    def _decoded(self) -> np.ndarray:
        if self._pixels is None:
            with self._reading():
                self._pixels = self.codec.decode()
        return self._pixels

    def _straight_view(self) -> np.ndarray:
        """The pixels without an alpha that is already multiplied in."""
        return self._decoded()[..., :3] if self.codec.premultiplied else self._decoded()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Each library has its own way to say that a file makes no sense."""
        try:
            yield
        except (
            ValueError,
            LookupError,
            RuntimeError,
            ArithmeticError,
            EOFError,
            SyntaxError,
            OSError,
            struct.error,
            zlib.error,
        ) as error:
            cause = " ".join(str(error).split())
            raise WBLUTError(f"the {self.format.upper()} is truncated or damaged ({cause})") from error
