"""The errors that a user's input can cause."""


class WBLUTError(Exception):
    """Something the user can put right. The message names the cause in one line."""


class MissingExtraError(WBLUTError, ImportError):
    """An optional feature was used without its dependencies."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f'{feature} needs the "{extra}" extra: pip install "wblut[{extra}]"')
