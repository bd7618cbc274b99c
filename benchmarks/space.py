"""How soon the demo answers, timed in headless Chromium: `python -m benchmarks.space PHOTO`."""

import argparse
import statistics
import time
from pathlib import Path

from benchmarks.browser import browsing, download, new_result, open_page, serving, upload

# From the slider's input event to the frame after the new picture is decoded, in milliseconds.
MOVE = """async value => {
    const slider = document.querySelector('#temperature input[type=range]');
    const after = () => document.querySelectorAll('#pair img')[1], old = after().src, start = performance.now();
    slider.value = value;
    slider.dispatchEvent(new Event('input', {bubbles: true}));
    while (after().src == old) await new Promise(done => setTimeout(done, 4));
    await after().decode();
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    photo = parser.parse_args().photo
    with serving() as address, browsing() as browser:
        page = open_page(browser, address)
        old_tile, start = page.locator("#tiles img").first.get_attribute("src"), time.perf_counter()
        with new_result(page):
            upload(page, photo)
        print(f"upload to picture    {time.perf_counter() - start:.1f} s")
        page.wait_for_function("old => document.querySelector('#tiles img').src != old", arg=old_tile)
        print(f"upload to 12 methods {time.perf_counter() - start:.1f} s")
        moves = []
        for value in range(1, 21):
            page.wait_for_timeout(500)
            moves.append(page.evaluate(MOVE, value))
        print(f"slider to picture    {statistics.median(moves):.0f} ms median, {max(moves):.0f} ms worst of 20")
        start = time.perf_counter()
        download(page, "Download the photo")
        print(f"download             {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
