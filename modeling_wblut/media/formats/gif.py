"""GIF. Only its colour tables change, so frames, timing and transparency stay exactly as they were."""

import struct
from collections.abc import Iterator
from io import BytesIO

import numpy as np
from PIL.GifImagePlugin import GifImageFile

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.codec import CREDENTIALS, Codec, Holding, is_neutral, present
from modeling_wblut.media.recolor import Recolor
from modeling_wblut.spaces import SRGB

_EXTENSION, _IMAGE = 0x21, 0x2C


class Gif(Codec, format="gif"):
    space = SRGB
    takes_map = False

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.width, self.height = struct.unpack_from("<HH", data, 6)
        self._tables: list[slice] = []
        self._canvases: list[int] = []  # A frame that reaches past the canvas enlarges it.
        position, remarks = self._skip_table(13, data[10]), False
        while position < len(data) and data[position] != ord(";"):
            kind = data[position]
            if kind == _IMAGE:
                left, top, width, height = struct.unpack_from("<4H", data, position + 1)
                self._canvases.append(max(self.width, left + width) * max(self.height, top + height))
                position = self._skip_table(position + 10, data[position + 9])
            elif kind == _EXTENSION:
                position += 1
                remarks |= data[position] == 0xFE or data.startswith((b"XMP Data", b"ICCRGBG1"), position + 2)
                self.dropped += present({CREDENTIALS: data.startswith(b"C2PA_GIF", position + 2)})
            position += 1
            if kind in (_IMAGE, _EXTENSION):
                position = self._skip_sub_blocks(position)
        colors = np.frombuffer(b"".join(data[table] for table in self._tables), np.uint8)
        self.is_gray = is_neutral(colors.reshape(-1, 3))
        self.extras += present(
            {"all frames but the first": len(self._canvases) > 1, "the GIF's comments and metadata": remarks}
        )

    def _skip_table(self, position: int, flags: int) -> int:
        end = position + (6 << (flags & 7) if flags & 0x80 else 0)
        if end > position:
            self._tables.append(slice(position, end))
        return end

    def _skip_sub_blocks(self, position: int) -> int:
        while position < len(self.data):
            if not self.data[position]:
                return position + 1
            position += 1 + self.data[position]
        raise WBLUTError("the GIF is truncated")

    def holdings(self) -> Iterator[Holding]:
        starts, ends = [0, *(table.stop for table in self._tables)], [*(table.start for table in self._tables), None]
        for start, end in zip(starts, ends, strict=True):
            yield "frames or metadata", self.data[start:end]

    def claims(self) -> list[int]:
        return self._canvases[:1] or super().claims()  # Only the first frame is decoded.

    def decode(self) -> np.ndarray:
        image = GifImageFile(BytesIO(self.data))
        return np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))

    def rewrite(self, pixels: np.ndarray, recolor: Recolor) -> bytes:
        data = bytearray(self.data)
        for table in self._tables:
            data[table] = recolor.palette(self.data[table], self.space)
        return bytes(data)
