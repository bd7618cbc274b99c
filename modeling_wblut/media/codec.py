"""What a photo format implements. To add one, subclass `Codec` in a module and list it in `photo._FORMATS`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import BinaryIO, ClassVar

import numpy as np

from modeling_wblut.errors import WBLUTError
from modeling_wblut.spaces import ADOBE_RGB, SRGB, ColorSpace, from_cicp, from_icc

from .metadata import exif
from .recolor import Recolor, full_scale, strips

MAX_PIXELS = 500_000_000
# Up to this size any file is decoded. Beyond, it needs a byte for so many pixels: photos have one for 2 to 50.
_FREE_PIXELS, _PIXELS_PER_BYTE = 40_000_000, 250
_FRAMES_ALLOWANCE = 10  # Frames and pages are worked on in turn, so together they cost time but no more memory.
MIN_PSNR = 41.0  # dB. Decoders upsample chroma differently, so this leaves a margin over the promised 40.
MOTION_NOTE = "the motion video is kept as it was, with its old colours"
CREDENTIALS = "valid Content Credentials"  # They sign the pixels, so no correction can keep them true.

Holding = tuple[str, Hashable]  # A part's name for the user, and a value that a correction leaves as it is.


class RawFileError(WBLUTError):
    """A camera raw file has no baked-in white balance to correct."""

    def __init__(self, message: str = "a camera raw file: set its white balance in a raw converter") -> None:
        super().__init__(message)


@dataclass
class Metadata:
    """What can move between formats. `exif` starts at its TIFF header; `cicp` is H.273's (primaries, transfer)."""

    exif: bytes | None = None
    xmp: bytes | None = None
    iptc: bytes | None = None
    icc: bytes | None = None
    cicp: tuple[int, int] | None = None

    def space(self) -> ColorSpace:
        """The colour space that these declare."""
        if self.icc:
            return from_icc(self.icc)
        if self.cicp:
            return from_cicp(*self.cicp)
        return ADOBE_RGB if exif.is_adobe_rgb(self.exif) else SRGB


@dataclass(frozen=True)
class Capacity:
    """What a new file of a format can hold."""

    dtypes: tuple[str, ...]  # From the least to the most precise.
    max_side: int
    alpha: bool = True
    gray: bool = False  # Whether `write` takes one channel, or two with alpha.
    iptc: bool = False
    hdr: bool = False
    integer_bits: int = 16
    max_block: int = 1 << 31  # The bytes of EXIF, or of XMP.


class Codec(ABC):
    """One file. The constructor reads its header and metadata, and decodes nothing."""

    registered: ClassVar[dict[str, type["Codec"]]] = {}

    format: str
    capacity: Capacity
    width: int  # As stored, before `orientation` is applied.
    height: int
    space: ColorSpace  # Of what `decode` returns.
    orientation = 1  # As in EXIF.
    bits = 16  # How many bits of a uint16 sample the file holds.
    is_gray = False
    premultiplied = False
    has_alpha = True  # False if a fourth channel is only padding.
    takes_map = True  # Whether all that `rewrite` recolours is the main picture, pixel by pixel, and previews of it.

    def __init_subclass__(cls, format: str | None = None) -> None:
        """`class Png(Codec, format="png")` registers the codec of that format."""
        if format:
            cls.format, Codec.registered[format] = format, cls

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.metadata = Metadata()
        self.extras: list[str] = []  # What `rewrite` keeps, but a change of format cannot.
        self.notes: list[str] = []  # Remarks on any corrected copy.
        self.dropped: list[str] = []  # What even `rewrite` cannot keep.

    @classmethod  # noqa: B027
    def check_header(cls, file: BinaryIO) -> None:
        """Apply `check_size` before the file is read. Formats whose files can run to gigabytes do."""

    @abstractmethod
    def decode(self) -> np.ndarray:
        """The main picture as stored: a new (H, W, 3 or 4) array of uint8, uint16 or floats."""

    @abstractmethod
    def rewrite(self, pixels: np.ndarray, recolor: Recolor) -> bytes:
        """The file with every picture in it corrected. `pixels` came from `decode` and may be overwritten."""

    @abstractmethod
    def holdings(self) -> Iterable[Holding]:
        """Every part of the file, known or not, that `rewrite` should keep."""

    def missing_from(self, copy: "Codec") -> list[str]:
        """The names of the holdings that a copy lacks or has changed, whether or not anyone foresaw their loss."""

        def counted(codec: Codec) -> Counter[Holding]:
            shape = "the picture's size or orientation", (codec.width, codec.height, codec.orientation)
            return Counter([shape, *codec.holdings()])

        return [name for name, _ in counted(self) - counted(copy)]

    def claims(self) -> list[int]:
        """The pixels of each frame, page or tile that would be decoded, by their own headers."""
        return [self.width * self.height]

    def verify(self) -> None:  # noqa: B027
        """Look for damage that `decode` does not take the time to find."""

    def decode_reduced(self, height: int, width: int) -> np.ndarray | None:
        """As `decode`, at this size or more, if that is quicker."""
        return None

    def block_means(self, block: int) -> np.ndarray | None:
        """`thumbnail.block_means` of the main picture, if the file gives them without `decode`."""
        return None

    def rewrite_losslessly(self, recolor: Recolor) -> bytes:
        """As `rewrite`, but in the compressed data. Only JPEG has this."""
        raise NotImplementedError

    @classmethod
    def write(cls, pixels: np.ndarray, metadata: Metadata) -> bytes:
        """A new file, from pixels and metadata within `capacity`. Only formats in `photo.FORMATS` have this."""
        raise NotImplementedError


def present(found: dict[str, object]) -> list[str]:
    """The names whose values are true, as for `extras`."""
    return [name for name, is_there in found.items() if is_there]


def check_size(width: int, height: int) -> None:
    """Refuse a picture that is empty or past the pixel limit."""
    if width <= 0 or height <= 0:
        raise WBLUTError(f"its header gives a size of {width}×{height}")
    if width * height > MAX_PIXELS:
        raise WBLUTError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def check_claims(pixel_counts: list[int], file_size: int) -> None:
    """Refuse a tiny file that would take gigabytes or minutes to decode."""
    allowed = _FREE_PIXELS + _PIXELS_PER_BYTE * file_size
    largest, total = max(pixel_counts), sum(pixel_counts)
    if largest > allowed or total > _FRAMES_ALLOWANCE * allowed:
        claim = f"{(largest if largest > allowed else total) // 10**6:,} megapixels in {file_size:,} bytes"
        raise WBLUTError(f"it claims {claim}, too few for a photo of that size: it is truncated, damaged or blank")


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    """Grey, with or without alpha, as RGB or RGBA. Colour comes back as it is."""
    pixels = np.atleast_3d(pixels)
    return pixels if pixels.shape[2] > 2 else pixels.take([0, 0, 0, 1][: pixels.shape[2] + 2], axis=2)


def packed(pixels: np.ndarray) -> np.ndarray:
    """Contiguous pixels. Unlike `ascontiguousarray`, this also mends the strides of axes of length 1 for encoders."""
    return pixels.ravel().reshape(pixels.shape)


def is_neutral(colors: np.ndarray) -> bool:
    """Whether all of these (..., 3 or more) colours are greys."""
    return bool((colors[..., :2] == colors[..., 1:3]).all())


def stretch(samples: np.ndarray, bits: int) -> np.ndarray:
    """Samples of `bits` bits, scaled to fill their unsigned type."""
    if bits == 8 * samples.itemsize:
        return samples
    return np.rint(np.linspace(0, full_scale(samples.dtype), 1 << bits)).astype(samples.dtype)[samples]


def shrink(samples: np.ndarray, bits: int) -> np.ndarray:
    """The inverse of `stretch`."""
    if bits == 8 * samples.itemsize:
        return samples
    return np.rint(np.linspace(0, (1 << bits) - 1, 1 << 8 * samples.itemsize)).astype(samples.dtype)[samples]


def psnr(pixels: np.ndarray, other: np.ndarray) -> float:
    """The peak signal-to-noise ratio of two pictures' colours, in dB."""
    errors = (pixels[rows, :, :3].astype(np.float32) - other[rows, :, :3] for rows in strips(pixels))
    mean_square = sum(float(np.square(error).sum()) for error in errors) / (3 * pixels[..., 0].size)
    return 10 * np.log10(full_scale(pixels.dtype) ** 2 / max(mean_square, 1e-12))


def first_faithful(pixels: np.ndarray, attempts: Iterable[bytes], decode: Callable[[bytes], np.ndarray]) -> bytes:
    """The first of ever better encodings that shows no loss, or else the last."""
    for encoded in attempts:
        if psnr(pixels, decode(encoded)) >= MIN_PSNR:
            break
    return encoded
