import pytest

from modeling_wblut.cli import main, options
from tests.support.gray_world import GrayWorld


@pytest.fixture
def wblut(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, with gray world for a model. Returns status, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "method_from", lambda _: GrayWorld())
    return lambda line, *more: (main([*line.split(), *more]), *capsys.readouterr())
