import json
from pathlib import Path

import pytest

import modeling_wblut as wb
from tests.support.command import contents, save
from tests.support.gray_world import COOL, WARM, scene

FILE = Path("out/wblut-edits.json")


@pytest.fixture(autouse=True)
def shoot(wblut):
    for name, cast in {"day/a.png": WARM, "day/b.png": COOL, "c.png": (1.4, 0.4, 1.4)}.items():
        save(f"in/{name}", scene(cast))
    FILE.parent.mkdir()


def write(photos):
    FILE.write_text(json.dumps({"version": 1, "photos": photos}))


@pytest.mark.parametrize(
    "job, edit, alone",
    [
        ("", {"temperature": -60, "gray": [20, 10]}, "--temperature -60 --gray 20,10"),
        ("--tint 9 --strength 0.5", {"strength": 0}, "--tint 9 --strength 0"),
        ("", {"like": "day/b.png", "tint": 5}, "--like in/day/b.png --tint 5"),
        ("--like in/c.png", {"temperature": 30}, "--like in/c.png --temperature 30"),
        ("--like in/day/b.png --gray 3,3", {"levels": True}, "--levels"),
        ("--series", {"gray": [20, 10]}, "--gray 20,10"),
    ],
)
def test_an_edit_gives_what_its_options_would_and_only_its_photo_is_redone(wblut, job, edit, alone):
    wblut(f"correct in/day/a.png -o wanted.png {alone}")
    wblut(f"correct in -o out {job}")
    plain = contents("out")
    write({"day/a.png": edit})
    assert "Skipped 2 photos" in wblut(f"correct in -o out {job}")[2]
    edited = contents("out")
    assert edited["day/a.png"] == Path("wanted.png").read_bytes() != plain["day/a.png"]
    assert "Skipped 3 photos" in wblut(f"correct in -o out {job}")[2]
    assert "Skipped" not in wblut(f"correct in -o out --overwrite {job}")[2] and contents("out") == edited
    FILE.unlink()
    assert "Skipped 2 photos" in wblut(f"correct in -o out {job}")[2] and contents("out") == plain


def test_a_photo_can_have_its_own_method(wblut):
    write({"c.png": {"method": "mxw"}})
    wb.correct_file("in/c.png", "wanted.png", "mxw")
    assert wblut("correct in -o out")[0] == 0 and Path("out/c.png").read_bytes() == Path("wanted.png").read_bytes()
    assert "Skipped" in wblut("correct in/c.png -o out/c.png")[2]


def test_accepting_redoes_nothing_and_ends_the_doubt(wblut):
    assert "Worth a look" in wblut("correct in -o out")[2]
    write({"c.png": {"accepted": True}})
    assert "Skipped 3 photos" in wblut("correct in -o out")[2]
    assert "Worth a look" not in wblut("correct in -o out --overwrite")[2]


def test_an_edit_that_cannot_be_followed_is_named(wblut):
    write({"c.png": {"like": "gone.png"}, "day/a.png": {"local": True}, "day/B.png": {"tint": 1}})
    status, _, messages = wblut("correct in -o out")
    assert status == 1 and "gone.png: no such file" in messages and "needs a light map" in messages
    assert "unexpected" not in messages and ("not there: day/B.png" in messages or Path("IN").exists())


@pytest.mark.parametrize(
    "entry, cause",
    [
        ('"a.png": {"tint": 5,}', "Expecting property name|trailing comma"),
        ('"a.png": {"temprature": 5}', "not a setting"),
        ('"a.png": {"tint": "5"}', "must be a number"),
        ('"a.png": {"tint": NaN}', "from -100 to 100"),
        ('"a.png": {"gray": [1.5, 2]}', "whole pixels"),
        ('"a.png": {"local": "false"}', "true or false"),
        ('"a.png": {"method": "someone/model"}', "method must be one of"),
        ('"a.png": {"like": "../a.png"}', "not a path below"),
        ('"a.png": 5', "must be like"),
        ('"c.png": {}', "there twice"),
        ('"./c.png": {}', "there twice"),
        ('"/home/a.png": {}', "not a path below"),
    ],
)
def test_a_malformed_file_is_named_with_its_line_and_stays(wblut, entry, cause):
    FILE.write_text(text := f'{{"version": 1, "photos": {{\n"c.png": {{"tint": 1}},\n{entry}\n}}}}', newline="")
    with pytest.raises(wb.UsageError, match=rf"wblut-edits\.json, line 3: .*({cause})"):
        wb.save_edits("out", {"c.png": None})
    assert wblut("correct in -o out --overwrite")[0] == 2 and contents("out") == {FILE.name: text.encode()}


@pytest.mark.parametrize("text", ["", "[]", '{"photos": {}}', '{"version": 2}', '{"version": 1, "photo": {}}'])
def test_another_kind_of_file_is_refused(text):
    FILE.write_text(text)
    with pytest.raises(wb.UsageError, match="line 1"):
        wb.read_edits("out")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_another_system_reads_the_same_and_saving_keeps_the_other_photos(encoding):
    FILE.write_text('{"version": 1,\r\n"photos": {"day\\\\e\u0301.png": {"gray": [1.0, 2]}}}', encoding)
    saved = wb.save_edits("out", {"b.png": wb.Edit({"tint": 1}).for_others("c.png")})
    wanted = {"day/é.png": wb.Edit({"gray": (1, 2)}), "b.png": wb.Edit({"tint": 1}, like="c.png")}
    assert saved == wb.read_edits("out") == wanted
