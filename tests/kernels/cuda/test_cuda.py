"""lookup.cu and its loader, without a GPU. gpu_check.py runs the same cases on one."""

import ctypes
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import torch

from modeling_wblut import apply_lut, operators
from modeling_wblut.kernels.cuda import launch
from modeling_wblut.kernels.cuda.driver import Module, compile_source, load_nvrtc
from modeling_wblut.lookup import describe_backend
from modeling_wblut.operators import cuda
from modeling_wblut.thumbnail import thumbnail_batch
from tests.support.lookup_cases import (
    DTYPES,
    LAYOUTS,
    check_backward,
    check_cuda_source,
    check_forward,
    check_offsets_past_32_bits,
    check_thumbnail,
    make_images,
    make_luts,
    noise,
)

STREAM = 2**40 + 8


@pytest.fixture(scope="module")
def host_library(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("needs g++ on Linux")
    path = tmp_path_factory.mktemp("cuda") / "host.so"
    source = Path(__file__).with_name("cuda_host.cpp")
    # A GPU faults on a misaligned quad, where the host would not.
    strict = ["-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"]
    subprocess.run(
        ["g++", "-std=c++17", "-shared", "-fPIC", *strict, "-I", launch.SOURCE.parent, source, "-o", path], check=True
    )
    return path


@pytest.fixture
def driver(host_library, monkeypatch):
    """Send CPU tensors down the CUDA path, operators and loader included, to the host's build of lookup.cu."""
    library = ctypes.CDLL(str(host_library))
    module = Module(library, 0, bytes(host_library), launch.KERNEL_NAMES)
    monkeypatch.setattr(cuda, "build", lambda device: launch.Kernels(module, 1, lambda: STREAM))
    monkeypatch.setattr(launch, "_BLOCKS_PER_MULTIPROCESSOR", 3)  # so that small images make threads loop
    monkeypatch.setattr(cuda, "_loaded", {})
    monkeypatch.setattr(operators, "cpu", None)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    return library


@pytest.fixture
def kernels(driver):
    cuda._loaded[torch.device("cpu")] = cuda.build(None)
    before = launches(driver)
    yield
    assert launches(driver) > before


def launches(driver):
    return ctypes.c_int.in_dll(driver, "launches").value


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_host_build_equals_reference(kernels, dtype, layout):
    check_cuda_source("cpu", dtype, layout)


def test_gradient_of_neighbours_in_one_cell(kernels):
    check_backward(apply_lut, noise(1, 3, 1, 700).sort(3).values, make_luts(1, 4))


def test_thumbnail_windows_larger_than_a_warp(kernels):
    check_thumbnail(thumbnail_batch, make_images(torch.uint8, 1, 4, 211, 239), 3)


def test_offsets_past_32_bits(kernels):
    check_offsets_past_32_bits("cpu")


def test_first_call_checks_the_kernel_then_launches_on_the_current_stream(driver):
    images, luts, state = noise(1, 3, 4, 4), make_luts(1, 3), torch.get_rng_state()
    counts = [launches(driver)]
    for _ in range(2):
        with warnings.catch_warnings(action="error"), torch.inference_mode():
            check_forward(apply_lut, images, luts)
        counts.append(launches(driver))
    assert counts[1] - counts[0] > counts[2] - counts[1] == 1
    assert ctypes.c_void_p.in_dll(driver, "last_stream").value == STREAM
    assert ctypes.c_int.in_dll(driver, "pushed_contexts").value == 0
    assert ctypes.c_int.in_dll(driver, "job_bytes").value == launch._JOB.size
    assert torch.equal(state, torch.get_rng_state())


def test_nothing_is_loaded_during_a_graph_capture(driver, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    check_forward(apply_lut, noise(1, 3, 4, 4), make_luts(1, 3))
    assert not cuda._loaded


@pytest.mark.parametrize("fault", ["no library", "driver error", "wrong pixels"])
def test_a_failure_warns_once_and_the_reference_serves(driver, monkeypatch, tmp_path, fault):
    if fault == "no library":
        monkeypatch.setattr(cuda, "build", lambda device: load_nvrtc(1))
    elif fault == "driver error":
        monkeypatch.setattr(cuda, "build", lambda device: Module(driver, 0, bytes(tmp_path / "missing"), []))
    else:
        monkeypatch.setattr(launch, "_view", lambda images, view=launch._view: view(images)._replace(item=0))
    cause = {"no library": "libnvrtc.so.1", "driver error": "cuModuleLoadData failed: not found"}.get(fault, "differs")
    images, luts = make_images(torch.float32, 2, 4, 5, 7), make_luts(2, 4)
    with pytest.warns(RuntimeWarning, match=cause) as caught:
        check_forward(apply_lut, images, luts)
        check_backward(apply_lut, images, luts)
        check_thumbnail(thumbnail_batch, images, 3)
    assert len(caught) == 1
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert cause in cuda.describe(torch.device("cpu"))


def test_devices_without_a_kernel_say_why(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert describe_backend("mps") == "PyTorch reference: there is no kernel for mps"
    assert describe_backend("cuda").startswith("none: ")


def assert_has_kernels(cubin):
    assert cubin.startswith(b"\x7fELF")
    assert all(name.encode() in cubin for name in launch.KERNEL_NAMES)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_bare_nvcc_compiles_it(tmp_path, architecture):
    subprocess.run(["nvcc", "-cubin", f"-arch={architecture}", launch.SOURCE, "-o", tmp_path / "out"], check=True)
    assert_has_kernels((tmp_path / "out").read_bytes())


def test_nvrtc_compiles_it_once_and_names_faults(tmp_path, monkeypatch):
    version = torch.version.cuda or "13.0"
    try:
        nvrtc = load_nvrtc(int(version.split(".")[0]))
    except OSError:
        pytest.skip("needs NVRTC")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert_has_kernels(launch.code_for(90, version))
    assert b".target sm_90" in launch.code_for(99, version)  # a GPU that this NVRTC does not know gets PTX
    monkeypatch.setattr(launch, "load_nvrtc", None)
    assert_has_kernels(launch.code_for(90, version))
    with pytest.raises(RuntimeError, match=r"could not compile for sm_1: .*architecture"):
        compile_source(nvrtc, b"", "sm_1")
