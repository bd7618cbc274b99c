"""BMP. The palette or the pixels are overwritten where they lie; headers and any fourth channel stay."""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from modeling_wblut.errors import WBLUTError
from modeling_wblut.images import to_pixels
from modeling_wblut.media.codec import Codec, Holding, check_size, is_neutral
from modeling_wblut.media.recolor import Recolor, strips

_FILE_HEADER, _CORE_HEADER, _V5_HEADER = 14, 12, 124
_BITFIELDS = 3
_DEFAULT_MASKS = {16: (0x7C00, 0x03E0, 0x001F), 32: (0xFF0000, 0x00FF00, 0x0000FF)}


class Bmp(Codec, format="bmp"):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._start, self._header = struct.unpack_from("<II", data, 10)
        fields = struct.unpack_from("<HH2xH" if self._header == _CORE_HEADER else "<ii2xHI12xI", data, 18)
        self.width, height, self._depth, self._compression, self._colors = (*fields, 0, 0)[:5]
        self.height, self._bottom_up = abs(height), height > 0
        if self._header == _V5_HEADER and data[70:74] == b"DEBM":  # An embedded profile.
            start, size = struct.unpack_from("<II", data, 126)
            self.metadata.icc = data[_FILE_HEADER + start : _FILE_HEADER + start + size]
        self.space = self.metadata.space()
        self.takes_map = self._depth > 8
        self.is_gray = self._depth <= 8 and is_neutral(self._palette(data))

    @classmethod
    def check_header(cls, file: BinaryIO) -> None:
        try:
            check_size(*BmpImageFile(file).size)
        except OSError as error:
            if str(error).startswith("Unsupported BMP"):
                raise WBLUTError(f"its {str(error).removeprefix('Unsupported BMP ')} is not supported") from error
            raise

    def _palette(self, data: bytes | memoryview) -> np.ndarray:
        """A (1, N, 3) RGB view."""
        start, size = _FILE_HEADER + self._header, 3 if self._header == _CORE_HEADER else 4
        count = min(self._colors or 1 << self._depth, (self._start - start) // size)
        return np.frombuffer(data, np.uint8, count * size, start).reshape(1, count, size)[..., 2::-1]

    def _samples(self, file: bytes | memoryview) -> np.ndarray:
        """An upright view: (H, W, 3) RGB at 24 bits, and otherwise (H, W) words."""
        size = self._depth // 8
        shape, strides = (self.height, self.width), ((self.width * size + 3) // 4 * 4, size)
        if size == 3:
            rows = np.ndarray((*shape, 3), np.uint8, file, self._start, (*strides, 1))[..., ::-1]
        else:
            rows = np.ndarray(shape, f"<u{size}", file, self._start, strides)
        return rows[::-1] if self._bottom_up else rows

    def holdings(self) -> Iterator[Holding]:
        yield "the header or profile", (self.data[: _FILE_HEADER + self._header], self.metadata.icc, len(self.data))

    def decode(self) -> np.ndarray:
        image = BmpImageFile(BytesIO(self.data))  # which also checks the header
        if self._depth == 24:  # Pillow would hold one more copy
            return self._samples(self.data).copy()
        return to_pixels(image)

    def rewrite(self, pixels: np.ndarray, recolor: Recolor) -> bytes:
        output = BytesIO(self.data)
        if self._depth <= 8:
            self._palette(output.getbuffer())[:] = recolor(self._palette(self.data).copy(), self.space)
        else:
            self._store(output.getbuffer(), recolor(pixels, self.space))
        return output.getvalue()

    def _store(self, file: memoryview, pixels: np.ndarray) -> None:
        if self._depth == 24:
            self._samples(file)[...] = pixels
            return
        words = self._samples(file)
        masks = struct.unpack_from("<3I", file, 54) if self._compression == _BITFIELDS else _DEFAULT_MASKS[self._depth]
        for channel, mask in enumerate(masks):
            step = mask & -mask
            levels = (np.rint(np.linspace(0, mask // step, 256)) * step).astype(words.dtype)
            for rows in strips(pixels):
                words[rows] = words[rows] & ~words.dtype.type(mask) | levels[pixels[rows, :, channel]]
