"""Write a plan's files."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.atomic import mode_of, write_atomic
from modeling_wblut.media.folders import identity
from modeling_wblut.video.api import preview_video, write_video
from modeling_wblut.video.encoding import Encoding, is_video

from .plan import Job
from .recipe import Fixed, Grader
from .report import Report
from .results import Listener, Result
from .run import Results, opened, run_files

PREVIEW_SIDE = 400


@dataclass(frozen=True)
class Writer:
    """The settings that all files of a run share."""

    grader: Grader
    listener: Listener
    encoding: Encoding
    lossless: bool = False
    report: Path | None = None

    def run(self, jobs: Sequence[Job]) -> Results:
        """Write each job's target, and after the last one the report."""
        results = run_files("Writing", self._write, [(job.source, job) for job in jobs], self.listener)
        if self.report is None:
            yield from results
            return
        with tempfile.TemporaryFile() as spool, closing(results):
            report = Report(spool)
            for result in results:
                report.add(result)
                yield result
            report.write(self.report)

    def _write(self, job: Job) -> Result:
        if job.skip:
            result = self._show_earlier(job)
        elif job.target.exists() and not os.access(job.target, os.W_OK):
            raise WBLUTError(f"{job.target} is write-protected")
        else:
            result = self._write_video(job) if is_video(job.source) else self._write_photo(job)
        return replace(result, target=job.target, skipped=job.skip, shared=isinstance(self.grader, Fixed))

    def _write_photo(self, job: Job) -> Result:
        with opened(job.source) as photo:
            grade, finding = self.grader.for_photo(photo)
            before = photo.preview(PREVIEW_SIDE) if self.report else None
            data, notes, dropped = photo.encode_parts(grade, job.format, self.lossless)
            if dropped and identity(job.target) == identity(job.source):
                raise WBLUTError(f"left as it is, since replacing it would lose: {', '.join(dropped)}. Use -o")
            write_atomic(job.target, data, mode_of(job.source))
        previews = None if before is None else (before, grade.apply(before))
        return Result(job.source, finding=finding, notes=tuple(notes), previews=previews)

    def _write_video(self, job: Job) -> Result:
        if self.lossless:
            raise WBLUTError("a video cannot be corrected losslessly")
        luts, finding = self.grader.for_video()
        before = preview_video(job.source, PREVIEW_SIDE) if self.report else None
        notes = write_video(job.source, job.target, luts, self.encoding, self.listener.on_frame)
        previews = None if before is None else (before, preview_video(job.target, PREVIEW_SIDE))
        return Result(job.source, finding=finding, notes=tuple(notes), previews=previews)

    def _show_earlier(self, job: Job) -> Result:
        """Look at an earlier run's output, so that the report of a resumed job is complete."""
        if self.report is None:
            return Result(job.source)
        try:
            if is_video(job.source):
                previews = preview_video(job.source, PREVIEW_SIDE), preview_video(job.target, PREVIEW_SIDE)
                return Result(job.source, previews=previews)
            with opened(job.source) as photo:
                finding, before = self.grader.for_photo(photo)[1], photo.preview(PREVIEW_SIDE)
            with opened(job.target) as photo:
                return Result(job.source, finding=finding, previews=(before, photo.preview(PREVIEW_SIDE)))
        except (WBLUTError, OSError):
            return Result(job.source)
