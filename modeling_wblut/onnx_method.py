"""An exported model under onnxruntime, which starts in a fraction of torch's time."""

import os
import sys
import threading
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .estimation import Abilities, Assessment
from .kernels.cpu.native import host_cpu
from .kernels.pool import map_ordered


class OnnxMethod:
    """The graph at `path` as a method.

    Given the `thumbnail_size` of a graph that assesses, nothing has to be read from it yet. It then loads on another
    core, while the first photo is decoded.
    """

    def __init__(self, path: Path, light_map_path: Path | None = None, thumbnail_size: int | None = None) -> None:
        # onnxruntime's official builds report to Microsoft unless told not to.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        self.path, self._light_map_path = path, light_map_path
        self._loader = threading.Thread(target=self._load, name="wblut-model")
        self._session: Any = None
        if thumbnail_size is None:
            self.thumbnail_size: int = self._opened().get_inputs()[0].shape[-1]
            assesses = len(self._opened().get_outputs()) > 1
        else:
            self.thumbnail_size, assesses = thumbnail_size, True
            self._start_loading()
        self.abilities = Abilities(maps_light=light_map_path is not None and light_map_path.exists(), assesses=assesses)

    def predict_luts(self, thumbnails: np.ndarray) -> np.ndarray:
        return self._run_each(thumbnails)[0]

    def assess(self, thumbnails: np.ndarray) -> Assessment:
        return Assessment(*self._run_each(thumbnails))

    def predict_light_maps(self, corrected: np.ndarray) -> list[np.ndarray]:
        return _run(self._light_map_session, corrected)

    def _run_each(self, thumbnails: np.ndarray) -> list[np.ndarray]:
        """One at a time, on all cores: a result must not depend on its neighbours in a batch, even by rounding."""
        session = self._opened()
        answers = map_ordered(lambda thumbnail: _run(session, thumbnail[None]), thumbnails)
        return list(map(np.concatenate, zip(*answers, strict=True)))

    def _opened(self) -> Any:
        self._wait()
        if self._session is None:
            self._session = _open_session(self.path)
        return self._session

    @cached_property
    def _light_map_session(self) -> Any:
        return _open_session(self._light_map_path)

    def _start_loading(self) -> None:
        with suppress(RuntimeError):  # no thread can start while Python exits
            self._loader.start()
        if hasattr(os, "register_at_fork"):  # a child would inherit half an import
            os.register_at_fork(before=self._wait)

    def _load(self) -> None:
        with suppress(Exception):  # the first use tries again, and raises it
            self._session = _open_session(self.path)
            host_cpu()  # loads LLVM, which the thumbnail's kernel needs next

    def _wait(self) -> None:
        if self._loader.is_alive():
            self._loader.join()


def _open_session(path: Path | None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # the pool owns the threads
    if _has_vnni():  # optimising the graph would take as long as a large photo, and save a tenth of each run
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    else:  # x86's 8-bit sums would overflow. The cure is one of the optimiser's passes.
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _has_vnni() -> bool:
    if sys.platform == "darwin":  # it hides AVX-512 until that is first used, so onnxruntime may not see it
        return False
    # NumPy is loaded already, but knows only the AVX-512 kind.
    known = getattr(import_module("numpy._core._multiarray_umath"), "__cpu_features__", {})
    return known.get("AVX512VNNI") or not {"+avx512vnni", "+avxvnni"}.isdisjoint(host_cpu()[1].split(","))


def _run(session: Any, thumbnails: np.ndarray) -> list[np.ndarray]:
    return session.run(None, {"thumbnail": np.ascontiguousarray(thumbnails.transpose(0, 3, 1, 2))})
