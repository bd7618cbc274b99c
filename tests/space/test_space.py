import io
import subprocess
import sys
import tomllib
from pathlib import Path

from huggingface_hub import SpaceCard
from PIL import Image

SPACE = Path(__file__).parents[2] / "space"


def test_the_assembled_space_runs_on_its_own_files_without_torch(tmp_path):
    assemble = [sys.executable, SPACE / "assemble.py", tmp_path / "space"]
    assert [subprocess.run(assemble, capture_output=True).returncode for _ in range(2)] == [0, 2]
    card = SpaceCard.load(tmp_path / "space/README.md").data
    assert card.sdk == "gradio" and (tmp_path / "space" / card.app_file).exists() and len(card.short_description) <= 60
    script = """if True:
        import pathlib, sys
        import app, modeling_wblut
        from modeling_wblut.app import desk, saving, visits
        assert pathlib.Path(modeling_wblut.__file__).is_relative_to(pathlib.Path.cwd())
        assert pathlib.Path(desk.__file__).with_name("page").joinpath("index.html").exists()
        visit = visits.Visit(pathlib.Path("visit"), app.EXAMPLES[:1]).desk
        visit.start_saving(saving.Order())
        visit.saving.wait()
        sys.stdout.buffer.write(visit.saving.download.read_bytes())
        assert not {"torch", "transformers", "av"} & sys.modules.keys()
    """
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path / "space", capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert Image.open(io.BytesIO(result.stdout)).size == Image.open(SPACE / "examples/coffee.jpg").size


def test_the_requirements_follow_the_package():
    project = tomllib.loads((SPACE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = {*project["dependencies"], *project["optional-dependencies"]["heic"]}
    listed = (SPACE / "requirements.txt").read_text(encoding="utf-8").splitlines()[1:]
    assert set(listed) == {line for line in needed if not line.startswith(("torch", "transformers"))}
