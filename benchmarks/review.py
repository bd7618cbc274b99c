"""How soon `wblut review` answers, and its memory, in headless Chromium: `python -m benchmarks.review PHOTO`."""

import argparse
import re
import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.browser import browsing, open_page, reviewing

# In milliseconds, from an act to the frame in which the new picture is drawn.
_TIMED = """async value => {
    const after = document.querySelector('#after div'), start = performance.now();
    %s;
    await new Promise(done => new MutationObserver(done).observe(after, {childList: true}));
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""
NEXT = _TIMED % "document.querySelector('#next').click()"
JUMP = _TIMED % "document.querySelectorAll('.tile')[value].click()"
SLIDE = _TIMED % (
    "const slider = document.querySelector('#temperature-range'); slider.value = value;"
    "slider.dispatchEvent(new Event('input')); slider.dispatchEvent(new Event('change'))"
)


def time_acts(page: Any, label: str, script: str, values: range) -> None:
    """Half a second apart, which is as fast as anyone judges a photo."""
    times = []
    for value in values:
        page.wait_for_timeout(500)
        times.append(page.evaluate(script, value))
    print(f"{label:36}{statistics.median(times):.0f} ms median, {max(times):.0f} ms worst of {len(times)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--count", type=int, default=800, help="hard links to it in the shoot, from 200 up")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch, browsing() as browser:
        (folder := Path(scratch, "shoot")).mkdir()
        original = Path(shutil.copy(arguments.photo, scratch))
        for index in range(arguments.count):
            (folder / f"{index:05}{original.suffix}").hardlink_to(original)
        start = time.perf_counter()
        with reviewing(folder, Path(scratch, "fixed")) as served:
            page = open_page(browser, served.address)
            print(f"{'command to first screen':36}{time.perf_counter() - start:.1f} s")
            page.locator("#order").select_option("name")
            for state, far in ("estimating", arguments.count - 80), ("idle", arguments.count // 4):
                if state == "idle":
                    page.locator("#activity progress").wait_for(state="hidden", timeout=0)
                    print(f"{'command to last estimate':36}{time.perf_counter() - start:.0f} s")
                time_acts(page, f"next photo, {state}", NEXT, range(20))
                time_acts(page, f"slider, {state}", SLIDE, range(1, 21))
                time_acts(page, f"a far photo, {state}", JUMP, range(far, far + 40, 4))
            peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{served.pid}/status").read_text())[0]
            print(f"{'peak memory of the server':36}{int(peak) * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
