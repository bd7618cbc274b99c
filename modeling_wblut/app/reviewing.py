"""The app on a local folder, for its owner alone."""

import html
import secrets
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import modeling_wblut as wb
from modeling_wblut.batch.plan import plan_copies

from .desk import Desk
from .job import Job
from .saving import save_into_output
from .shoot import Shoot


def open_folder(job: Job) -> Desk:
    """Find the photos, and start estimating them. A job that `wblut correct` would refuse is refused now."""
    if not job.folder.is_dir():
        raise wb.UsageError(f"{job.folder} is not a folder")
    sources = plan_copies([job.folder], f"{job.output}/", job.format, exclude=job.exclude, edited=False).inputs.sources
    if not sources:
        raise wb.WBLUTError(f"No photos found in {job.folder}.")
    shoot = Shoot(job)
    shoot.add({source.path: source.name for source in sources})
    shoot.look_at_all()
    return Desk(shoot, job.folder.resolve().name, save_into_output, str(job.output))


def review(job: Job, port: int | None = None, browser: bool = True, tell: Callable[[str], object] = print) -> None:
    """Serve a folder's review on loopback until Ctrl-C, as `wblut review` does.

    Args:
        job: the two folders, and the settings of photos that have no edit.
        port: the default is the first free one from 7860 on.
        browser: open the page.
        tell: hears the address, whose secret key keeps out other users and other web pages.
    """
    key, visited = secrets.token_urlsafe(24), threading.Event()

    def find(given: str) -> Desk | None:
        if not secrets.compare_digest(given.encode(), key.encode()):
            return None
        visited.set()
        return desk

    with closing(open_folder(job)) as desk:
        from .routes import build_server, launch, shut_down  # Gradio loads while the first photos are estimated

        server = build_server(find, uploads=False)
        try:
            address = f"{launch(server, server_name='127.0.0.1', server_port=port, quiet=True)}#{key}"
        except OSError as error:
            raise wb.WBLUTError(f"port {port or 7860} cannot be used: choose another with --port") from error
        with suppress(KeyboardInterrupt):
            tell(address)
            if browser:
                _open_privately(address, visited)
            while True:
                time.sleep(3600)
        shut_down(server)


def _open_privately(address: str, visited: threading.Event) -> None:
    """Other users can read a browser's command line, so the key goes in a private file that leads on to the page.

    It lies in the home folder, as a sandboxed browser sees neither the temporary folder nor hidden ones.
    """
    with suppress(OSError), TemporaryDirectory(prefix="wblut-review-", dir=Path.home()) as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">', encoding="utf-8")
        if webbrowser.open(page.as_uri()):
            visited.wait(60)
