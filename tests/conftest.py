import os

import pytest

from modeling_wblut.cli import main, options
from tests.support.gray_world import GrayWorld

# The tests' only Hub is a stand-in. huggingface_hub reads this as it loads, and a huge value overflows its sockets.
os.environ.pop("HF_HUB_ETAG_TIMEOUT", None)


@pytest.fixture
def wblut(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, with gray world for a model. Returns status, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "method_from", lambda _: GrayWorld())
    return lambda line, *more: (main([*line.split(), *more]), *capsys.readouterr())
