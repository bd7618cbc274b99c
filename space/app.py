"""The demo page. `python space/app.py` serves it on loopback; docs/space.md says how to publish it."""

import html
import os
import secrets
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from chart import lut_chart
from PIL import Image
from visit import MAX_FILES, MAX_MEGABYTES, MAX_MEGAPIXELS, METHOD_LABELS, MIXED_LIGHT, Visit, check_uploads

import modeling_wblut as wb
from modeling_wblut.batch.text import printable
from modeling_wblut.controls import CONTROL_RANGES

try:
    import gradio as gr
except ImportError:
    sys.exit(str(wb.MissingExtraError("The demo", "space")))

HERE = Path(__file__).parent
EXAMPLES = sorted(HERE.glob("examples/*.jpg"))
KEEP_MINUTES, MAX_QUEUE, MAX_VISITS = 30, 32, 500
SLIDERS = {
    "strength": ("Strength", 0.05),
    "temperature": ("Temperature: cool to warm", 1),
    "tint": ("Tint: green to magenta", 1),
}
SAVE = "file => Object.assign(document.createElement('a'), {href: file.url, download: file.orig_name}).click()"

Shown = tuple[Visit, Path]  # with the file of its preview


def _text(message: object) -> str:
    """Gradio shows its messages as HTML."""
    return html.escape(printable(message))


def _explaining(handler: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(handler)
    def explained(*args: Any) -> Any:
        try:
            return handler(*args)
        except wb.WBLUTError as error:
            raise gr.Error(_text(error), title="That did not work", print_exception=False) from error

    return explained


def _visit_of(shown: Shown | None) -> Visit:
    """The visit, whose files count as new again: `sweep` goes by age."""
    try:
        if shown:
            for path in {shown[1], *shown[0].paths} - {*EXAMPLES}:
                os.utime(path)
            return shown[0]
    except FileNotFoundError:
        pass
    raise wb.WBLUTError(f"Drop a photo first. Photos are deleted after {KEEP_MINUTES} minutes without use.")


def _controls(values: tuple[float, ...]) -> dict[str, float]:
    return dict(zip(SLIDERS, values, strict=True))


def _served(pixels: np.ndarray) -> Path:
    """A preview under a name that nobody can guess. Gradio's own encoding is slower, and coarser in colour."""
    path = Path(os.environ["GRADIO_TEMP_DIR"], f"{secrets.token_hex(16)}.{'png' if pixels.shape[2] == 4 else 'jpg'}")
    Image.fromarray(pixels).save(path, quality=90, subsampling=0)
    return path


def _download_folder() -> Path:
    folder = Path(os.environ["GRADIO_TEMP_DIR"], secrets.token_hex(16))
    folder.mkdir()
    return folder


@_explaining
def render(shown: Shown, *values: float) -> tuple:
    """What a slider changes. It runs no method and reads no photo."""
    visit, controls = _visit_of(shown), _controls(values)
    grade = visit.finding.adjusted(**controls).grade
    after, chart = grade.apply(visit.preview), lut_chart(grade.lut)
    return (shown[1], _served(after)), _served(chart), visit.command(controls)


def _show(shown: Shown, values: tuple[float, ...]) -> tuple:
    visit, count = shown[0], len(shown[0].paths)
    label = "Download the photo" if count == 1 else f"Download {count} photos (.zip)"
    return shown, visit.summary(), visit.method, shown[1], label, *render(shown, *values)


@_explaining
def begin(files: list[str] | list[Path], method: str, *values: float) -> tuple:
    paths, refusals = check_uploads([Path(file) for file in files or []])
    while paths:
        try:
            visit = Visit.begin(paths, method)
            break
        except wb.WBLUTError as error:  # the header was sound, but not the pixels
            refusals.append(f"{paths.pop(0).name}: {error}")
    else:
        raise wb.WBLUTError(" ".join(refusals) or "Drop a photo first.")
    for line in refusals:
        gr.Warning(_text(line), title="Left out")
    return _show((visit, _served(visit.preview)), values)


def begin_example(event: gr.SelectData, method: str, *values: float) -> tuple:
    return begin([EXAMPLES[event.index]], method, *values)


@_explaining
def choose_method(shown: Shown, method: str, *values: float) -> tuple:
    visit = _visit_of(shown)
    return _show((visit.estimated_again(method, visit.gray), shown[1]), values)


def choose_tile(event: gr.SelectData, shown: Shown, *values: float) -> tuple:
    return choose_method(shown, list(METHOD_LABELS)[event.index], *values)


@_explaining
def choose_gray(event: gr.SelectData, shown: Shown, *values: float) -> tuple:
    visit = _visit_of(shown)
    return _show((visit.estimated_again(visit.method, visit.point_at(*event.index)), shown[1]), values)


@_explaining
def reset(shown: Shown) -> tuple:
    defaults = tuple(getattr(wb.Controls, name) for name in SLIDERS)
    return *_show((_visit_of(shown).estimated_again("wblut", None), shown[1]), defaults), *defaults


@_explaining
def compare(shown: Shown) -> list[tuple[Path, str]]:
    return [(_served(tile), label) for tile, label in _visit_of(shown).comparison()]


@_explaining
def download_photos(shown: Shown, *values: float) -> str:
    path, remarks = _visit_of(shown).write_photos(_controls(values), _download_folder())
    for line in remarks:
        gr.Warning(_text(line), title="Note")
    return str(path)


@_explaining
def download_cube(shown: Shown, *values: float) -> str:
    return str(_visit_of(shown).write_cube(_controls(values), _download_folder()))


def build_page() -> gr.Blocks:
    with gr.Blocks(title="wblut", analytics_enabled=False) as page:
        shown = gr.State(time_to_live=4 * KEEP_MINUTES * 60)
        gr.Markdown("# wblut\nFix a photo's white balance. Only the colour changes: format, depth and metadata stay.")
        with gr.Row():
            with gr.Column(scale=5, min_width=300):
                upload = gr.File(file_count="multiple", show_label=False, elem_id="upload")
                pair = gr.ImageSlider(
                    label="Before | after", interactive=False, buttons=["fullscreen"], max_height=540, elem_id="pair"
                )
            with gr.Column(scale=3, min_width=300):
                summary = gr.Markdown(elem_id="summary")
                model, *classical = [(label, name) for name, label in METHOD_LABELS.items()]
                method = gr.Dropdown([model, ("wblut for mixed light", MIXED_LIGHT), *classical], label="Method")
                sliders = [
                    gr.Slider(*CONTROL_RANGES[name], getattr(wb.Controls, name), step=step, label=label, elem_id=name)
                    for name, (label, step) in SLIDERS.items()
                ]
                save_photos = gr.Button("Download the photo", variant="primary")
                with gr.Row():
                    save_cube = gr.Button("Download .cube", scale=2, min_width=170)
                    undo = gr.Button("Reset", min_width=90)
                examples = _tiles([str(path) for path in EXAMPLES], "Examples", 3, "examples")
        with gr.Row():
            with gr.Column(min_width=300):
                gr.Markdown("### Gray spot\nClick something that should be gray or white.")
                spot = _picture("spot")
            with gr.Column(min_width=300):
                gr.Markdown("### What the LUT does\nEach patch goes in at its top and comes out at its bottom.")
                chart = _picture("chart")
                command = gr.Textbox(
                    label="The same on your machine", buttons=["copy"], interactive=False, elem_id="command"
                )
        gr.Markdown("### The model and the classical methods\nClick one to use it.")
        tiles = _tiles(None, None, 4, "tiles")
        gr.Markdown(
            f"JPEG, HEIC, PNG, TIFF, WebP, AVIF, BMP and GIF: up to {MAX_FILES} files, each up to {MAX_MEGABYTES} MB "
            f"and {MAX_MEGAPIXELS} megapixels. They are deleted after {KEEP_MINUTES} minutes without use. "
            "Examples, with simulated casts: NASA (public domain), Stefan van der Walt and Rachel Michetti (CC0).",
            elem_id="small-print",
        )
        ready = gr.File(visible="hidden")

        rendered = [pair, chart, command]
        view = [shown, summary, method, spot, save_photos, *rendered]
        # A slider's work is small and fixed, so it need not wait in the queue behind another visitor's upload.
        quick: dict[str, Any] = {"api_visibility": "private", "queue": False}
        slow: dict[str, Any] = {"api_visibility": "private", "concurrency_id": "slow", "concurrency_limit": 2}
        estimating: dict[str, Any] = slow | {"show_progress_on": pair, "show_progress": "minimal"}

        uploaded = upload.upload(begin, [upload, method, *sliders], view, **estimating)
        uploaded.then(None, None, upload, js="() => null")  # so that it stays a place to drop photos
        picked = examples.select(begin_example, [method, *sliders], view, **estimating)
        opened = page.load(lambda *inputs: begin(EXAMPLES[:1], *inputs), [method, *sliders], view, **estimating)
        for event in uploaded, picked, opened:
            event.success(compare, shown, tiles, **slow)
        method.input(choose_method, [shown, method, *sliders], view, trigger_mode="always_last", **estimating)
        tiles.select(choose_tile, [shown, *sliders], view, **estimating)
        spot.select(choose_gray, [shown, *sliders], view, **estimating)
        undo.click(reset, shown, [*view, *sliders], **estimating)
        moved = [slider.change for slider in sliders]
        gr.on(moved, render, [shown, *sliders], rendered, trigger_mode="always_last", show_progress="hidden", **quick)
        for button, write in (save_photos, download_photos), (save_cube, download_cube):
            button.click(write, [shown, *sliders], ready, **estimating).success(None, ready, js=SAVE)
    return page.queue(max_size=MAX_QUEUE, api_open=False)


def _picture(name: str) -> gr.Image:
    return gr.Image(interactive=False, show_label=False, buttons=[], container=False, elem_id=name)


def _tiles(files: list[str] | None, label: str | None, columns: int, name: str) -> gr.Gallery:
    return gr.Gallery(
        files,
        label=label,
        show_label=bool(label),
        columns=columns,
        allow_preview=False,
        interactive=False,
        buttons=[],
        object_fit="cover",
        elem_id=name,
    )


def sweep(folder: Path) -> None:
    """Delete what has not been used for a while. Gradio's `delete_cache` would leave strays and empty folders."""
    for path in sorted(folder.rglob("*"), reverse=True):
        with suppress(OSError):  # a folder that still holds something
            if path.stat().st_mtime < time.time() - KEEP_MINUTES * 60:
                path.rmdir() if path.is_dir() else path.unlink()


def _keep_sweeping(folder: Path) -> None:
    while True:
        time.sleep(60)
        sweep(folder)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryDirectory(prefix="wblut-") as folder:  # private, and gone when the server stops
        os.environ["GRADIO_TEMP_DIR"] = folder
        gr.set_static_paths(list(EXAMPLES))  # or Gradio would serve copies, which would be swept
        threading.Thread(target=_keep_sweeping, args=[Path(folder)], daemon=True).start()
        Visit.begin(EXAMPLES[:1]).comparison()  # compiles the kernels before the first visitor comes
        build_page().launch(
            theme=gr.themes.Base(neutral_hue="neutral", font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css_paths=HERE / "style.css",
            max_file_size=f"{MAX_MEGABYTES}mb",
            state_session_capacity=MAX_VISITS,
            footer_links=["gradio"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )


if __name__ == "__main__":
    main()
