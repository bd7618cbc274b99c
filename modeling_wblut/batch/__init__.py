"""Jobs on many files: `inputs` finds them, `plan` names the outputs, `recipe` picks each LUT, `run` does the work."""

from modeling_wblut.errors import WBLUTError


class UsageError(WBLUTError):
    """A job that makes no sense as asked. Nothing has been written."""
