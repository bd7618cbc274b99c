"""White balance correction with image-adaptive 3D LUTs.

Names load on first use, so that the command line starts without torch and transformers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .integrations.registration import register_when_transformers_loads

if TYPE_CHECKING:
    from .classical.fitting import fit_statistics as fit_statistics
    from .classical.method import ClassicalMethod as ClassicalMethod
    from .integrations.auto import WBLUTConfig as WBLUTConfig
    from .integrations.auto import WBLUTImageProcessor as WBLUTImageProcessor
    from .integrations.auto import WBLUTModel as WBLUTModel
    from .integrations.auto import WhiteBalancePipeline as WhiteBalancePipeline
    from .lookup import apply_lut as apply_lut
    from .methods import DEFAULT_CHECKPOINT as DEFAULT_CHECKPOINT

_HOMES = {
    "DEFAULT_CHECKPOINT": "methods",
    "ClassicalMethod": "classical.method",
    "WBLUTConfig": "integrations.auto",
    "WBLUTImageProcessor": "integrations.auto",
    "WBLUTModel": "integrations.auto",
    "WhiteBalancePipeline": "integrations.auto",
    "apply_lut": "lookup",
    "fit_statistics": "classical.fitting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


register_when_transformers_loads()
