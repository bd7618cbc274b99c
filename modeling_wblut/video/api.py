"""The two entry points. Only `correct_video` needs PyAV."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from modeling_wblut.controls import Controls
from modeling_wblut.errors import MissingExtraError, WBLUTError
from modeling_wblut.estimation import Method, examine_one, series_lut
from modeling_wblut.images import as_batch, is_tensor
from modeling_wblut.lookup import apply_lut
from modeling_wblut.methods import load_method
from modeling_wblut.thumbnail import ImageInMemory, Picture

from .bars import without_bars
from .encoding import Encoding
from .steady import SteadyLuts

if TYPE_CHECKING:
    from .clip import Clip
    from .transcode import Luts


class FrameCorrector:
    """Correct the sRGB frames of one video, in order and with no delay. Use a new one for each video.

    Args:
        method: a `WBLUTModel` or another method. The default is the shipped model, without PyTorch.
        fps: the frame rate, for frames that come without their time.
        strength, temperature, tint: as for photos.
        gray: the (x, y) of a neutral spot in the first frame, whose correction all frames then get.
    """

    def __init__(
        self,
        method: Method | None = None,
        *,
        fps: float = 30,
        strength: float = 1.0,
        temperature: float = 0.0,
        tint: float = 0.0,
        gray: tuple[int, int] | None = None,
    ) -> None:
        if not 0 < fps < np.inf:
            raise ValueError(f"fps must be a positive number, not {fps}")
        controls = Controls(strength, temperature, tint, gray)
        self._luts = SteadyLuts(method or load_method(), controls)
        self._step, self._time = 1 / fps, 0.0

    def __call__(self, frame: Any, time: float | None = None) -> Any:
        """Correct the next frame: a PIL image, HWC array or CHW tensor. `time` is in seconds."""
        return apply_lut(frame, self.next_lut(frame, time))

    def next_lut(self, frame: Any, time: float | None = None) -> np.ndarray:
        """Take the next frame, and return its (M, M, M, 3) LUT instead of applying it."""
        if time is not None and not np.isfinite(time):
            raise ValueError(f"time must be a number of seconds, not {time}")
        if is_tensor(frame) and len(as_batch(frame)) == 1:
            frame = as_batch(frame)[0]
        self._time = self._time + self._step if time is None else float(time)
        return self._luts(ImageInMemory(frame), self._time).copy()


def correct_video(
    source: str | PathLike[str],
    target: str | PathLike[str],
    method: Method | None = None,
    *,
    strength: float = 1.0,
    temperature: float = 0.0,
    tint: float = 0.0,
    gray: tuple[int, int] | None = None,
    series: bool = False,
    encoding: Encoding | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Correct a video file, and return one-line remarks on what could not be carried over.

    The controls are those of `FrameCorrector`. `series` holds one correction for the whole clip.
    """
    source, target, controls = Path(source), Path(target), Controls(strength, temperature, tint, gray)
    if target.exists() and not overwrite:
        raise WBLUTError(f"{target} exists: overwrite=True replaces it")
    method, held = method or load_method(), None
    if series:
        findings = [examine_one(method, frame, controls) for frame in telling_frames(source, controls)]
        held = controls.finish(series_lut(findings)).lut
    with open_video(source) as clip:
        from .transcode import transcode

        each = SteadyLuts(method, controls, clip.display.space.move_lut) if held is None else holding(held, clip)
        return transcode(clip, target, each, encoding or Encoding())


def open_video(path: Path) -> AbstractContextManager["Clip"]:
    """`clip.open_clip`, once PyAV is known to be there."""
    try:
        from .clip import open_clip
    except ImportError as error:
        raise MissingExtraError("video", "video") from error
    return open_clip(path)


def telling_frames(path: Path, controls: Controls) -> Iterator[Picture]:
    """The frames that one correction for a clip is estimated from. A gray spot is a place in the first."""
    with open_video(path) as clip:
        for frame in clip.sample():
            yield without_bars(frame)
            if controls.gray:
                return


def holding(lut: np.ndarray, clip: "Clip") -> "Luts":
    """One sRGB LUT for all frames."""
    moved = clip.display.space.move_lut(lut)
    return lambda frame, time: moved
