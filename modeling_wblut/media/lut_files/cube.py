"""The .cube text format, in Adobe's and Resolve's dialects."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from modeling_wblut.errors import WBLUTError
from modeling_wblut.luts import map_colors

MAX_LATTICE = 256
_SIZE_LIMITS = {"LUT_1D_SIZE": 65536, "LUT_3D_SIZE": MAX_LATTICE}
_NUMBERS_AFTER = {
    "LUT_1D_SIZE": 1,
    "LUT_3D_SIZE": 1,
    "DOMAIN_MIN": 3,
    "DOMAIN_MAX": 3,
    "LUT_1D_INPUT_RANGE": 2,
    "LUT_3D_INPUT_RANGE": 2,
    "LUT_IN_VIDEO_RANGE": 0,
    "LUT_OUT_VIDEO_RANGE": 0,
}
_VIDEO_BLACK, _VIDEO_SPAN = 64 / 1023, 876 / 1023
_LARGEST_NUMBER = 1e30  # sums of such still fit a float32


class CubeError(WBLUTError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@dataclass(frozen=True)
class Cube:
    """A file's tables: (N, 3) curves, then a 3D LUT. Each has a (2, 3) domain, and one may be missing."""

    curves: np.ndarray | None
    curves_domain: np.ndarray
    lut: np.ndarray | None
    lut_domain: np.ndarray
    video_range_in: bool
    video_range_out: bool

    @property
    def is_plain(self) -> bool:
        """True if `lut` alone says everything."""
        scaled = self.video_range_in or self.video_range_out or (self.lut_domain != [[0], [1]]).any()
        return self.curves is None and not scaled

    def __call__(self, colors: np.ndarray) -> np.ndarray:
        """Take (..., 3) colours through the tables."""
        if self.video_range_in:
            colors = _VIDEO_BLACK + _VIDEO_SPAN * colors
        if self.curves is not None:
            knots = np.linspace(self.curves_domain[0], self.curves_domain[1], len(self.curves))
            colors = np.stack([np.interp(colors[..., c], knots[:, c], self.curves[:, c]) for c in range(3)], -1)
        if self.lut is not None:
            low, high = self.lut_domain
            colors = map_colors(self.lut, (colors.clip(low, high) - low) / (high - low))
        return (colors - _VIDEO_BLACK) / _VIDEO_SPAN if self.video_range_out else colors


def format_cube(lut: np.ndarray) -> str:
    """A LUT as a .cube file with only the keyword that every program knows."""
    rows = "%.6f %.6f %.6f\n" * len(lut) ** 3 % tuple(lut.ravel().tolist())
    return f"LUT_3D_SIZE {len(lut)}\n{rows}"


def parse_cube(lines: Iterable[str]) -> Cube:
    """Read a .cube file's lines. A malformed one raises `CubeError`, with the line number and the cause."""
    header = _Header()
    values, values_due, number = array("f"), 0, 1
    for number, line in enumerate(lines, 1):
        words = line.partition("#")[0].split()
        if not words:
            continue
        if words[0][0] not in "0123456789+-." and words[0].lower() not in ("nan", "inf"):
            header.read(number, words)
            if values:
                raise CubeError(number, f"{words[0]} must come before the table")
            continue
        values_due = values_due or 3 * header.row_count(number)
        if len(values) == values_due:
            raise CubeError(number, f"the table has more than the {values_due // 3} rows that its size calls for")
        values.extend(_numbers(number, words, 3, "a table row"))
    if len(values) != 3 * header.row_count(number):
        raise CubeError(number, f"the file ends after {len(values) // 3} of {header.row_count(number)} table rows")

    rows, length, size = np.array(values).reshape(-1, 3), header.size("LUT_1D_SIZE"), header.size("LUT_3D_SIZE")
    return Cube(
        curves=rows[:length] if length else None,
        curves_domain=header.domain("LUT_1D_INPUT_RANGE", is_first=bool(length)),
        lut=rows[length:].reshape(size, size, size, 3) if size else None,
        lut_domain=header.domain("LUT_3D_INPUT_RANGE", is_first=not length),
        video_range_in="LUT_IN_VIDEO_RANGE" in header.numbers,
        video_range_out="LUT_OUT_VIDEO_RANGE" in header.numbers,
    )


class _Header:
    def __init__(self) -> None:
        self.numbers: dict[str, list[float]] = {}
        self.lines: dict[str, int] = {}

    def read(self, line: int, words: list[str]) -> None:
        keyword = words[0].upper()
        if keyword == "TITLE":
            return
        if keyword not in _NUMBERS_AFTER:
            raise CubeError(line, f"{words[0][:24]!a} is no .cube keyword (the file must be ASCII or UTF-8 text)")
        numbers = _numbers(line, words[1:], _NUMBERS_AFTER[keyword], keyword)
        if self.numbers.setdefault(keyword, numbers) != numbers:
            raise CubeError(line, f"{keyword} contradicts line {self.lines[keyword]}")
        self.lines[keyword] = line
        if (limit := _SIZE_LIMITS.get(keyword)) and not (numbers[0].is_integer() and 2 <= numbers[0] <= limit):
            raise CubeError(line, f"{keyword} must be a whole number from 2 to {limit}")

    def size(self, keyword: str) -> int:
        return int(self.numbers.get(keyword, [0])[0])

    def row_count(self, line: int) -> int:
        if not (count := self.size("LUT_1D_SIZE") + self.size("LUT_3D_SIZE") ** 3):
            raise CubeError(line, "LUT_3D_SIZE or LUT_1D_SIZE must come first, and is missing")
        return count

    def domain(self, range_keyword: str, is_first: bool) -> np.ndarray:
        """A table's input range. Adobe's keywords describe the file's input, so they bind the first table."""
        domain = np.array([[0.0] * 3, [1.0] * 3])
        if is_first:
            domain[:] = self.numbers.get("DOMAIN_MIN", domain[0]), self.numbers.get("DOMAIN_MAX", domain[1])
        if range_keyword in self.numbers:
            domain[:] = np.array(self.numbers[range_keyword])[:, None]
        if (domain[0] >= domain[1]).any():
            line = self.lines.get(range_keyword) or self.lines.get("DOMAIN_MAX") or self.lines["DOMAIN_MIN"]
            raise CubeError(line, "the input range's minimum must be below its maximum")
        return domain


def _numbers(line: int, words: list[str], count: int, owner: str) -> list[float]:
    numbers = []
    for word in words:
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if not abs(number) < _LARGEST_NUMBER:
            raise CubeError(line, f"{word[:24]!a} is not a number such as 0.25, with spaces between numbers")
        numbers.append(number)
    if len(numbers) != count:
        raise CubeError(line, f"{owner} takes {count} number{'' if count == 1 else 's'}, not {len(numbers)}")
    return numbers
