"""Uploads, downloads and limits, through the routes."""

import io
import json
import zipfile
from pathlib import Path

import pytest

import modeling_wblut as wb
from modeling_wblut.app import visits
from modeling_wblut.app.hosting import upload_server
from modeling_wblut.cli import main
from tests.support.gray_world import COOL
from tests.support.shoots import write_photo

pytest.importorskip("gradio")


@pytest.fixture
def everyone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    everyone = visits.Visits(tmp_path / "served", [write_photo(tmp_path / "example.jpg")])
    yield everyone
    everyone.sweep(minutes=0)


@pytest.fixture
def client(everyone):
    from fastapi.testclient import TestClient

    client = TestClient(upload_server(everyone))
    client.key = client.post("/shoots").json()
    client.base_url = f"http://testserver/shoots/{client.key}/"
    return client


def upload(client, path, name=None, ticket=None):
    address = f"uploads/{ticket or abs(hash((path, name)))}"
    return client.put(address, params={"name": name or path.name}, content=path.read_bytes())


def names(client):
    return [photo["name"] for photo in client.get("state").json()["photos"] if "name" in photo]


def download(client, everyone, **query):
    client.post("saving", params=query).raise_for_status()
    everyone.find(client.key).desk.saving.wait()
    return client.get("download").content


@pytest.mark.parametrize(("name", "format"), [("photo.jpg", ""), ("deep.png", ""), ("phone.heic", "jpeg")])
def test_downloads_are_what_the_command_writes(client, everyone, name, format):
    added = upload(client, write_photo(Path(name))).json()["added"]
    edit = {"method": "grw", "gray": [40, 5], "tint": -10}
    client.put("edits", json={added: edit}).raise_for_status()
    options = ["--method", "grw", "--gray", "40,5", "--tint", "-10"]
    assert main(["correct", name, "-o", "fixed/", *options, *(["--format", format] if format else [])]) == 0
    assert download(client, everyone, format=format) == next(Path("fixed").glob("[!.]*.[jp]*g")).read_bytes()
    assert main(["lut", name, "-o", "look.cube", *options]) == 0
    cube = client.get(f"photos/{added}/cube", params={"edit": json.dumps(edit)})
    assert cube.content == Path("look.cube").read_bytes()


def test_each_upload_has_its_own_settings_and_name(client, everyone):
    client.put("edits", json={0: {"temperature": -90}})
    first = upload(client, write_photo(Path("x.png")), "example.jpg").json()
    assert [photo.get("edit") for photo in first["photos"]] == [None, {}] and not first["status"]["canUndo"]
    for name in "Example.JPG", "example.png", "../../up.png", "..":
        upload(client, write_photo(Path("x.png"), COOL), name).raise_for_status()
    archive = zipfile.ZipFile(io.BytesIO(download(client, everyone, format="jpeg")))
    assert archive.namelist() == ["example.jpg", "Example-2.JPG", "example-3.jpg", "_._.._up.jpg", "_.jpg"]


def test_a_request_that_is_sent_again_counts_once(client):
    added = [upload(client, write_photo(Path("a.jpg")), ticket="same").json()["added"] for _ in range(2)]
    assert added[0] == added[1] and names(client) == ["a.jpg"]
    steps = [client.put("edits", json={added[0]: {"tint": tint}}).json()["status"]["step"] for tint in (1, 2)]
    assert [client.post("undo", params={"step": steps[1]}).json()["changed"] for _ in range(2)] == [added[:1], []]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("MAX_PHOTOS", "photos at a time"),
        ("MAX_MEGABYTES", "MB"),
        ("MAX_MEGAPIXELS", "megapixels"),
        (None, "truncated"),
    ],
)
def test_a_refused_file_changes_nothing(client, monkeypatch, limit, cause):
    photo = write_photo(Path("photo.png"))
    if limit:
        monkeypatch.setattr(visits, limit, 0)
    else:
        photo.write_bytes(photo.read_bytes()[:-40])
    answer = upload(client, photo)
    assert answer.status_code == 400 and cause in answer.text
    assert names(client) == ["example.jpg"] and not [path for path in Path("served").rglob("*") if path.is_file()]


@pytest.mark.parametrize("edit", [{"tint": None}, {"tint": 1e9}, {"gray": "x"}, {"method": "/a/model"}, 5, "{"])
def test_a_bad_setting_gets_a_message(client, edit):
    assert client.put("edits", json={0: edit}).status_code == 400
    assert client.get("photos/0/large", params={"edit": json.dumps(edit)}).status_code == 400


def test_visits_are_apart_and_end_when_unused(client, everyone, monkeypatch):
    upload(client, write_photo(Path("mine.jpg")))
    other = everyone.begin()
    assert client.get(f"http://testserver/shoots/{other}/photos/1/large").status_code == 400
    monkeypatch.setattr(visits, "MAX_VISITS", 2)
    everyone.begin()
    everyone.sweep()
    assert everyone.find(other) is None and names(client) == ["mine.jpg"]  # idle visitors cannot crowd it out
    everyone.find(client.key).used -= visits.KEEP_MINUTES * 60
    everyone.sweep()
    assert client.get("state").status_code == 410 and not list(Path("served").rglob("*.jpg"))


def test_mixed_light_has_no_cube(client, monkeypatch):
    monkeypatch.setattr(wb.Grade, "is_local", True)
    assert "cannot hold mixed light" in client.get("photos/0/cube", params={"edit": "{}"}).text
