"""One self-contained HTML page of before and after thumbnails, largest corrections first."""

import base64
import html
import io
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from modeling_wblut.color import srgb_to_lab
from modeling_wblut.errors import UsageError
from modeling_wblut.media.atomic import open_atomic
from modeling_wblut.thumbnail import make_thumbnail

from .results import Result
from .text import counted, printable

_SIGNATURE = '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="wblut">\n'
_HEAD = """<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>White balance report</title>
<style>
/* Neutral grays only: a tinted page would bias the eye. */
body { margin: 0 auto; padding: 1rem 1.5rem; background: #222; color: #eee; font: 15px/1.45 system-ui, sans-serif }
body, figure { overflow-wrap: anywhere }
h1 { font-size: 1.4rem; margin-bottom: 0 } h2 { font-size: 1.05rem } a { color: inherit } p, small { color: #bbb }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(min(100%, 34rem), 1fr)) }
figure { display: grid; grid-template-columns: 1fr 1fr; gap: 4px; align-content: start; margin: 0; padding: 8px;
  background: #333; border-radius: 6px }
figure:target { outline: 2px solid #eee }
img { width: 100%; max-height: 400px; object-fit: contain }
figcaption { grid-column: span 2 } small { display: block; font-size: .9em }
mark { padding: 0 .4em; border-radius: 3px; background: #eee; font-size: .9em }
</style>
<h1>White balance report</h1>
"""


def check_report_path(path: Path, overwrite: bool) -> None:
    """An earlier report may be replaced; someone else's page only on request; a photo never."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UsageError(f"the report must be a file whose name ends in .html, not {path}")
    if path.exists() and not overwrite:
        with path.open("rb") as file:
            if file.read(len(_SIGNATURE)) != _SIGNATURE.encode():
                raise UsageError(f"{path} exists and is not an earlier report: --overwrite replaces it")


class Report:
    """Collects results. Their pictures wait in the temporary file `spool`, so that memory stays flat."""

    def __init__(self, spool: BinaryIO) -> None:
        self._spool = spool
        self._figures: list[tuple[float, Path, int, int]] = []  # change, photo, offset and length in the spool
        self._doubtful: list[tuple[Path, str]] = []
        self._failed: list[tuple[Path, str]] = []

    def add(self, result: Result) -> None:
        name = _text(result.path)
        if result.error:
            self._failed.append((result.path, f"{name}: {_text(result.error)}"))
        if result.previews is None:
            return
        anchor = f"photo-{len(self._figures)}"
        doubts = "" if result.shared else ", ".join(result.doubts)
        if doubts:
            self._doubtful.append((result.path, f'<a href="#{anchor}">{name}</a>: {doubts}'))
        before, after = result.previews
        change = _mean_change(before, after)
        facts = [(f"Cast: {result.cast}. " if result.cast else "") + f"Mean change: {change:.1f} ΔE.", *result.notes]
        if result.left_alone:
            facts.append(f"Colour kept: {result.left_alone}.")
        figure = (
            f'<figure id="{anchor}">{_image(before, "Before")}{_image(after, "After")}<figcaption>{name} '
            + (f"<mark>doubtful: {doubts}</mark>" if doubts else "")
            + "".join(f"<small>{_text(fact)}</small>" for fact in facts)
            + "</figcaption></figure>\n"
        ).encode()
        self._figures.append((change, result.path, self._spool.seek(0, io.SEEK_END), len(figure)))
        self._spool.write(figure)

    def write(self, path: Path) -> None:
        top = f"<p>{counted(len(self._figures), 'photo')}, before and after, largest corrections first.</p>\n"
        for title, entries in ("Failed", self._failed), ("Worth a look", self._doubtful):
            if entries:
                top += f"<h2>{title}</h2>\n<ul>{''.join(f'<li>{entry}</li>' for _, entry in sorted(entries))}</ul>\n"
        with open_atomic(path) as file:
            file.write(f"{_SIGNATURE}{_HEAD}{top}<main>\n".encode())
            for _, _, offset, length in sorted(self._figures, key=lambda figure: (-figure[0], figure[1])):
                self._spool.seek(offset)
                file.write(self._spool.read(length))
            file.write(b"</main>\n</html>\n")


def _text(value: object) -> str:
    return html.escape(printable(value))


def _image(pixels: np.ndarray, label: str) -> str:
    jpeg = io.BytesIO()
    Image.fromarray(pixels).convert("RGB").save(jpeg, "JPEG", quality=80)
    return f'<img alt="{label}" src="data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}">'


def _mean_change(before: np.ndarray, after: np.ndarray) -> float:
    """CIE 1976 ΔE, on thumbnails of one size, as an earlier run's output may have been cropped since."""
    first, second = (srgb_to_lab(make_thumbnail(pixels, 48)) for pixels in (before, after))
    return float(np.linalg.norm(first - second, axis=-1).mean())
