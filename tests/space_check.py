"""The demo in a real browser. It takes a while, so it runs only when named: `pytest tests/space_check.py`."""

import io
import shlex
import zipfile

import numpy as np
import pytest
from PIL import Image

from benchmarks.browser import AFTER, APP, CHROMIUM, browsing, download, new_result, open_page, serving, upload
from modeling_wblut.cli import main
from tests.support.gray_world import COOL, WARM, scene

pytest.importorskip("playwright")
pytest.importorskip("gradio")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("server")
    with serving(TMPDIR=str(scratch)) as address:
        yield address
    assert not list(scratch.glob("wblut-*")) and not list(scratch.rglob("*.jpg"))


@pytest.fixture(scope="module")
def browser():
    with browsing() as browser:
        yield browser


@pytest.fixture
def page(browser, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = open_page(browser, address)
    yield page
    page.context.close()


@pytest.fixture
def photo(tmp_path):
    """A JPEG that is stored on its side, and is 2000×1500 upright."""
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = Image.open(APP.with_name("examples") / "coffee.jpg").resize((2000, 1500))
    upright.rotate(90, expand=True).save(tmp_path / "my café.jpg", exif=exif)
    return tmp_path / "my café.jpg"


def shown(page):
    return np.asarray(Image.open(io.BytesIO(page.request.get(page.locator(AFTER).get_attribute("src")).body())))


def command_of(page):
    return shlex.split(page.locator("#command textarea").input_value())[1:]


def test_upload_adjust_and_download(page, photo, tmp_path):
    with new_result(page):
        upload(page, photo)
    first = shown(page)
    assert first.shape == (960, 1280, 3)
    with new_result(page):
        page.locator("#temperature input[type=range]").fill("40")
    assert shown(page)[..., 2].mean() < first[..., 2].mean() - 2

    spot = page.locator("#spot img")
    box = spot.bounding_box()
    with new_result(page):
        spot.click(position={"x": box["width"] / 2, "y": box["height"] / 4})
    command = command_of(page)
    np.testing.assert_allclose([int(part) for part in command[-1].split(",")], (1000, 375), atol=12)

    assert main(command) == 0
    assert download(page, "Download the photo") == (photo.name, (tmp_path / "fixed" / photo.name).read_bytes())
    assert main(["lut", photo.name, "-o", "look.cube", *command[4:]]) == 0
    assert download(page, "Download .cube") == ("my café.cube", (tmp_path / "look.cube").read_bytes())

    with new_result(page):
        page.locator("#tiles button").nth(1).click()
    assert command_of(page)[4:6] == ["--method", "grw"]
    page.get_by_role("button", name="Reset", exact=True).click()
    page.wait_for_function("document.querySelector('#command textarea').value.endsWith('fixed/')")
    assert page.locator("#temperature input[type=range]").input_value() == "0"


def test_several_files_with_a_bad_one(page, tmp_path):
    Image.fromarray(scene(WARM)).save("warm.png")
    Image.fromarray(scene(COOL)).save("cool.tif")
    (tmp_path / "notes.jpg").write_text("no photo")
    upload(page, tmp_path / "notes.jpg")
    page.get_by_text("notes.jpg: not a photo in a supported format").first.wait_for()

    with new_result(page):
        upload(page, tmp_path / "warm.png", tmp_path / "notes.jpg", tmp_path / "cool.tif")
    archive = zipfile.ZipFile(io.BytesIO(download(page, "Download 2 photos")[1]))
    assert main(["correct", "warm.png", "cool.tif", "-o", "fixed"]) == 0
    wanted = {path.name: path.read_bytes() for path in (tmp_path / "fixed").iterdir()}
    assert {name: archive.read(name) for name in archive.namelist()} == wanted


def test_a_file_over_the_limit_is_refused_and_the_page_goes_on(page, photo, tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(101 << 20)
    upload(page, tmp_path / "huge.jpg")
    page.get_by_text("maximum allowed size").first.wait_for()
    with new_result(page):
        upload(page, photo)


def test_a_second_visitor_on_a_phone_has_a_page_of_their_own(page, browser, address, photo):
    with new_result(page):
        upload(page, photo)
    other = open_page(browser, address, 390, 800, is_mobile=True, has_touch=True)
    assert other.evaluate("document.documentElement.scrollWidth") == 390
    assert download(other, "Download the photo")[0] == "astronaut.jpg"
    with new_result(other):
        other.locator("#examples button").nth(1).tap()
    assert download(other, "Download the photo")[0] == "cat.jpg"
    assert download(page, "Download the photo")[0] == photo.name
