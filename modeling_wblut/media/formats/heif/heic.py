"""HEIC: HEVC pictures in a HEIF container, coded by libheif."""

from io import BytesIO

import numpy as np

from modeling_wblut.errors import MissingExtraError
from modeling_wblut.media.codec import Capacity

from .bitstreams import hevc_header
from .codec import Coding, Heif
from .container import Item

try:
    import pillow_heif
except ImportError as error:
    raise MissingExtraError("HEIC", "heic") from error


class Heic(Heif, format="heic"):
    capacity = Capacity(("uint8", "uint16"), 16384, hdr=True, integer_bits=10)
    item_type = b"hvc1"
    qualities = (64, 74, 86)
    _header = staticmethod(hevc_header)

    @staticmethod
    def _decode_file(data: bytes) -> np.ndarray:
        file = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
        return np.array(file[file.primary_index])

    @staticmethod
    def _encode_file(samples: np.ndarray, coding: Coding) -> bytes:
        file = BytesIO()
        pillow_heif.encode(
            "RGBA"[: samples.shape[2]] + (f";{coding.bits}" if coding.bits > 8 else ""),
            (samples.shape[1], samples.shape[0]),
            samples.tobytes(),
            file,
            quality=-1 if coding.quality is None else coding.quality,
            chroma=coding.chroma,
            bit_depth=coding.bits,
            color_primaries=coding.primaries,
            transfer_characteristics=coding.transfer,
            matrix_coefficients=coding.matrix,
            full_range_flag=1,
            # Slower presets try 8×8 blocks, which takes three times as long and gains 0.2 dB on a photo.
            enc_params={"preset": "veryfast" if coding.quality is None else "ultrafast", "tune": "psnr"},
        )
        return file.getvalue()

    @staticmethod
    def _bits_and_chroma(item: Item) -> tuple[int, str]:
        configuration = item.find(b"hvcC") or b""
        return 8 + (configuration[17] & 7), ("400", "420", "422", "444")[configuration[16] & 3]
