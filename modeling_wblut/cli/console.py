"""Progress and the closing summary. They go to standard error, which leaves standard output to results."""

import sys
from pathlib import Path
from typing import Self

from tqdm import tqdm

from ..batch.inputs import Inputs
from ..batch.run import Outcome, cause_of
from ..batch.text import counted, printable


def say(line: str) -> None:
    tqdm.write(printable(line), file=sys.stderr)


class Progress:
    """Listens to a run: shows a bar on a terminal, and keeps what the summary needs."""

    def __init__(self, total: int, label: str) -> None:
        self._bar = tqdm(total=total, desc=label, unit=" photos", leave=False, disable=None if total > 1 else True)
        self.done = self.skipped = 0
        self.failed: dict[Path, str] = {}
        self.doubtful: dict[Path, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def __call__(self, outcome: Outcome) -> None:
        for note in outcome.notes:
            say(f"{outcome.path}: {note}")
        if outcome.error:
            self.failed[outcome.path] = outcome.error
            self._bar.set_postfix_str(f"{len(self.failed)} failed", refresh=False)
        elif outcome.skipped:
            self.skipped += 1
        else:
            self.done += 1
        if (verdict := outcome.verdict) and verdict.doubts:
            self.doubtful[outcome.path] = f"{', '.join(verdict.doubts)} estimate ({verdict.cast})"
        self._bar.update()

    def summarize(self, headline: str, inputs: Inputs) -> int:
        """Print the summary, and return the exit status."""
        failed = self.failed | {folder: cause_of(error) for folder, error in inputs.unreadable.items()}
        if self.done or not (failed or self.skipped):
            say(headline if inputs.sources else "No photos found.")
        if self.skipped:
            say(f"Skipped {counted(self.skipped, 'photo')} whose output exists; --overwrite redoes them.")
        if inputs.left_alone:
            say(f"Left alone: {', '.join(counted(count, kind) for kind, count in sorted(inputs.left_alone.items()))}.")
        for title, entries in ("Worth a look", self.doubtful), ("Failed", failed):
            if entries:
                say(f"{title} ({len(entries):,}):")
            for path, remark in sorted(entries.items()):
                say(f"  {path}: {remark}")
        return 1 if failed else 0
