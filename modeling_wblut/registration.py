"""Makes `import modeling_wblut` enough for the Auto classes and `pipeline`, before or after `import transformers`."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

IMPORTERS_OF_TRANSFORMERS = {
    "auto",
    "configuration_wblut",
    "export_hub",
    "image_processing_wblut",
    "modeling_wblut",
    "pipeline_wblut",
}


def register_when_transformers_loads() -> None:
    """Import `auto` now if transformers is in use, or else once it is. That takes seconds, which most jobs save."""
    if sys.modules.get("transformers"):
        _register()
    else:
        sys.meta_path.insert(0, _Watcher())


def _register() -> None:
    # One of these may be what is importing transformers, and `auto` cannot use it half loaded.
    if not any(f"{__package__}.{name}" in sys.modules for name in IMPORTERS_OF_TRANSFORMERS):
        import_module(".auto", __package__)


class _Watcher:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "transformers" else None
        if spec is None or spec.origin is None or type(spec.loader) is not SourceFileLoader:
            return None
        spec.loader = _RegisteringLoader(name, spec.origin)
        return spec


class _RegisteringLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _register()
