"""Small pictures and files for the tests of photo formats."""

import struct
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from modeling_wblut.color import identity_lut
from modeling_wblut.media.photo import open_photo

GAINS = np.array([0.75, 1.0, 0.875], np.float32)
LUT = identity_lut(5) * GAINS
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"/></rdf:RDF></x:xmpmeta>'
)
IPTC = b"\x1c\x02\x19\x00\x07wedding"


def scene(height=48, width=64, dtype=np.uint8, alpha=False):
    """A smooth picture with no symmetry."""
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    values = np.dstack([0.3 + 0.6 * x, 0.2 + 0.5 * y, 0.8 - 0.5 * x * y, *[x] * alpha])
    return values.astype(dtype) if np.dtype(dtype).kind == "f" else np.rint(values * np.iinfo(dtype).max).astype(dtype)


def expected(pixels):
    """What LUT makes of sRGB pixels, unrounded."""
    return np.asarray(pixels) * np.append(GAINS, [1] * (np.shape(pixels)[-1] - 3))


def error(pixels, wanted):
    return np.abs(np.asarray(pixels, float) - wanted).max()


def psnr(pixels, wanted, peak=255):
    return 10 * np.log10(peak**2 / np.square(np.asarray(pixels, float) - wanted).mean())


def saved(image, format, **options):
    file = BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()


def loaded(data):
    return Image.open(BytesIO(data))


def photo_of(data, name="photo"):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / name).write_bytes(data)
        return open_photo(Path(folder) / name)


def corrected(data, format=None):
    return photo_of(data).encode(LUT, format)


def exif_block(orientation=1, thumbnail=None, interop=None):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x010F: "Maker"})
    exif.get_ifd(0x8825)[1] = "N"
    exif.get_ifd(0x8769).update({0x927C: b"maker note", **({0xA001: 0xFFFF, 0xA005: {1: interop}} if interop else {})})
    block = bytearray(exif.tobytes())
    if thumbnail:
        start = len(block) - 6
        struct.pack_into(">I", block, 16 + 12 * block[15], start)
        block += struct.pack(">H HHII HHII I", 2, 0x201, 4, 1, start + 30, 0x202, 4, 1, len(thumbnail), 0) + thumbnail
    return bytes(block)
