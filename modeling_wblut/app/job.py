"""What holds for every photo of a shoot that has no edit of its own."""

from dataclasses import dataclass, field
from pathlib import Path

import modeling_wblut as wb


@dataclass(frozen=True)
class Job:
    """The arguments of `wblut correct` that a review shares with it.

    Args:
        folder: the originals, which are only read.
        output: where the edits file and the corrected photos go.
        method: "wblut" or a classical method's name.
        controls: for all photos.
        format: the one to offer first. None keeps each photo's own.
        bursts, exclude: as for `correct_files`.

    >>> Job(Path("card"), Path("fixed")).method
    'wblut'
    """

    folder: Path
    output: Path
    method: str = "wblut"
    controls: wb.Controls = field(default_factory=wb.Controls)
    format: str | None = None
    bursts: bool = False
    exclude: tuple[str, ...] = ()
