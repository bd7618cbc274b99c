import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import save_file

from modeling_wblut.classical import CORRECTIONS, METHODS, estimators
from modeling_wblut.classical.corrections import chromatic_shift, correction_lut, diagonal, diagonal_ycbcr
from modeling_wblut.classical.fitting import fit_statistics
from modeling_wblut.classical.method import ClassicalMethod, uses_statistics
from modeling_wblut.classical.statistics import Statistics
from modeling_wblut.cli import main
from modeling_wblut.color import RGB_TO_YCBCR, YCBCR_TO_RGB
from modeling_wblut.errors import WBLUTError
from modeling_wblut.evaluation.metrics import angular_error
from modeling_wblut.luts import map_colors
from modeling_wblut.thumbnail import MAX_SAMPLES, block_means

WARM, WHITE, COOL = LIGHTS = np.array([[1.0, 0.8, 0.6], [1, 1, 1], [0.6, 0.8, 1]])
STATISTICAL = [name for name in METHODS if uses_statistics(name)]


def patches(light, seed=0, bias=WHITE):
    """Muted patches and a white one, as uint8."""
    rng = np.random.default_rng(seed)
    colors = rng.uniform(0.25, 0.6, (8, 8, 1)) * np.exp(rng.normal(0, 0.08, (8, 8, 3))) * bias
    colors[2, 3] = 0.9
    return np.rint(255 * colors * light).astype(np.uint8).repeat(8, 0).repeat(8, 1)


def leafy(light, seed):
    """A world that is not gray."""
    return patches(light, seed, bias=(0.8, 1, 0.7))


def gray_error(pixels):
    return angular_error(np.mean(pixels, (0, 1)), WHITE)


@pytest.fixture
def wblut(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(patches(COOL)).save("a.jpg", quality=95)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_block_means_repeat_the_edge_and_take_any_image():
    pixels = np.random.default_rng(0).integers(0, 256, (13, 10, 3), np.uint8)
    wanted = np.pad(pixels, [(0, 3), (0, 2), (0, 0)], "edge").reshape(4, 4, 3, 4, 3).mean((1, 3)) / 255
    tensor = torch.from_numpy(pixels).permute(2, 0, 1)
    for image in pixels, pixels * np.uint16(257), pixels / 255, Image.fromarray(pixels), tensor, tensor / 255:
        np.testing.assert_allclose(block_means(image, 4), wanted, atol=1e-6)
    assert block_means(np.array([[[np.nan, 2, -1, 1], [1, 1, 1, 0]]]), 1).tolist() == [[[0, 1, 0], [0, 0, 0]]]


@pytest.mark.parametrize("shape", [(2048, 2048), (1, 400_000), (400_000, 1)])
def test_a_large_picture_is_sampled_without_aliasing(shape):
    checks = (np.add.outer(*map(np.arange, shape)) % 2).astype(np.uint8) * 255
    samples = block_means(np.broadcast_to(checks[..., None], (*shape, 3)), 1)
    assert MAX_SAMPLES / 2 < samples.size / 3 <= MAX_SAMPLES and abs(samples.mean() - 0.5) < 0.01


def test_the_plain_estimators_by_hand():
    colors = estimators.usable(np.array([[0.9, 0.1, 0.2], [0.3, 0.7, 0.1], [0.3, 0.1, 0.6], [0, 0, 0], [1, 0.9, 0.9]]))
    np.testing.assert_allclose(estimators.gray_world(colors), [0.5, 0.3, 0.3])
    assert estimators.white_world(colors).tolist() == [0.9, 0.7, 0.6]
    assert estimators.white_world_by_luma(colors).tolist() == [0.3, 0.7, 0.1]


def test_nearest_neighbor_goes_by_mahalanobis_distance():
    means, spreads = np.array([[0.01, 0], [0.05, 0]]), np.array([1e-6 * np.eye(2), 1e-2 * np.eye(2)])
    statistics = Statistics(LIGHTS[:2], None, None, None, means, spreads)
    assert estimators.nearest_neighbor(np.full((1, 3), 0.5), statistics).tolist() == WHITE.tolist()


@pytest.mark.parametrize("name", METHODS)
def test_each_method_finds_the_light_and_ignores_masked_and_clipped_pixels(name):
    method, picture = ClassicalMethod(name), patches(COOL)
    assert angular_error(method.illuminant(picture), COOL) < (4 if uses_statistics(name) else 0.6)
    framed = np.concatenate([picture, np.zeros_like(picture), np.full_like(picture, (255, 250, 90))])
    np.testing.assert_allclose(method.illuminant(framed), method.illuminant(picture), atol=1e-6)
    small, large = method.correct([picture[:40], Image.fromarray(picture)])
    assert small.shape == (40, 64, 3) and gray_error(large) < 0.4 * gray_error(picture)


@pytest.mark.parametrize("name", METHODS)
def test_pictures_with_no_evidence_are_left_alone(name):
    method = ClassicalMethod(name)
    for color in 0, 255, 90, (255, 200, 100):
        picture = np.full((3, 1, 3), color, np.uint8)
        assert np.array_equal(method.correct(picture), picture)
    assert np.isfinite(method.correct(np.full((1, 1, 3), (0.5, 0, 0)))).all()


def test_diagonal_is_equation_4_16():
    np.testing.assert_allclose(diagonal(np.array([[0.4, 0.2, 0.1]]), np.array([2, 1, 0.5]), WHITE), [[0.7 / 3] * 3])
    assert diagonal(np.zeros((1, 3)), WARM, WHITE).tolist() == [[0, 0, 0]]


def test_theorem_4_2_agrees_with_the_diagonal_and_with_the_printed_constants():
    rgb = np.random.default_rng(0).random((500, 3))
    ycbcr = diagonal_ycbcr(rgb @ RGB_TO_YCBCR.T, WARM, WHITE)
    np.testing.assert_allclose(ycbcr @ YCBCR_TO_RGB.T, diagonal(rgb, WARM, WHITE), atol=1e-12)
    np.testing.assert_allclose(correction_lut("diagonal-ycbcr", WARM), correction_lut("diagonal", WARM), atol=1e-5)
    red, green, blue = 1 / WARM  # Eq. 4.17 for a gray, where the range hardly matters
    printed = [
        0.58 * green + 0.12 * blue + 0.30 * red,
        0.52 * blue - 0.34 * green - 0.18 * red,
        0.52 * red - 0.43 * green - 0.09 * blue,
    ]
    gray = diagonal_ycbcr(np.array([[1.0, 0, 0]]), WARM, WHITE)[0]
    np.testing.assert_allclose(gray, np.array(printed) * 3 / (red + green + blue), atol=0.015)


def test_chromatic_shift_is_equation_4_18():
    shifted = chromatic_shift(np.array([0.5, 0.1, 0.2]), np.array([1.0, 0, 0]), WHITE)
    np.testing.assert_allclose(shifted, [0.5, 0.1 + 0.168736, 0.2 - 0.5], atol=1e-6)


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_a_lut_makes_the_light_gray_and_keeps_black_and_white(correction):
    lut = correction_lut(correction, WARM / 2)
    assert np.ptp(map_colors(lut, WARM / 2)) < 1 / 255
    assert lut[0, 0, 0].tolist() == [0, 0, 0] and lut[-1, -1, -1].tolist() == [1, 1, 1]
    assert np.ptp(diagonal(WHITE, WARM, WHITE)) > 0.3


@pytest.fixture(scope="module")
def fitted():
    return fit_statistics((leafy(light, seed) / 255, light) for seed in range(10) for light in LIGHTS)


@pytest.mark.parametrize("name", STATISTICAL)
def test_fitted_statistics_know_what_gray_world_cannot(name, fitted):
    for light in LIGHTS:
        picture = leafy(light, seed=99)
        assert angular_error(ClassicalMethod("grw").illuminant(picture), light) > 6
        for exposure in 1, 0.1:
            estimate = ClassicalMethod(name, statistics=fitted).illuminant(picture / 255 * exposure)
            assert angular_error(estimate, light) < 1


def test_statistics_survive_their_file_and_other_files_are_refused(fitted, tmp_path):
    fitted.save(path := tmp_path / "a.safetensors")
    assert all(np.array_equal(value, getattr(Statistics.load(path), name)) for name, value in vars(fitted).items())
    assert np.array_equal(ClassicalMethod("cor", statistics=path).statistics.means, fitted.means)
    assert ClassicalMethod("cor").statistics is ClassicalMethod("grw").statistics is None
    for change in {"extra": WHITE}, {"means": fitted.means[:1]}, {"covariances": 0 * fitted.covariances}:
        save_file(vars(fitted) | change, path)
        with pytest.raises(WBLUTError, match="not a file of statistics"):
            Statistics.load(path)
    with pytest.raises(WBLUTError, match="not a file of statistics"):
        Statistics.load(__file__)
    with pytest.raises(WBLUTError, match="needs 10 pictures"):
        fit_statistics([(np.zeros((4, 4, 3)), WARM)] * 20)


@pytest.mark.parametrize("options", ["grw", "cor-dct --correction shift", "nn-dct --lossless", "mxw-dct-y --series"])
def test_correct_command(wblut, options):
    assert wblut(f"correct a.jpg -o b.jpg --method {options}")[0] == 0
    assert gray_error(Image.open("b.jpg")) < 3


def test_estimate_lut_and_apply_commands(wblut):
    Image.new("RGB", (1, 1), (120, 160, 200)).save("dot.png")
    records = json.loads(wblut("estimate a.jpg dot.png --json --method grw-dct")[1])
    assert [record["temperature_mireds"] < -50 for record in records] == [True, True]
    assert wblut("lut a.jpg -o a.cube --method cor")[0] == 0
    status, _, messages = wblut("apply a.cube a.jpg dot.png -o out --lossless")
    assert status == 1 and "dot.png: lossless" in messages and gray_error(Image.open("out/a.jpg")) < 3


@pytest.mark.parametrize(
    "options",
    ["--correction shift", "--method grw --device cpu", "--method grw --statistics a", "--lossless --format png"],
)
def test_options_that_would_be_ignored_are_refused(wblut, options):
    assert wblut(f"correct a.jpg -o out {options}")[0] == 2 and not Path("out").exists()


@pytest.mark.parametrize("dataset", ["set", "set/labels.CSV"])
def test_fit_command(wblut, dataset):
    lines = ["\ufeffR, G, B, File, note"]
    for number in range(12):
        for folder, light in ("input", LIGHTS[number % 3]), ("truth", WHITE):
            Path("set", folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(leafy(light, number)).save(f"set/{folder}/é,{number}.png")
        lines.append(f'{",".join(map(str, 900 * LIGHTS[number % 3]))},"input/é,{number}.png",')
    Path("set/labels.CSV").write_text("\r\n".join([*lines, ",,,,", ""]), encoding="utf-8")
    assert wblut(f"fit {dataset} -o mine.safetensors")[0] == 0
    assert wblut(f"fit {dataset} -o mine.safetensors")[0] == 2
    options = "--method cor", "--method cor --statistics mine.safetensors"
    shipped, mine = (json.loads(wblut(f"evaluate set --json {option}")[1])["angle"]["mean"] for option in options)
    assert mine < 1 < shipped


@pytest.mark.parametrize(
    "table, cause",
    [
        (b"file r g b\na.jpg 1 1 1", "with commas"),
        (b"file;r;g;b\na.jpg;1,234;1;1", "line 2: r, g and b"),
        (b"file,r,g,b\n\na.jpg,1,0,1", "line 3: r, g and b"),
        (b"file,r,g,b\na.jpg,1,nan,x", "line 2: r, g and b"),
        (b"file,r,g,b\na.jpg,0,5,1,1", "line 2: 5 fields"),
        (b"file,r,g,b\n\xe9.jpg,1,1,1", "UTF-8"),
        (b"file,r,g,b\nb.jpg,1,1,1", "b.jpg: no such file"),
        (b"file,r,g,b\na.jpg,1,1,1", "needs 10 pictures"),
    ],
)
def test_a_bad_table_gets_its_cause(wblut, table, cause):
    Path("labels.csv").write_bytes(table)
    status, _, messages = wblut("fit labels.csv -o mine.safetensors")
    assert status == 1 and cause in messages and not Path("mine.safetensors").exists()


def test_no_network_library_is_loaded(wblut):
    script = (
        "import sys; from modeling_wblut.cli import main;"
        "status = main('correct a.jpg -o b.jpg --method cor-dct --lossless'.split());"
        "sys.exit(status or bool({'torch', 'transformers', 'onnxruntime'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
