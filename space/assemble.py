"""Put the demo and the package into one new folder, ready to upload as a Space."""

import argparse
import shutil
from pathlib import Path

SPACE = Path(__file__).resolve().parent
ROOT = SPACE.parent


def assemble(folder: Path) -> None:
    """The package goes in as source, since a Space installs its requirements before it has its own files."""
    leave_out = shutil.ignore_patterns(".*", "__pycache__", Path(__file__).name)
    shutil.copytree(SPACE, folder, ignore=leave_out, dirs_exist_ok=True)
    shutil.copytree(ROOT / "modeling_wblut", folder / "modeling_wblut", ignore=leave_out)
    for name in "LICENSE", "model_card.md":
        shutil.copy(ROOT / name, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    folder = parser.parse_args().folder
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        parser.error(f"{folder} exists, and is not an empty folder")
    if any(folder.resolve().is_relative_to(source) for source in (SPACE, ROOT / "modeling_wblut")):
        parser.error(f"{folder} is inside what would be copied")
    assemble(folder)
    print(f"Upload it with: hf upload USER/NAME {folder} --repo-type space")
