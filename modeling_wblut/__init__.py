"""White balance correction with image-adaptive 3D LUTs.

Names load on first use, so that the command line starts without torch and transformers.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .configuration_wblut import WBLUTConfig as WBLUTConfig
    from .lookup import apply_lut as apply_lut
    from .modeling_wblut import WBLUTModel as WBLUTModel

DEFAULT_CHECKPOINT = str(Path(__file__).parent / "pretrained")

_HOMES = {"WBLUTConfig": "configuration_wblut", "WBLUTModel": "modeling_wblut", "apply_lut": "lookup"}
__all__ = ["DEFAULT_CHECKPOINT", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
