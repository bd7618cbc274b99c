"""The demo served on loopback, and a headless Chromium to use it with."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

APP = Path(__file__).parents[1] / "space/app.py"
CHROMIUM = shutil.which("chromium")
AFTER = "#pair img >> nth=1"


@contextmanager
def serving(app: Path = APP, **settings: str) -> Iterator[str]:
    """The address of the app, which finds a free port by itself."""
    command = [sys.executable, "-u", str(app)]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout or ())
            yield next(filter(None, addresses))[0]
        finally:
            server.terminate()
            server.communicate()


@contextmanager
def browsing() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Gradio's page asks other sites for a script and fonts that it can do without.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[offline, "--no-proxy-server"])


def open_page(browser: Any, address: str, width: int = 1280, height: int = 900, **options: Any) -> Any:
    page = browser.new_context(viewport={"width": width, "height": height}, **options).new_page()
    page.set_default_timeout(60_000)
    page.goto(address)
    page.locator("#tiles img").first.wait_for(state="attached")
    return page


@contextmanager
def new_result(page: Any) -> Iterator[None]:
    """Wait until what is done inside has put a new corrected picture on the page."""
    old = page.locator(AFTER).get_attribute("src")
    yield
    page.wait_for_function(
        "old => (image => image && image.src != old && image.complete)(document.querySelectorAll('#pair img')[1])",
        arg=old,
    )


def upload(page: Any, *paths: Path) -> None:
    page.locator("#upload input[type=file]").set_input_files(paths)


def download(page: Any, button: str) -> tuple[str, bytes]:
    """The name and content of the file that a button saves."""
    with page.expect_download() as event:
        page.get_by_role("button", name=button).click()
    return event.value.suggested_filename, event.value.path().read_bytes()
