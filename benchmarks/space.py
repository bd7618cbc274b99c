"""How soon the Space answers, timed in headless Chromium: `python -m benchmarks.space PHOTO`."""

import argparse
import time
from pathlib import Path

from benchmarks.browser import browsing, download, open_page, serving, upload, wait_for_picture
from benchmarks.review import SLIDE, time_acts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    photo = parser.parse_args().photo
    with serving() as served, browsing() as browser:
        page = open_page(browser, served.address)
        start = time.perf_counter()
        upload(page, photo)
        wait_for_picture(page, photo.name)
        print(f"{'upload to picture':36}{time.perf_counter() - start:.1f} s")
        time_acts(page, "slider", SLIDE, range(1, 21))
        start = time.perf_counter()
        download(page)
        print(f"{'download':36}{time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
