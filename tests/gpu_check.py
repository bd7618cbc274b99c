"""Everything that needs an NVIDIA GPU: the tests, the same under compute-sanitizer, and the benchmark.

    python tests/gpu_check.py

It needs only torch, transformers and numpy, and the package need not be installed.
"""

import shutil
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import environ
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import torch  # noqa: E402

from modeling_wblut import (  # noqa: E402
    DEFAULT_CHECKPOINT,
    WBLUTModel,
    apply_lut,
    operators,
)
from modeling_wblut.kernels.cuda import launch  # noqa: E402
from modeling_wblut.lookup import describe_backend  # noqa: E402
from modeling_wblut.lookup_reference import reference_backward, reference_lookup  # noqa: E402
from modeling_wblut.operators import cuda  # noqa: E402
from modeling_wblut.thumbnail import thumbnail_batch  # noqa: E402
from tests.support import lookup_cases as cases  # noqa: E402

DEVICE = "cuda"


def make_inputs(device=DEVICE):
    return cases.noise(2, 3, 45, 67).to(device), cases.make_luts(2, 9).to(device)


class Kernels(unittest.TestCase):
    def test_the_kernel_is_in_use(self):
        self.assertRegex(describe_backend(DEVICE), "^CUDA kernel")

    def test_values_and_gradients(self):
        for dtype, layout in product(cases.DTYPES, cases.LAYOUTS):
            with self.subTest(dtype=dtype, layout=layout):
                cases.check_cuda_source(DEVICE, dtype, layout)


class Integration(unittest.TestCase):
    def test_a_whole_frame(self):
        frame = cases.LAYOUTS["interleaved"](cases.make_images(torch.uint8, 1, 3, 2160, 3840)).to(DEVICE)
        cases.check_forward(apply_lut, frame, cases.make_luts(1, 9).to(DEVICE))
        cases.check_thumbnail(thumbnail_batch, frame, 64)
        cases.check_backward(apply_lut, frame[..., :500, :] / 255, cases.make_luts(1, 9).to(DEVICE))

    def test_ptx_serves_a_gpu_that_nvrtc_does_not_know(self):
        device = torch.device(DEVICE, 0)
        with (
            mock.patch.object(launch, "target_for", lambda *_: "compute_75"),
            mock.patch.object(launch, "cached", lambda name, key, make: make()),
        ):
            cuda.check(launch.build(device), device)

    def test_the_thumbnails_gradient_on_a_wide_interleaved_image(self):
        images = cases.noise(1, 3, 224, 8064).to(DEVICE, memory_format=torch.channels_last).requires_grad_()
        thumbnail_batch(images, 112).sum().backward()
        torch.testing.assert_close(images.grad, torch.full_like(images, 1 / (2 * 72)))

    def test_offsets_past_32_bits(self):
        cases.check_offsets_past_32_bits(DEVICE)

    def test_opcheck(self):
        images, luts = make_inputs()
        torch.library.opcheck(operators.thumbnail, (images, 8))
        torch.library.opcheck(operators.lookup, (images.requires_grad_(), luts.requires_grad_()), rtol=1e-4, atol=1e-4)

    def test_compile_and_autocast(self):
        cases.check_backward(torch.compile(apply_lut, fullgraph=True), *make_inputs())
        with torch.autocast(DEVICE):
            cases.check_forward(apply_lut, *make_inputs())

    def test_every_device_from_a_new_thread(self):
        with ThreadPoolExecutor(1) as thread:
            for index in range(torch.cuda.device_count()):
                thread.submit(cases.check_forward, apply_lut, *make_inputs(f"cuda:{index}")).result()

    def test_non_default_stream(self):
        images, luts = make_inputs()
        late = torch.zeros_like(images)
        apply_lut(images, luts)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10**8)  # a kernel on any other stream would still see zeros
            cases.check_forward(apply_lut, late.copy_(images), luts)

    def test_cuda_graph(self):
        images, luts = make_inputs()
        apply_lut(images, luts)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result, gradients = apply_lut(images, luts), operators.lookup_backward(images, images, luts, True, True)
        images.mul_(0.5)
        for _ in range(2):
            graph.replay()
        expected = reference_lookup(images, luts), *reference_backward(images, images, luts)
        torch.testing.assert_close((result, *gradients), expected, rtol=1e-4, atol=1e-4)

    def test_correct_keeps_the_frame_on_the_device_as_uint8(self):
        model = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT)
        frame = cases.make_images(torch.uint8, 3, 2160, 3840)
        expected, frame = model.correct(frame), frame.to(DEVICE)
        model.to(DEVICE).correct(frame)
        torch.cuda.reset_peak_memory_stats()
        before, result = torch.cuda.memory_allocated(), model.correct(frame)
        self.assertLess(torch.cuda.max_memory_allocated() - before, 2 * frame.nbytes)
        self.assertEqual(result.device, frame.device)
        cases.assert_near(result, expected, 1)


def main():
    if not torch.cuda.is_available():
        return "PyTorch finds no NVIDIA GPU"
    steps = {"tests": [sys.executable, __file__, "-v"]}
    if shutil.which("compute-sanitizer"):
        for tool in ("memcheck", "racecheck"):
            steps[tool] = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", *steps["tests"], "Kernels"]
    steps["benchmark"] = [sys.executable, "-m", "benchmarks.gpu"]
    failed = False
    for name, command in steps.items():
        # Within the allocator's pool, a stray access would land in valid memory.
        options = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"} if name == "memcheck" else {}
        status = subprocess.run(command, cwd=ROOT, env=environ | options).returncode
        print(f"{name}: {'FAILED' if status else 'done'}", flush=True)
        failed |= status != 0
    if "memcheck" not in steps:
        print("compute-sanitizer: NOT RUN, since it is not on the PATH")
    return int(failed)


if __name__ == "__main__":
    sys.exit(unittest.main() if sys.argv[1:] else main())
