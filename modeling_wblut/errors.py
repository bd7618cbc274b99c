"""The errors that a user's input can cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class WBLUTError(Exception):
    """Something the user can put right. The message names the cause in one line."""


class UsageError(WBLUTError):
    """A job that makes no sense as asked. Nothing has been written."""


class MissingExtraError(WBLUTError, ImportError):
    """An optional feature was used without its dependencies."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f'{feature} needs the "{extra}" extra: pip install "wblut[{extra}]"')


def refuse_loss(losses: list[str]) -> None:
    """Stop the replacing of an original, if anything would be lost."""
    if losses:
        raise WBLUTError(f"left as it is, since replacing it would lose: {', '.join(dict.fromkeys(losses))}. Use -o")


def cause_of(error: Exception) -> str:
    """An exception as one line for the user, without the file's name."""
    if isinstance(error, FileNotFoundError) and error.errno:  # Windows has several wordings
        return "no such file or directory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if isinstance(error, MemoryError):
        return "not enough memory"
    return str(error) if isinstance(error, WBLUTError) else f"unexpected {type(error).__name__}: {error}"


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Start the message of a user's error with what it is about, such as a file."""
    try:
        yield
    except (WBLUTError, OSError) as error:
        raise WBLUTError(f"{subject}: {cause_of(error)}") from error
