"""`wblut train`, as a script for `accelerate launch training/train.py`."""

import sys
from pathlib import Path

if not __package__:  # a clone's own package is one level up
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from modeling_wblut.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
