"""Remake the manual's pictures with the shipped weights: `python -m docs.images.make`.

It needs ffmpeg, Chromium, the `dev` extra and `pip install opencv-contrib-python-headless`.
"""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import modeling_wblut as wb
from benchmarks.browser import APP, browsing, open_page, reviewing, wait_for_picture
from modeling_wblut.color import linear_to_srgb, srgb_to_linear

HERE = Path(__file__).parent
EXAMPLES, OWN = APP.parent / "examples", HERE / "photos"
PHOTOS = [EXAMPLES / "coffee.jpg", OWN / "dog.jpg", EXAMPLES / "friends.jpg", OWN / "rocket.jpg"]
TILE, GAP, HEADING = (320, 200), 6, 44


def ffmpeg_grayworld(photo: Image.Image) -> Image.Image:
    """In linear light, as the filter's manual asks."""
    srgb = "iec61966-2-1"
    filters = f"format=gbrpf32le,zscale=tin={srgb}:t=linear,grayworld,zscale=tin=linear:t={srgb}"
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{photo.width}x{photo.height}"]
    command = ["ffmpeg", "-v", "error", *raw, "-i", "-", "-vf", filters, *raw, "-"]
    pixels = subprocess.run(command, input=photo.tobytes(), stdout=subprocess.PIPE, check=True).stdout
    return Image.frombytes("RGB", photo.size, pixels)


def opencv_learning_based(photo: Image.Image) -> Image.Image:
    """In linear light too: on sRGB values it turns these photos red."""
    balancer = cv2.xphoto.createLearningBasedWB()
    balancer.setRangeMaxVal(65535)
    linear_bgr = (srgb_to_linear(np.asarray(photo)[..., ::-1] / 255) * 65535).round().astype(np.uint16)
    balanced = linear_to_srgb(balancer.balanceWhite(linear_bgr)[..., ::-1] / 65535)
    return Image.fromarray((balanced * 255).round().astype(np.uint8))


COLUMNS = {
    "Original": lambda photo: photo,
    "wblut": wb.correct,
    "Auto levels (Pillow)": lambda photo: ImageOps.autocontrast(photo, cutoff=0.05),
    "ffmpeg grayworld": ffmpeg_grayworld,
    "OpenCV LearningBasedWB": opencv_learning_based,
}


def comparison() -> None:
    """A row for each photo. Every method sees the whole photo, and only its result is cropped."""
    width, height = (side + GAP for side in TILE)
    sheet = Image.new("RGB", (width * len(COLUMNS) - GAP, HEADING + height * len(PHOTOS) - GAP), "white")
    for column, (title, method) in enumerate(COLUMNS.items()):
        middle = column * width + TILE[0] / 2, HEADING / 2
        ImageDraw.Draw(sheet).text(middle, title, "black", ImageFont.load_default(24), anchor="mm")
        for row, path in enumerate(PHOTOS):
            tile = ImageOps.fit(method(Image.open(path)), TILE, centering=(0.5, 0.3))
            sheet.paste(tile, (column * width, HEADING + row * height))
    sheet.save(HERE / "before-after.jpg", quality=85, subsampling="4:4:4", optimize=True)


def screenshot() -> None:
    with TemporaryDirectory() as folder:
        (card := Path(folder, "card")).mkdir()
        for path in PHOTOS:
            shutil.copy(path, card)
        with reviewing(card, Path(folder, "fixed")) as served, browsing() as browser:
            page = open_page(browser, served.address, 1280, 720, color_scheme="dark")
            page.get_by_role("button", name="Both").click()
            page.get_by_title(PHOTOS[0].name).click()
            wait_for_picture(page, PHOTOS[0].name)
            page.mouse.move(0, 0)
            page.wait_for_timeout(500)  # for the strip
            page.screenshot(path=HERE / "review.jpg", quality=85)


if __name__ == "__main__":
    comparison()
    screenshot()
