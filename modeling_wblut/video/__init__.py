"""Steady white balance for video: `FrameCorrector` for frames in memory, `correct_video` for files.

They load on first use, so that the command line can list the encoder's options without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import FrameCorrector, correct_video

__all__ = ["FrameCorrector", "correct_video"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(".api", __name__), name)
    raise AttributeError(f"{__name__} has no {name}")
