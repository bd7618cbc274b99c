"""Progress and the closing summary. They go to standard error, which leaves standard output to results."""

import sys
from pathlib import Path
from typing import Self

from tqdm import tqdm

from modeling_wblut.batch.inputs import Inputs
from modeling_wblut.batch.run import Outcome
from modeling_wblut.batch.text import counted, counted_files, printable
from modeling_wblut.errors import cause_of
from modeling_wblut.video.encoding import is_video


def say(line: str) -> None:
    tqdm.write(printable(line), file=sys.stderr)


class Progress:
    """Listens to a run: shows a bar on a terminal, and keeps what the summary needs."""

    def __init__(self, total: int, label: str) -> None:
        self._bar = tqdm(total=total, desc=label, unit=" files", leave=False, disable=None if total > 1 else True)
        self.done = self.skipped = self._videos_done = self._videos_skipped = 0
        self._clip_bar: tqdm | None = None
        self.failed: dict[Path, str] = {}
        self.doubtful: dict[Path, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_clip()
        self._bar.close()

    @property
    def done_in_words(self) -> str:
        return counted_files(self.done, self._videos_done)

    def on_frame(self, seconds: float, length: float) -> None:
        """Show how far the video in progress has come."""
        if self._clip_bar is None:
            shape = "Video: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"
            self._clip_bar = tqdm(total=1000, bar_format=shape, leave=False, disable=None if length else True)
        self._clip_bar.update(int(1000 * min(max(seconds / (length or 1), 0), 1)) - self._clip_bar.n)

    def _end_clip(self) -> None:
        if self._clip_bar is not None:
            self._clip_bar.close()
        self._clip_bar = None

    def __call__(self, outcome: Outcome) -> None:
        self._end_clip()
        for note in outcome.notes:
            say(f"{outcome.path}: {note}")
        if outcome.error:
            self.failed[outcome.path] = outcome.error
            self._bar.set_postfix_str(f"{len(self.failed)} failed", refresh=False)
        elif outcome.skipped:
            self.skipped += 1
            self._videos_skipped += is_video(outcome.path)
        else:
            self.done += 1
            self._videos_done += is_video(outcome.path)
        if (verdict := outcome.verdict) and verdict.doubts:
            self.doubtful[outcome.path] = f"{', '.join(verdict.doubts)} estimate ({verdict.cast})"
        self._bar.update()

    def summarize(self, headline: str, inputs: Inputs) -> int:
        """Print the summary, and return the exit status."""
        failed = self.failed | {folder: cause_of(error) for folder, error in inputs.unreadable.items()}
        if self.done or not (failed or self.skipped):
            say(headline if inputs.sources else "No photos found.")
        if self.skipped:
            skipped = counted_files(self.skipped, self._videos_skipped)
            say(f"Skipped {skipped} whose output exists; --overwrite redoes them.")
        if inputs.left_alone:
            kinds = ", ".join(counted(count, kind) for kind, count in sorted(inputs.left_alone.items()))
            say(f"Left alone: {kinds}." + " To take a video, name its file." * ("video" in inputs.left_alone))
        for title, entries in ("Worth a look", self.doubtful), ("Failed", failed):
            if entries:
                say(f"{title} ({len(entries):,}):")
            for path, remark in sorted(entries.items()):
                say(f"  {path}: {remark}")
        return 1 if failed else 0
