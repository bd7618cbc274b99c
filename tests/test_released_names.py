"""Every name, import path and command that the README, docs/ and model card of 0.1.0 show. None may be removed."""

import pkgutil
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from modeling_wblut.cli import build_parser, main

ROOT = Path(__file__).parents[1]
NAMES = """
    DEFAULT_CHECKPOINT WBLUTModel ClassicalMethod apply_lut fit_statistics batch.recipe:Estimate
    classical.corrections:diagonal classical.corrections:diagonal_ycbcr classical.corrections:chromatic_shift
    cli:COMMANDS configuration_wblut:CHOICES controls:Controls correction:correct_images encoders:Encoder
    encoders:ENCODERS estimation:Method kernels:on_compile lookup:describe_backend lookup_reference:reference_lookup
    media.codec:Codec media.photo:open_photo methods:load_method thumbnail:make_thumbnail thumbnail:thumbnail_batch
    video:FrameCorrector video:correct_video video.encoding:Encoding
"""
PROGRAMS = """
    modeling_wblut.__main__ space.app space.assemble docs.images.make tests.gpu_check tests.app.test_browser
    training.train training.train_local training.ship training.ablation training.fit_classical training.fit_cameras
    benchmarks.__main__ benchmarks.gpu benchmarks.space benchmarks.video benchmarks.classical_angles
    benchmarks.classical_photos benchmarks.classical_lossless
"""
PHOTO_COMMANDS = """\
correct card/ -o fixed/ --report report.html
correct photo.jpg -o fixed.png --local --strength 0.5 --temperature 10 --tint -5
correct card/ -o series/ --series --format png --overwrite
correct card/ -o like/ --like photo.jpg --gray 100,140
correct card/ -o shift/ --method grw --correction shift
correct card/ -o lossless/ --method cor-dct --lossless
estimate card/ --json
lut card/ -o look.cube --size 33
apply look.cube card/ -o graded/
fit labels.csv -o camera.safetensors
estimate card/ --method cor --statistics camera.safetensors
evaluate pairs --local --unharmed --csv scores.csv --json
correct card/ --in-place
info"""
# The tests of video and of export run these.
OTHER_COMMANDS = """\
correct a.mov b.mov -o fixed/ --series --crf 20 --preset slow
apply look.cube clip.mp4 -o graded.mov --codec prores
correct card/ -o fixed/ --model runs/tuned --device cuda
evaluate pairs --model runs/tuned
export -o wblut-hub --model runs/tuned"""


@pytest.fixture
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "space/examples/cat.jpg", "photo.jpg")
    return Image.open("photo.jpg")


@pytest.mark.parametrize("name", NAMES.split())
def test_names(name):
    assert pkgutil.resolve_name("modeling_wblut" + ("." if ":" in name else ":") + name) is not None


@pytest.mark.parametrize("name", PROGRAMS.split())
def test_programs(name):
    assert find_spec(name)


def test_commands(photo):
    for folder in "card", "pairs/input", "pairs/truth":
        Path(folder).mkdir(parents=True)
        shutil.copy("photo.jpg", folder)
    Path("labels.csv").write_text("file,r,g,b\n" + "".join(f"photo.jpg,1,1,{1 + n / 10}\n" for n in range(10)))
    for line in PHOTO_COMMANDS.splitlines():
        assert main(shlex.split(line)) == 0, line
    for line in OTHER_COMMANDS.splitlines():
        assert build_parser().parse_args(shlex.split(line)).run


def test_a_file_by_way_of_open_photo(photo):
    from modeling_wblut.batch.recipe import Estimate
    from modeling_wblut.controls import Controls
    from modeling_wblut.media.photo import open_photo
    from modeling_wblut.methods import load_method

    file = open_photo("photo.jpg")
    lut, verdict = Estimate(load_method(), Controls(strength=1.0))(file)
    Path("fixed.jpg").write_bytes(file.encode(lut))
    assert lut.shape == (len(lut),) * 3 + (3,) and "mired" in str(verdict.cast) and isinstance(verdict.doubts, tuple)
    assert (file.notes, file.dropped) == ([], [])
    assert main(["correct", "photo.jpg", "-o", "command.jpg"]) == 0
    assert Path("fixed.jpg").read_bytes() == Path("command.jpg").read_bytes()


def test_the_model_and_the_lookup(photo):
    from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel, apply_lut
    from modeling_wblut.media.photo import open_photo

    model = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT)
    for controls in {"strength": 0.7, "temperature": 10, "tint": 5, "gray": (100, 140)}, {"like": photo}:
        assert model.correct(photo, **controls).size == photo.size
    assert model.correct(photo, local=True).size == model.correct([photo, photo.reduce(2)], series=True)[0].size
    lut = model.predict_luts(open_photo("photo.jpg").thumbnail(model.config.thumbnail_size)[None])[0]
    array = np.array(photo)
    assert apply_lut(array, lut, out=array) is array
    batch = torch.rand(1, 3, 4, 4)
    assert torch.equal(apply_lut(batch, lut), torch.ops.wblut.lookup(batch, torch.from_numpy(lut)[None]))


def test_classical_methods(photo):
    from modeling_wblut import ClassicalMethod, fit_statistics

    pictures, illuminants = [np.asarray(photo) / 255] * 10, [(1, 1, 1 + n / 10) for n in range(10)]
    statistics = fit_statistics(zip(pictures, illuminants, strict=True))
    method = ClassicalMethod("cor", correction="diagonal", statistics=statistics)
    assert method.correct(photo, strength=0.8).size == photo.size
    assert method.illuminant(photo).sum() == pytest.approx(1)


def test_a_method_needs_only_a_size_and_predict_luts(photo):
    from modeling_wblut.correction import correct_images
    from modeling_wblut.video import FrameCorrector

    class Black:
        thumbnail_size = 8

        def predict_luts(self, thumbnails):
            return np.zeros((len(thumbnails), 2, 2, 2, 3), np.float32)

    assert not np.asarray(correct_images(photo, Black())).any()
    corrector = FrameCorrector(method=Black(), fps=30, strength=1.0, temperature=0, tint=0, gray=None)
    assert not np.asarray(corrector(photo, time=0.0)).any() and not corrector.next_lut(photo).any()


def test_a_video_file(photo):
    av = pytest.importorskip("av")
    from modeling_wblut.video import correct_video
    from modeling_wblut.video.encoding import Encoding

    with av.open("clip.mp4", "w") as clip:
        stream = clip.add_stream("libx264", 30, width=64, height=48)
        clip.mux(stream.encode(av.VideoFrame.from_image(photo.resize((64, 48)))) + stream.encode())
    assert correct_video("clip.mp4", "out.mp4", series=False) == []
    encoding = Encoding("h264", 20, "ultrafast")
    assert correct_video("clip.mp4", "out.mp4", method=None, tint=3, overwrite=True, encoding=encoding) == []
