"""Makes `import modeling_wblut` enough for the Auto classes and `pipeline`, before or after `import transformers`.

Where PyTorch is not installed, the modules that need it say so instead.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType

from modeling_wblut.errors import WBLUTError

# `auto` cannot use these half loaded, so it waits for the one that is importing transformers to finish.
IMPORTERS_OF_TRANSFORMERS = {
    "integrations.auto",
    "configuration_wblut",
    "hub",
    "image_processing_wblut",
    "modeling_wblut",
    "pipeline_wblut",
}
_NEED_TORCH = {f"modeling_wblut.{name}" for name in IMPORTERS_OF_TRANSFORMERS}
_WATCHED = {"transformers", *_NEED_TORCH}
_loading: set[str] = set()


def register_when_transformers_loads() -> None:
    """Import `auto` now if transformers is in use, or else once it is. That takes seconds, which most jobs save."""
    if not _has_torch():
        sys.meta_path.insert(0, _WithoutTorch())
    elif "transformers" in sys.modules:
        import_module(".auto", __package__)
    else:
        sys.meta_path.insert(0, _Watcher())


def _has_torch() -> bool:
    """Whether PyTorch and transformers are both installed. Neither is imported."""
    return all(sys.modules.get(name) or find_spec(name) for name in ("torch", "transformers"))


class MissingTorchError(WBLUTError, ImportError):
    """The PyTorch model was asked for where only the exported one can run."""


class _WithoutTorch:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        if name in _NEED_TORCH:
            raise MissingTorchError(
                "WBLUTModel, --model, --device, export and training need PyTorch and transformers: pip install torch "
                "transformers. PyPI has no PyTorch for Intel Macs or Windows on ARM, where all else works without it"
            )


class _Watcher:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _WATCHED else None
        if spec is None or spec.origin is None or type(spec.loader) is not SourceFileLoader:
            return None
        spec.loader = _RegisteringLoader(name, spec.origin)
        return spec


class _RegisteringLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        _loading.add(self.name)
        try:
            super().exec_module(module)
        finally:
            _loading.discard(self.name)
        if not _loading:
            import_module(".auto", __package__)
