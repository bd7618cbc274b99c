"""CSV files of labels, as people and spreadsheets save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from modeling_wblut.errors import WBLUTError

Row = tuple[int, list[str]]  # a line's number, and its cells

_DELIMITERS = ",;\t"


def read_table(table: Path, columns: Sequence[str]) -> list[Row]:
    """The cells under `columns`, in that order. Other columns, empty rows and lines above the header are passed."""
    try:
        text = table.read_text(encoding="utf-8-sig")
        for delimiter in _DELIMITERS:
            rows = _rows(text, delimiter)
            for _, cells in rows:
                header = [cell.lower() for cell in cells]
                if all(header.count(column) == 1 for column in columns):
                    return list(_below(header, rows, columns, table))
    except (UnicodeDecodeError, csv.Error) as error:
        raise WBLUTError(f"{table}: save it as CSV in UTF-8 ({error})") from error
    raise WBLUTError(f"{table}: a line must name each of the columns {','.join(columns)} once, with commas between")


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip())


def _below(header: list[str], rows: Iterator[Row], columns: Sequence[str], table: Path) -> Iterator[Row]:
    places = [header.index(column) for column in columns]
    for line, cells in rows:
        picked = [cells[place] if place < len(cells) else "" for place in places]
        # A delimiter too many or too few may have moved other values into these columns.
        if any(cells[len(header) :]) or (all(picked) and any(header[len(cells) :])):
            raise WBLUTError(f"{table}, line {line}: {len(cells)} fields, but the header has {len(header)}")
        if [cell.lower() for cell in picked] != list(columns):  # joined files repeat the header
            yield line, picked
