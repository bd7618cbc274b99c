import io
import os
import shlex
import subprocess
import sys
import tomllib
import zipfile
from importlib import import_module
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from huggingface_hub import SpaceCard
from PIL import Image

from modeling_wblut.cli import main
from modeling_wblut.color import identity_lut
from modeling_wblut.errors import WBLUTError
from modeling_wblut.luts import shift_white
from space.chart import lut_chart
from tests.support.gray_world import COOL, WARM, scene
from tests.support.mixed_light import photo_under_two_lights

SPACE = Path(__file__).parents[2] / "space"
CONTROLS = {"strength": 0.8, "temperature": 15, "tint": -10}


@pytest.fixture
def visit(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(SPACE)
    monkeypatch.chdir(tmp_path)
    return import_module("visit")


@pytest.fixture
def app(visit, monkeypatch, tmp_path):
    pytest.importorskip("gradio")
    (tmp_path / "served").mkdir()
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "served"))
    return import_module("app")


def write_photo(path, cast=WARM):
    """A 48×32 picture: 16-bit if a PNG, and stored on its side if a JPEG."""
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(scene(cast) * np.uint16(257)))
    elif path.suffix == ".heic":
        pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(scene(cast))).save(path)
    else:
        exif = Image.Exif()
        exif[0x0112] = 6
        Image.fromarray(scene(cast)).rotate(90, expand=True).save(path, exif=exif)
    return path


@pytest.mark.parametrize(
    ("name", "method", "gray"),
    [("-it's.jpg", "wblut", (40, 5)), ("deep.png", "wblut", None), ("phone.heic", "grw", None)],
)
def test_downloads_are_what_the_command_on_show_writes(visit, tmp_path, name, method, gray):
    shown = visit.Visit.begin([write_photo(tmp_path / name)]).estimated_again(method, gray)
    assert shown.preview.shape == (32, 48, 3)
    command = shlex.split(shown.command(CONTROLS))[1:]
    assert main(command) == main(["lut", command[1], "-o", "look.cube", *command[4:]]) == 0
    (folder := tmp_path / "downloads").mkdir()
    assert shown.write_photos(CONTROLS, folder)[0].read_bytes() == Path("fixed", name).read_bytes()
    assert shown.write_cube(CONTROLS, folder).read_bytes() == Path("look.cube").read_bytes()


def test_mixed_light_is_the_command_lines_too_and_has_no_cube(visit, tmp_path):
    Image.fromarray((photo_under_two_lights()[0] * 255).astype(np.uint8)).save(tmp_path / "garage.jpg")
    shown = visit.Visit.begin([tmp_path / "garage.jpg"], visit.MIXED_LIGHT)
    assert "--local" in shown.command(CONTROLS) and main(shlex.split(shown.command(CONTROLS))[1:]) == 0
    (folder := tmp_path / "downloads").mkdir()
    assert shown.write_photos(CONTROLS, folder)[0].read_bytes() == Path("fixed/garage.jpg").read_bytes()
    with pytest.raises(WBLUTError, match="cannot hold mixed light"):
        shown.write_cube(CONTROLS, folder)


def test_a_zip_keeps_photos_of_one_name_apart_and_names_a_damaged_one(visit, tmp_path):
    paths = [write_photo(tmp_path / name, cast) for name, cast in [("a/x.png", WARM), ("b/X.png", COOL)]]
    paths.append(cut := write_photo(tmp_path / "cut.png"))
    cut.write_bytes(cut.read_bytes()[:-40])
    path, remarks = visit.Visit.begin(paths).write_photos({}, tmp_path)
    assert main(["correct", "b/X.png", "-o", "fixed.png"]) == 0
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist() == ["x.png", "X-2.png"] and archive.read("X-2.png") == Path("fixed.png").read_bytes()
    assert len(remarks) == 1 and remarks[0].startswith("cut.png: the PNG is truncated")


def test_limits(visit, tmp_path, monkeypatch):
    photo = write_photo(tmp_path / "photo.jpg")
    with pytest.raises(WBLUTError, match="21 files are too many"):
        visit.check_uploads([photo] * 21)
    monkeypatch.setattr(visit, "MAX_MEGAPIXELS", 0.001)
    assert visit.check_uploads([photo]) == ([], ["photo.jpg: larger than this page's limit of 0.001 megapixels"])


def test_a_click_on_the_preview_is_a_pixel_of_the_photo(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(visit, "PREVIEW_SIDE", 12)
    shown = visit.Visit.begin([write_photo(tmp_path / "photo.jpg")])
    assert [shown.point_at(*click) for click in [(0, 0), (5, 2), (12, 8)]] == [(2, 2), (22, 10), (47, 31)]


def test_every_method_has_a_tile(visit, tmp_path):
    tiles = {label: tile for tile, label in visit.Visit.begin([write_photo(tmp_path / "photo.png")]).comparison()}
    assert len(tiles) == 12 and np.ptp(tiles["Gray world (grw)"].mean((0, 1))) < 3


def test_a_slider_runs_no_method_and_reads_no_photo(app, visit, tmp_path, monkeypatch):
    shown = app.begin([write_photo(tmp_path / "photo.jpg")], "wblut", 1, 0, 0)[0]
    monkeypatch.delattr("modeling_wblut.media.photo.open_photo")
    monkeypatch.delattr(visit, "method_named")
    (before, untouched), (_, warmer) = (app.render(shown, 0, temperature, 0)[0] for temperature in (0, 50))
    assert before.read_bytes() == untouched.read_bytes() != warmer.read_bytes()


def test_mistakes_become_plain_messages(app, tmp_path):
    (tmp_path / "R&D.jpg").write_text("no photo")
    with pytest.raises(app.gr.Error, match=r"R&amp;D\.jpg: not a photo"):
        app.begin([tmp_path / "R&D.jpg"], "wblut", 1, 0, 0)
    shown = app.begin([write_photo(tmp_path / "photo.jpg")], "wblut", 1, 0, 0)[0]
    (tmp_path / "photo.jpg").unlink()
    for expired in shown, None:
        with pytest.raises(app.gr.Error, match="Drop a photo first"):
            app.download_photos(expired, 1, 0, 0)


def test_files_are_swept_unless_in_use(app, tmp_path):
    folder = tmp_path / "served"
    left, used = (app.begin([write_photo(folder / name / "photo.jpg")], "wblut", 1, 0, 0)[0] for name in "ab")
    app.download_photos(left, 1, 0, 0)
    for path in folder.rglob("*"):
        os.utime(path, (0, 0))
    (before, after), chart, _ = app.render(used, 1, 0, 0)
    app.sweep(folder)
    assert {path for path in folder.rglob("*") if path.is_file()} == {folder / "b/photo.jpg", before, after, chart}


def test_the_page_is_bounded_and_offers_no_api(app):
    page = app.build_page()
    assert page._queue.max_size == app.MAX_QUEUE
    assert not page.get_api_info()["named_endpoints"]


def test_the_chart_shows_each_colour_above_its_result():
    same, warmer = (lut_chart(shift_white(identity_lut(9), shift, 0)) for shift in (0, 50))
    assert np.array_equal(same[16], same[48]) and np.array_equal(same[16], warmer[16])
    red, _, blue, alpha = warmer[48, 6 * 64 + 32]
    assert red > blue and alpha == 255


def test_the_assembled_space_runs_on_its_own_files_without_torch(tmp_path):
    assemble = [sys.executable, SPACE / "assemble.py", tmp_path / "space"]
    assert [subprocess.run(assemble, capture_output=True).returncode for _ in range(2)] == [0, 2]
    card = SpaceCard.load(tmp_path / "space/README.md").data
    assert card.sdk == "gradio" and (tmp_path / "space" / card.app_file).exists() and len(card.short_description) <= 60
    script = """if True:
        import pathlib, sys
        import modeling_wblut, visit
        assert pathlib.Path(modeling_wblut.__file__).is_relative_to(pathlib.Path.cwd())
        shown = visit.Visit.begin([pathlib.Path("examples/cat.jpg")])
        sys.stdout.buffer.write(shown.write_photos({}, pathlib.Path())[0].read_bytes())
        assert not {"torch", "transformers", "av"} & sys.modules.keys()
    """
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path / "space", capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert Image.open(io.BytesIO(result.stdout)).size == (451, 300)


def test_the_requirements_follow_the_package():
    project = tomllib.loads((SPACE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = {*project["dependencies"], *project["optional-dependencies"]["heic"]}
    listed = (SPACE / "requirements.txt").read_text(encoding="utf-8").splitlines()[1:]
    assert set(listed) == {line for line in needed if not line.startswith(("torch", "transformers"))}
