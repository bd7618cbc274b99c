"""The methods that a user can name, each loaded with no more than it needs."""

import json
import os
import sys
import threading
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .classical import METHODS
from .errors import WBLUTError
from .estimation import Abilities, Assessment, Method
from .kernels.cpu.native import host_cpu
from .kernels.pool import map_ordered

if TYPE_CHECKING:
    from .modeling_wblut import WBLUTModel

DEFAULT_CHECKPOINT = str(Path(__file__).parent / "pretrained")

MethodSource = Method | str | os.PathLike[str] | None


class OnnxMethod:
    """An exported model under onnxruntime, which starts in a fraction of torch's time."""

    def __init__(self, path: Path, light_map_path: Path | None = None) -> None:
        self._path, self._light_map_path = path, light_map_path
        maps_light = light_map_path is not None and light_map_path.exists()
        self.abilities = Abilities(maps_light=maps_light, assesses=len(self._session.get_outputs()) > 1)
        self.thumbnail_size: int = self._session.get_inputs()[0].shape[-1]

    def predict_luts(self, thumbnails: np.ndarray) -> np.ndarray:
        return self._run_each(thumbnails)[0]

    def assess(self, thumbnails: np.ndarray) -> Assessment:
        return Assessment(*self._run_each(thumbnails))

    def _run_each(self, thumbnails: np.ndarray) -> list[np.ndarray]:
        """One at a time: 8-bit products take their range from the whole batch, and a result must not depend on that."""
        answers = map_ordered(lambda thumbnail: _run(self._session, thumbnail[None]), thumbnails)
        return list(map(np.concatenate, zip(*answers, strict=True)))

    def predict_light_maps(self, corrected: np.ndarray) -> list[np.ndarray]:
        return _run(self._light_map_session, corrected)

    @cached_property
    def _session(self) -> Any:
        return _open_session(self._path)

    @cached_property
    def _light_map_session(self) -> Any:
        return _open_session(self._light_map_path)


class _ShippedModel(OnnxMethod):
    """Its sizes are known without its graph, which can thus load on another core while the first photo is decoded."""

    def __init__(self, folder: Path) -> None:
        self._path, self._light_map_path = folder / "model.onnx", folder / "light_map.onnx"
        self.abilities = Abilities(maps_light=True, assesses=True)
        self.thumbnail_size = json.loads((folder / "config.json").read_bytes())["thumbnail_size"]
        _refuse_telemetry()  # now, as changing the environment on another thread is unsafe
        self._loader = threading.Thread(target=self._load, name="wblut-model")
        with suppress(RuntimeError):  # no thread can start while Python exits
            self._loader.start()
        if hasattr(os, "register_at_fork"):  # a child would inherit half an import
            os.register_at_fork(before=self._wait)

    def _load(self) -> None:
        with suppress(Exception):  # the first use tries again, and raises it
            self._session = _open_session(self._path)

    def _wait(self) -> None:
        if self._loader.is_alive():
            self._loader.join()

    def _run_each(self, thumbnails: np.ndarray) -> list[np.ndarray]:
        self._wait()
        return super()._run_each(thumbnails)


def _refuse_telemetry() -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # its official builds report to Microsoft unless told not to


def _open_session(path: Path | None) -> Any:
    _refuse_telemetry()
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # the pool owns the threads
    if _has_vnni():  # optimising the graph would take as long as a large photo, and save a tenth of each run
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    else:  # x86's 8-bit sums would overflow. The cure is one of the optimiser's passes.
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _has_vnni() -> bool:
    """macOS hides AVX-512 until it is first used, so there onnxruntime may not see what LLVM does."""
    return sys.platform != "darwin" and not {"+avx512vnni", "+avxvnni"}.isdisjoint(host_cpu()[1].split(","))


def _run(session: Any, thumbnails: np.ndarray) -> list[np.ndarray]:
    return session.run(None, {"thumbnail": np.ascontiguousarray(thumbnails.transpose(0, 3, 1, 2))})


def load_method(
    method: MethodSource = None,
    *,
    device: str | None = None,
    correction: str | None = None,
    statistics: str | os.PathLike[str] | None = None,
) -> Method:
    """Load a method, to use for many pictures. Only a checkpoint or a `device` needs torch.

    Args:
        method: None or "wblut" for the shipped model, a classical method's name such as "grw", a checkpoint's
            folder or Hub id, or an exported .onnx file. A method object comes back as it is.
        device: run a model with PyTorch on this device, such as "cuda".
        correction: a classical method's formula: "diagonal" (the default), "diagonal-ycbcr" or "shift".
        statistics: for cor, gmap and nn, a file from `wblut fit`.

    Returns:
        What the functions here take as `method`.

    >>> load_method("grw", correction="shift").correction
    'shift'
    """
    if not (method is None or isinstance(method, str | os.PathLike)):
        if (device, correction, statistics) != (None, None, None):
            raise ValueError("method is loaded already, so it takes no device, correction or statistics")
        return method
    if method in METHODS:
        from .classical.method import ClassicalMethod

        if device is not None:
            raise ValueError(f"method {method} takes neither a model nor a device")
        return ClassicalMethod(str(method), correction or "diagonal", statistics)
    if correction is not None or statistics is not None:
        raise ValueError("method wblut takes neither a correction nor statistics: name a classical one")
    if method is None or method == "wblut":
        return _shipped_model() if device is None else load_checkpoint(DEFAULT_CHECKPOINT, device)
    if Path(method).suffix.lower() == ".onnx" and not Path(method).is_dir():
        if device is not None:
            raise ValueError("an ONNX file runs on the CPU: name a checkpoint's folder to use a device")
        return _load_graph(Path(method))
    return load_checkpoint(os.fspath(method), device or "cpu")


def _load_graph(path: Path) -> OnnxMethod:
    if not path.is_file():
        raise WBLUTError(f"model {path}: no such file")
    try:
        method = OnnxMethod(path)
        luts = method.predict_luts(np.zeros((1, method.thumbnail_size, method.thumbnail_size, 3), np.float32))
    except Exception as error:  # onnxruntime's errors share no class
        raise WBLUTError(f"model {path} is not a graph from `wblut export`: {_first_line(error)}") from error
    if luts.ndim != 5:
        raise WBLUTError(f"model {path} is not a graph from `wblut export`: it gives no LUT")
    return method


@cache
def _shipped_model() -> OnnxMethod:
    return _ShippedModel(Path(DEFAULT_CHECKPOINT))


def load_checkpoint(model: str, device: str = "cpu") -> "WBLUTModel":
    """`from_pretrained`, with a one-line error for a name that a user has mistyped."""
    from .modeling_wblut import WBLUTModel  # isort: skip (first, as it says so where torch is missing)

    import torch
    from safetensors import SafetensorError
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # which one depends on the device type
        raise WBLUTError(f"device {device} cannot be used: {_first_line(error)}") from error
    try:
        loaded = WBLUTModel.from_pretrained(model)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        problem = "cannot be loaded" if Path(model).is_dir() else "is not a folder, and failed as a Hub id"
        raise WBLUTError(f"model {model} {problem}: {_first_line(error)}") from error
    return loaded.to(device)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
