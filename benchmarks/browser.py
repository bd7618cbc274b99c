"""The app served on loopback, and a headless Chromium to use it with."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

APP = Path(__file__).parents[1] / "space/app.py"
CHROMIUM = shutil.which("chromium")


class Served(NamedTuple):
    address: str
    pid: int


@contextmanager
def serving(*arguments: str | Path, **settings: str) -> Iterator[Served]:
    """Run Python with these arguments, or else the Space. It finds a free port by itself."""
    command = [sys.executable, "-u", *(arguments or [APP])]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\S+", line) for line in server.stdout or ())
            yield Served(next(filter(None, addresses))[0], server.pid)
        finally:
            server.terminate()
            server.communicate()


def reviewing(folder: Path, output: Path, *options: str) -> Any:
    return serving("-m", "modeling_wblut", "review", folder, "-o", output, "--no-browser", *options)


@contextmanager
def browsing() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[offline, "--no-proxy-server"])


def open_page(browser: Any, address: str, width: int = 1440, height: int = 900, **options: Any) -> Any:
    """A page with its first photo on show."""
    page = browser.new_context(viewport={"width": width, "height": height}, **options).new_page()
    page.set_default_timeout(30_000)
    page.goto(address)
    wait_for_picture(page)
    return page


def wait_for_picture(page: Any, name: str | None = None) -> None:
    """Until the picture is that of the page's settings, and of this photo if one is named."""
    shown = page.locator("#pair[aria-busy=false]")
    (shown.and_(page.locator(f'[data-photo="{name}"]')) if name else shown).wait_for()


def upload(page: Any, *paths: Path) -> None:
    page.locator("#files").set_input_files(paths)


def download(page: Any, format: str = "") -> tuple[str, bytes]:
    """The name and content of the file that the Download button saves."""
    page.locator("#save").click()
    page.locator("#format").select_option(format)
    with page.expect_download() as event:
        page.locator("#start-saving").click()
    return event.value.suggested_filename, event.value.path().read_bytes()
