"""Writing a shoot's corrected photos, in the background."""

import threading
import zipfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import modeling_wblut as wb
from modeling_wblut.batch.run import Results, opened
from modeling_wblut.batch.text import counted
from modeling_wblut.errors import cause_of
from modeling_wblut.media.photo import FORMATS, format_of_suffix

from .frame import Frame
from .names import unused_name
from .shoot import Shoot




class Saving:
    """One run, whose progress the page follows."""

    def __init__(self, total: int, write: Callable[[], Results], download: Path | None = None) -> None:
        self.total, self.done, self.running = total, 0, True
        self.outcome = ""
        self.remarks: list[str] = []
        self.download: Path | None = None  # set once it is whole
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[write, download], name="wblut-saving")
        self._thread.start()

    def stop(self) -> None:
        """End after the files in progress."""
        self._stopping.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self, write: Callable[[], Results], download: Path | None) -> None:
        written = skipped = 0
        try:
            with closing(write()) as results:
                for result in results:
                    self.done += 1
                    skipped += result.skipped
                    written += not (result.skipped or result.error)
                    self.remarks += [f"{result.path.name}: {line}" for line in (result.error, *result.notes) if line]
                    if self._stopping.is_set() and self.done < self.total:
                        self.outcome = "Stopped. Every file written is complete."
                        return
            others = {"already up to date": skipped, "failed": self.done - written - skipped}
            parts = [f"{counted(written, 'photo')} saved", *(f"{n:,} {what}" for what, n in others.items() if n)]
            self.outcome, self.download = ", ".join(parts) + ".", download if written else None
        except Exception as error:  # the page must hear of it, as this thread has no terminal
            self.outcome = f"That did not work: {cause_of(error)}"
        finally:
            self.running = False


def save_into_output(shoot: Shoot, format: str | None) -> Saving:
    """Run `wblut correct`, which reads the edits file."""
    job = shoot.job

    def write() -> Results:
        options = {"format": format, "bursts": job.bursts, "exclude": job.exclude, **vars(job.controls)}
        return wb.correct_files([job.folder], f"{job.output}/", job.method, **options)

    return Saving(len(shoot.frames), write)


def save_for_download(shoot: Shoot, frames: Sequence[Frame], format: str | None, turn: threading.Semaphore) -> Saving:
    """One photo's file, or a zip of several. Their edits are taken now, whatever happens to them meanwhile."""
    edits = {frame: shoot.edit_of(frame) for frame in frames}
    names: dict[Frame, str] = {}
    for frame in frames:
        name = Path(frame.key)
        name = name if format in (None, format_of_suffix(name.suffix)) else name.with_suffix(FORMATS[str(format)])
        names[frame] = unused_name(name.name, names.values())
    (folder := shoot.job.output / "download").mkdir(parents=True, exist_ok=True)
    for earlier in folder.iterdir():
        earlier.unlink()
    target = folder / (names[frames[0]] if len(frames) == 1 else "wblut.zip")

    def write_one(frame: Frame) -> wb.Result:
        try:
            with turn, opened(frame.path) as photo:
                file = photo.encode(shoot.finding(frame, edits[frame]).grade, format)
        except wb.WBLUTError as error:
            return wb.Result(frame.path, error=str(error))
        if len(frames) == 1:
            target.write_bytes(file)
        else:
            with zipfile.ZipFile(target, "a") as archive:
                archive.writestr(names[frame], file)
        return wb.Result(frame.path, target, notes=tuple(file.notes))

    return Saving(len(frames), lambda: (write_one(frame) for frame in frames), target)
