"""Remake the README's pictures with the shipped weights: `python -m docs.images.make`. It needs Chromium."""

from pathlib import Path

from PIL import Image, ImageOps

from benchmarks.browser import APP, browsing, open_page, serving
from modeling_wblut.correction import correct_images
from modeling_wblut.methods import load_method

HERE = Path(__file__).parent
TILE, GAP = (400, 300), 6


def before_and_after() -> None:
    """The examples with real casts in a row, each above its correction."""
    photos = [Image.open(APP.parent / f"examples/{name}.jpg") for name in ("coffee", "cat", "dog-indoors")]
    width, height = (side + GAP for side in TILE)
    sheet = Image.new("RGB", (width * len(photos) - GAP, height * 2 - GAP), "white")
    for row, images in enumerate([photos, correct_images(photos, load_method())]):
        for column, image in enumerate(images):
            sheet.paste(ImageOps.fit(image, TILE), (column * width, row * height))
    sheet.save(HERE / "before-after.jpg", quality=85, optimize=True)


def screenshot() -> None:
    with serving() as served, browsing() as browser:
        page = open_page(browser, served.address, 1280, 800, color_scheme="dark")
        page.get_by_role("button", name="Both").click()
        page.mouse.move(0, 0)
        page.wait_for_timeout(500)  # for the strip
        page.screenshot(path=HERE / "space.jpg", quality=85)


if __name__ == "__main__":
    before_and_after()
    screenshot()
