"""A video among a job's files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from modeling_wblut.thumbnail import Picture
from modeling_wblut.video.api import holding, open_video
from modeling_wblut.video.encoding import Encoding
from modeling_wblut.video.steady import SteadyLuts

from .plan import Job
from .recipe import Estimate, Recipe, Verdict


@dataclass(frozen=True)
class VideoWriter:
    """`on_frame` hears of the seconds done, and of the clip's length."""

    encoding: Encoding = field(default_factory=Encoding)
    on_frame: Callable[[float, float], object] | None = None

    def write(self, job: Job, recipe: Recipe) -> tuple[Verdict | None, list[str]]:
        """Write the job's target. A correction that changes over time has no one verdict."""
        with open_video(job.source) as clip:
            from modeling_wblut.video.transcode import Luts, transcode

            if isinstance(recipe, Estimate):
                luts: Luts = SteadyLuts(recipe.method, recipe.controls, clip.display.space.move_lut)
                verdict = None
            else:
                lut, verdict = recipe.choose(clip.poster())
                luts = holding(lut.lut, clip)

            def watched(frame: Picture, seconds: float) -> np.ndarray:
                if self.on_frame:
                    self.on_frame(seconds, clip.duration)
                return luts(frame, seconds)

            return verdict, transcode(clip, job.target, watched, self.encoding)


def preview_video(path: Path, max_side: int) -> np.ndarray:
    """The frame one second in, which is past most fades, or a shorter clip's last."""
    with open_video(path) as clip:
        for frame in clip.frames():
            if clip.seconds_to(frame) >= 1:
                break
        return frame.preview(max_side)
