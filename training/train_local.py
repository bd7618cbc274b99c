"""Add a light map for `--local` to a trained model: `wblut train --part light_map`, with only the options it uses."""

import argparse
import sys
from pathlib import Path

if not __package__:  # a clone's own package is one level up
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from modeling_wblut.cli import main, train

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, usage=train.USAGE, allow_abbrev=False)
    train.add_arguments(parser, "light_map")
    parser.parse_args()
    sys.exit(main(["train", *sys.argv[1:], "--part", "light_map"]))
