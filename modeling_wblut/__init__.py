"""White balance correction with image-adaptive 3D LUTs.

Names load on first use, so that the command line starts without torch and transformers.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .registration import register_when_transformers_loads

if TYPE_CHECKING:
    from .auto import WBLUTConfig as WBLUTConfig
    from .auto import WBLUTImageProcessor as WBLUTImageProcessor
    from .auto import WBLUTModel as WBLUTModel
    from .auto import WhiteBalancePipeline as WhiteBalancePipeline
    from .classical.fitting import fit_statistics as fit_statistics
    from .classical.method import ClassicalMethod as ClassicalMethod
    from .lookup import apply_lut as apply_lut

DEFAULT_CHECKPOINT = str(Path(__file__).parent / "pretrained")

_HOMES = {
    "ClassicalMethod": "classical.method",
    "WBLUTConfig": "auto",
    "WBLUTImageProcessor": "auto",
    "WBLUTModel": "auto",
    "WhiteBalancePipeline": "auto",
    "apply_lut": "lookup",
    "fit_statistics": "classical.fitting",
}
__all__ = ["DEFAULT_CHECKPOINT", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


register_when_transformers_loads()
