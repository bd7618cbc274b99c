from pathlib import Path

import pytest

from modeling_wblut.batch import plan
from modeling_wblut.batch.plan import plan_copies, plan_in_place
from modeling_wblut.cli.ranks import Rank
from modeling_wblut.errors import UsageError


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    return [Path(name) for name in names]


def targets(*arguments, **options):
    return [job.target.as_posix() for job in plan_copies(*arguments, **options).jobs]


def test_a_card_is_mirrored_and_the_rest_counted():
    touch("in/DCIM/100/A.JPG", "in/été 1/b.v2.Png", "in/DCIM/100/A.CR2", "in/c.MOV", "in/d.mp4", "in/e.psd")
    touch("in/DCIM/100/A.xmp", "in/._b.jpg", "in/.cache/f.jpg", "in/@eaDir/g.jpg", "in/Thumbs.db", "in/c.THM")
    assert targets([Path("in")], "out") == ["out/DCIM/100/A.JPG", "out/été 1/b.v2.Png"]
    assert plan_copies([Path("in")], "out").inputs.left_alone == {"raw file": 1, "video": 2, "other file": 1}


def test_the_output_folder_is_not_read_back():
    touch("in/a.jpg", "in/fixed/a.jpg")
    assert targets([Path("in")], "in/../in/fixed") == ["in/../in/fixed/a.jpg"]
    assert targets([Path("in/a.jpg"), Path("in/fixed")], "in/fixed") == ["in/fixed/a.jpg"]  # wblut correct in/*


def test_links_are_followed_but_no_photo_is_corrected_twice():
    touch("in/a.jpg", "elsewhere/b.jpg")
    for link, target in ("in/loop", "."), ("in/more", "../elsewhere"), ("in/same.jpg", "a.jpg"):
        Path(link).symlink_to(target)
    assert targets([Path("in"), Path("in/a.jpg")], "out") == ["out/a.jpg", "out/more/b.jpg", "out/same.jpg"]
    alone, both = plan_in_place([Path("in")]), plan_in_place([Path("in"), Path("elsewhere")])
    assert [job.target for job in alone.jobs] == [Path("in/a.jpg").resolve()]
    assert alone.inputs.left_alone == {"outside link": 1}
    assert [job.target for job in both.jobs] == [Path("in/a.jpg").resolve(), Path("elsewhere/b.jpg").resolve()]


@pytest.mark.parametrize(
    "globs, left",
    [
        (["*.png"], "a.jpg day/b [1].jpg day/bad/c.jpg"),
        (["bad/", "./a.jpg"], "day/b [1].jpg day/d.PNG"),
        (["day/*.jpg"], "a.jpg day/bad/c.jpg day/d.PNG"),
        (["in/day/**"], "a.jpg"),
        (["**/bad/*", "b [1].jpg"], "a.jpg day/d.PNG"),
        (["in", "ad"], "a.jpg day/b [1].jpg day/bad/c.jpg day/d.PNG"),
    ],
)
def test_exclude_takes_out_files_and_folders_at_any_depth(globs, left):
    touch("in/a.jpg", "in/day/b [1].jpg", "in/day/bad/c.jpg", "in/day/d.PNG")
    assert " ".join(name[4:] for name in targets([Path("in")], "out", exclude=globs)) == left


def test_videos_are_taken_on_request_and_keep_their_container():
    touch("in/a.jpg", "in/b.MOV")
    assert targets([Path("in")], "out", "png", videos=True) == ["out/a.png", "out/b.MOV"]


@pytest.mark.parametrize(
    "output, format, target, written_as",
    [
        ("b.jpeg", None, "b.jpeg", None),
        ("new/b.PNG", None, "new/b.PNG", "png"),
        ("b.png/", None, "b.png/a.JPG", None),
        ("2024.06", None, "2024.06/a.JPG", None),
        ("out", "PNG", "out/a.png", "png"),
        ("out", "jpg", "out/a.JPG", "jpeg"),
    ],
)
def test_one_photo_goes_to_a_file_or_a_folder(output, format, target, written_as):
    (job,) = plan_copies(touch("a.JPG"), output, format).jobs
    assert (job.target, job.format) == (Path(target), written_as)


@pytest.mark.parametrize(
    "paths, output, options, message",
    [
        (["in/a.jpg", "other/a.jpg"], "out", {}, "would both become"),
        (["in"], "out", {"format": "png"}, "would both become"),
        (["in"], "in", {"overwrite": True}, "is also an input"),
        (["in/a.jpg"], "link/a.jpg", {"overwrite": True}, "is also an input"),
        (["in/a.jpg"], "other", {"overwrite": True, "keep": [Path("other/a.jpg")]}, "is also an input"),
        (["in/a.jpg"], "new/../in", {"overwrite": True}, "is also an input"),
        (["in/a.jpg", "in/a.tif"], "in", {"format": "tiff", "exclude": ["*.tif"]}, "is also an input"),
        (["in"], "out.jpg", {}, "need an output folder"),
        (["in"], "other/a.jpg/out", {}, "is not a folder"),
        (["in/a.jpg"], "out.pdf", {}, "not a format"),
        (["in/a.jpg"], "out.jpg", {"format": "png"}, "contradicts"),
    ],
)
def test_jobs_that_would_lose_or_mislabel_a_file_are_refused(paths, output, options, message):
    touch("in/a.jpg", "in/a.tif", "other/a.jpg")
    Path("link").symlink_to("in")
    with pytest.raises(UsageError, match=message):
        plan_copies([Path(path) for path in paths], output, **options)


def test_names_that_differ_in_case_clash_only_on_a_drive_that_ignores_it(monkeypatch):
    paths = touch("one/a.jpg", "two/A.JPG")
    if not Path("ONE").exists():
        assert targets(paths, "out") == ["out/a.jpg", "out/A.JPG"]
    monkeypatch.setattr(plan, "_ignores_case", lambda folder: True)
    with pytest.raises(UsageError, match="would both become"):
        plan_copies(paths, "out")


def test_ranks_come_from_mpi_too_and_nonsense_is_refused(monkeypatch):
    for name, value in {"RANK": "3", "SIZE": "4", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(f"OMPI_COMM_WORLD_{name}", value)
    rank = Rank.from_environment()
    assert (rank.index, rank.count, rank.device("cuda"), rank.device("cuda:0")) == (3, 4, "cuda:1", "cuda:0")
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "3")
    with pytest.raises(UsageError, match="name no process"):
        Rank.from_environment()
