"""NVRTC and the CUDA driver through ctypes, so that users need neither a toolkit nor a C++ compiler.

NVIDIA's cuda-bindings would do the same, but PyTorch brings it only on Linux, and only in its newer versions.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path


def load_nvrtc(major: int) -> ctypes.CDLL:
    """The NVRTC of one CUDA version: from the wheels that PyTorch brings, or else the system's."""
    name = f"nvrtc64_{major}0_0.dll" if sys.platform == "win32" else f"libnvrtc.so.{major}"
    for folder in sys.path:
        for path in (*Path(folder).glob(f"nvidia/*/lib/{name}"), *Path(folder).glob(f"torch/lib/{name}")):
            for builtins in path.parent.glob(f"libnvrtc-builtins.so.{major}*"):  # NVRTC opens it by name alone
                ctypes.CDLL(str(builtins))
            return ctypes.CDLL(str(path))
    return ctypes.CDLL(name)


def target_for(nvrtc: ctypes.CDLL, capability: int) -> str:
    """A GPU's own architecture. If NVRTC lacks it, the nearest older virtual one, whose PTX the driver finishes."""
    count = c_int()
    nvrtc.nvrtcGetNumSupportedArchs(byref(count))
    known = (c_int * count.value)()
    nvrtc.nvrtcGetSupportedArchs(known)
    nearest = max((one for one in known if one <= capability), default=capability)
    return f"sm_{capability}" if nearest == capability else f"compute_{nearest}"


def compile_source(nvrtc: ctypes.CDLL, source: bytes, architecture: str) -> bytes:
    """A cubin for an `sm_` architecture, or PTX for a `compute_` one."""
    program, length = c_void_p(), c_size_t()
    nvrtc.nvrtcGetErrorString.restype = c_char_p

    def check(status: int) -> None:
        if status:
            raise RuntimeError(nvrtc.nvrtcGetErrorString(status).decode())

    def fetch(what: str) -> bytes:
        check(getattr(nvrtc, f"nvrtcGet{what}Size")(program, byref(length)))
        buffer = ctypes.create_string_buffer(length.value)
        check(getattr(nvrtc, f"nvrtcGet{what}")(program, buffer))
        return buffer.raw

    check(nvrtc.nvrtcCreateProgram(byref(program), source, b"lookup.cu", 0, None, None))
    try:
        options = (c_char_p * 2)(f"--gpu-architecture={architecture}".encode(), b"--std=c++17")
        if nvrtc.nvrtcCompileProgram(program, len(options), options):
            log = " ".join(fetch("ProgramLog").rstrip(b"\0").decode(errors="replace").split())
            raise RuntimeError(f"NVRTC could not compile for {architecture}: {log}")
        return fetch("CUBIN" if architecture.startswith("sm_") else "PTX")
    finally:
        nvrtc.nvrtcDestroyProgram(byref(program))


def load_driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


class Module:
    """A cubin or PTX in a device's primary context, which is the one that PyTorch uses."""

    def __init__(self, driver: ctypes.CDLL, device_index: int, code: bytes, names: list[str]) -> None:
        self._driver, self._context, self._code = driver, c_void_p(), code
        self._functions = {name: c_void_p() for name in names}
        device, module = c_int(), c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", byref(device), device_index)
        self._call("cuDevicePrimaryCtxRetain", byref(self._context), device)
        with self._current():
            self._call("cuModuleLoadData", byref(module), code)
            for name, function in self._functions.items():  # now, since loading one may synchronise
                self._call("cuModuleGetFunction", byref(function), module, name.encode())

    def launch(self, name: str, blocks: int, threads: int, shared_bytes: int, stream: int, argument: bytes) -> None:
        """Queue a kernel that takes one struct. The driver copies `argument` before this returns."""
        with self._current():
            shape = (blocks, 1, 1, threads, 1, 1)
            self._call(
                "cuLaunchKernel",
                self._functions[name],
                *shape,
                shared_bytes,
                c_void_p(stream),
                (c_char_p * 1)(argument),
                None,
            )

    @contextmanager
    def _current(self) -> Iterator[None]:
        """The calling thread may have another device's context, or none yet."""
        self._call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            self._call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._driver, name)(*arguments):
            text = c_char_p()
            self._driver.cuGetErrorString(status, byref(text))
            raise RuntimeError(f"{name} failed: {text.value.decode() if text.value else status}")
