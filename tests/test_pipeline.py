import base64
import io
import multiprocessing
import pickle
import socket
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageSequence
from torch.utils.data import DataLoader
from transformers import AutoConfig, AutoModel, pipeline
from transformers.models.auto.image_processing_auto import AutoImageProcessor
from transformers.pipelines.pt_utils import KeyDataset

import modeling_wblut as wb
from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTConfig, WBLUTImageProcessor, WBLUTModel
from modeling_wblut.media.metadata.icc import to_icc
from modeling_wblut.spaces import ADOBE_RGB, from_cicp
from tests.support.gray_world import WARM, scene
from tests.support.photo_files import exif_block, loaded, photo_of, saved

EXAMPLES = Path(__file__).parents[1] / "space" / "examples"
SIZES = {"astronaut": (96, 64), "cat": (180, 140), "dog-indoors": (40, 198)}  # photos: the model spares graphics
IMAGES = [Image.open(EXAMPLES / f"{name}.jpg").resize(size) for name, size in SIZES.items()]


@pytest.fixture(scope="module")
def pipe():
    return pipeline("white-balance", model=DEFAULT_CHECKPOINT, local_files_only=True)


@pytest.fixture(scope="module")
def processor():
    return AutoImageProcessor.from_pretrained(DEFAULT_CHECKPOINT)


@pytest.fixture(scope="module")
def expected(pipe):
    fixed = [pipe.model.correct(image) for image in IMAGES]
    assert fixed[0] != IMAGES[0]
    return fixed


@pytest.fixture
def rows():
    return pytest.importorskip("datasets").Dataset.from_dict({"photo": IMAGES, "label": [0, 1, 2]})


def assert_same(images, wanted, levels=1):
    for image, other in zip(images, wanted, strict=True):
        np.testing.assert_allclose(np.asarray(image, float), np.asarray(other, float), atol=levels)


def test_the_auto_classes_find_ours(processor):
    assert type(AutoConfig.from_pretrained(DEFAULT_CHECKPOINT)) is WBLUTConfig
    assert type(AutoModel.from_pretrained(DEFAULT_CHECKPOINT)) is WBLUTModel
    assert type(processor) is WBLUTImageProcessor


def test_the_processor_and_model_give_what_correct_gives(pipe, processor, expected):
    inputs = processor(IMAGES, return_tensors="pt")
    assert inputs.pixel_values.shape == (3, 3, *(pipe.model.thumbnail_size,) * 2)
    assert_same(processor.post_process_white_balance(pipe.model(**inputs), IMAGES), expected)
    with pytest.raises(ValueError, match="3 LUTs for 1 image"):
        processor.post_process_white_balance(pipe.model(**inputs), IMAGES[0])


@pytest.mark.parametrize("do_resize", [True, False])
def test_the_processor_treats_every_kind_of_image_alike(processor, do_resize):
    array = np.array(IMAGES[1])
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    kinds = [IMAGES[1], IMAGES[1].convert("RGBA"), array * np.uint16(257), array / 255, tensor, tensor[None] / 255]
    values = processor(kinds, return_tensors="np", do_resize=do_resize).pixel_values
    assert values.dtype == np.float32 and (values.shape[2:] == (140, 180)) != do_resize
    assert_same(values, [values[0]] * 6, 1e-5)
    assert values.mean() == pytest.approx(array.mean() / 255, abs=1e-3)


def test_the_processor_refuses_what_is_no_batch(processor):
    with pytest.raises(ValueError, match="one size"):
        processor(IMAGES, do_resize=False)
    with pytest.raises(ValueError, match="no images"):
        processor([])


def test_one_image_of_any_kind(pipe, expected, tmp_path):
    IMAGES[0].save(path := tmp_path / "photo.png")
    results = [pipe(one) for one in (path, str(path), path.read_bytes(), IMAGES[0], {"image": str(path)})]
    assert all(isinstance(result, Image.Image) for result in results)
    assert_same([*results, pipe(np.array(IMAGES[0]))], [expected[0]] * 6)
    with pytest.raises(FileNotFoundError, match=r"missing\.jpg"):
        pipe(str(tmp_path / "missing.jpg"))


def test_a_rotated_file_comes_back_upright_with_its_alpha(pipe, expected, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    IMAGES[0].rotate(90, expand=True).convert("RGBA").save(path := tmp_path / "turned.png", exif=exif)
    with Image.open(path) as opened:
        for result in pipe([path, opened]):
            assert result.mode == "RGBA" and 0x0112 not in result.getexif()
            assert_same([result.convert("RGB")], expected[:1])


@pytest.mark.parametrize("options", [{}, {"batch_size": 2}, {"batch_size": 8, "num_workers": 1}])
def test_lists_and_iterables_of_mixed_sizes(pipe, expected, options):
    results = pipe(IMAGES, **options)
    assert isinstance(results, list) and pipe([], **options) == []
    assert_same(results, expected)
    assert_same(pipe(iter(IMAGES), **options), expected)


@pytest.mark.parametrize(("options", "read"), [({}, 32), ({"batch_size": 1}, 1)])
def test_a_stream_is_read_only_one_batch_ahead(pipe, options, read):
    source = iter(IMAGES * 11)
    next(pipe(source, **options))
    assert len(list(source)) == 33 - read


@pytest.mark.parametrize("kind", [list, iter])
def test_batches_are_bounded_in_pixels(pipe, monkeypatch, kind):
    sizes = []
    monkeypatch.setattr(pipe.model, "correct", lambda images: sizes.append(len(images)) or images)
    list(pipe(kind(IMAGES * 11)))
    list(pipe(kind([np.zeros((4000, 6000, 3), np.uint8)] * 3)))
    assert sizes == [32, 1, 2, 1]


@pytest.mark.parametrize("series", [False, True])
@pytest.mark.parametrize("kind", [np.asarray, lambda pixels: torch.from_numpy(pixels).permute(2, 0, 1)])
def test_a_stream_may_reuse_its_buffer(pipe, kind, series):
    def camera():
        buffer = np.zeros((8, 8, 3), np.uint8)
        for level in 10, 20, 30:
            buffer[:] = level
            yield kind(buffer)

    assert [int(frame.max()) for frame in pipe(camera(), strength=0, series=series)] == [10, 20, 30]


def test_the_frames_of_an_animation_are_one_image_object(pipe):
    frames = [Image.new("RGB", (8, 8), (level, 0, 0)) for level in (10, 20, 30)]
    animation = Image.open(io.BytesIO(saved(frames[0], "TIFF", save_all=True, append_images=frames[1:])))
    assert_same(pipe(ImageSequence.Iterator(animation), strength=0), frames, 0)


def test_a_stream_gives_all_before_an_image_that_cannot_be_read(pipe, expected, tmp_path):
    results = pipe(iter([*IMAGES, tmp_path / "missing.jpg"]))
    assert_same([next(results) for _ in IMAGES], expected)
    with pytest.raises(FileNotFoundError):
        next(results)


def test_data_sets(pipe, expected, rows):
    undecoded = rows.cast_column("photo", type(rows.features["photo"])(decode=False))["photo"]
    for inputs in rows, rows["photo"], KeyDataset(rows, "photo"), rows.to_iterable_dataset(), undecoded:
        assert_same(pipe(inputs, batch_size=2), expected)
    with pytest.raises(ValueError, match="which of the columns input, truth"):
        pipe({"input": IMAGES[0], "truth": IMAGES[0]})


def test_controls(pipe, tmp_path):
    IMAGES[1].save(path := tmp_path / "like.png")
    assert_same(pipe(IMAGES, strength=0), IMAGES, 0)
    assert_same(pipe(IMAGES, series=True, tint=20), pipe.model.correct(IMAGES, series=True, tint=20), 0)
    assert_same(pipe(IMAGES, like=path), pipe.model.correct(IMAGES, like=IMAGES[1]), 0)
    with pytest.raises(TypeError, match="strenght"):
        pipe(IMAGES[0], strenght=0.5)


@pytest.mark.parametrize(("dtype", "levels"), [(torch.float16, 2), (torch.bfloat16, 6)])
def test_half_precision(expected, processor, dtype, levels):
    half = pipeline("white-balance", model=DEFAULT_CHECKPOINT, dtype=dtype)
    assert half.model.dtype == dtype
    assert_same(half(IMAGES), expected, levels)
    assert half.model(**processor(IMAGES).to(dtype)).reconstruction.dtype == dtype


def test_pickling(pipe, processor, expected):
    pipe_again, processor_again = pickle.loads(pickle.dumps((pipe, processor)))
    assert_same(pipe_again(IMAGES), expected, 0)
    assert torch.equal(processor_again(IMAGES).pixel_values, processor(IMAGES).pixel_values)


@pytest.fixture
def used_threads(pipe):
    """As on any machine with several cores: torch's own threads have run, and a fork does not inherit them."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    pipe(IMAGES, batch_size=3)
    yield
    torch.set_num_threads(before)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_in_data_loader_workers(pipe, expected, used_threads):
    assert_same(DataLoader(IMAGES, batch_size=None, num_workers=2, collate_fn=pipe, timeout=60), expected)


@pytest.mark.skipif("forkserver" not in multiprocessing.get_all_start_methods(), reason="needs a fork server")
def test_in_a_worker_from_a_fork_server(pipe, expected):
    loader = DataLoader(IMAGES, None, num_workers=1, collate_fn=pipe, timeout=60, multiprocessing_context="forkserver")
    assert_same(loader, expected)


def step_once(model, optimizer):
    model(torch.rand(1, 3, 8, 8), labels=torch.rand(1, 3, 8, 8)).loss.backward()
    optimizer.step()


@pytest.mark.skipif("forkserver" not in multiprocessing.get_all_start_methods(), reason="needs a fork server")
def test_a_model_and_its_optimiser_reach_a_fork_servers_worker_together():
    model = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT, gate_logits=[-100, -99], graphic_logits=[99, 100])
    before, optimizer = model.bases.tables.detach().clone(), torch.optim.SGD(model.parameters(), 0.1)
    worker = multiprocessing.get_context("forkserver").Process(target=step_once, args=(model, optimizer))
    worker.start()
    worker.join(120)
    assert worker.exitcode == 0
    assert not torch.equal(model.bases.tables, before)


def test_in_datasets_map(pipe, expected, rows, used_threads):
    assert_same(rows.map(lambda row: {"fixed": pipe(row["photo"])}, num_proc=2)["fixed"], expected)


def test_base64_is_read_with_or_without_its_prefix(pipe):
    image = IMAGES[0].convert("RGBA")
    text = base64.encodebytes(saved(image, "PNG")).decode()
    texts = [text, "data:image/png;base64," + text.replace("\n", "")]
    assert_same(pipe(texts, temperature=30), [pipe(image, temperature=30)] * 2)
    with pytest.raises(FileNotFoundError):
        pipe("a/folder/with/a/long/name/and/no/such/photo.png")


@pytest.mark.parametrize("shape", [lambda url: url, lambda url: [url], lambda url: iter([{"image": url}])])
def test_timeout_ends_the_wait_for_a_silent_server(pipe, shape, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Exception, match="timed out"):
        list(pipe(shape(f"http://127.0.0.1:{silent.getsockname()[1]}/a.jpg"), timeout=0.05))


@pytest.mark.parametrize("declared", [{"icc_profile": to_icc(from_cicp(9, 4))}, {"exif": exif_block(interop="R03")}])
@pytest.mark.parametrize("controls", [{}, {"series": True}, {"gray": (9, 9)}, {"local": True}])
def test_a_colour_profile_counts_as_it_does_in_a_file(pipe, declared, controls):
    file = saved(scene(WARM), "PNG", **declared)
    photo, settings = photo_of(file), {"force": True, "temperature": -60} | controls
    finding = wb.estimate(photo, pipe.model, **{name: value for name, value in settings.items() if name != "series"})
    wanted, result = loaded(photo.encode(finding.grade)), pipe(file, **settings)
    assert_same([result], [wanted])
    assert result.info.get("icc_profile") == declared.get("icc_profile")
    assert np.abs(np.asarray(wanted, int) - pipe(scene(WARM), **settings)).max() > 2


def test_the_processor_honours_a_colour_profile(pipe, processor):
    image = loaded(saved(scene(WARM), "PNG", icc_profile=to_icc(ADOBE_RGB)))
    assert_same(processor.post_process_white_balance(pipe.model(**processor(image)), image), [pipe(image)])
    whole = processor(image, do_resize=False).pixel_values[0].permute(1, 2, 0)
    assert_same([whole], [ADOBE_RGB.to_srgb(scene(WARM) / 255)], levels=0.005)
