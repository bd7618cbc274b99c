"""The app on uploads. `python space/app.py` serves it on loopback; docs/publishing.md says how to publish it."""

import sys
from pathlib import Path

import modeling_wblut as wb
from modeling_wblut.app import host

EXAMPLES = [Path(__file__).parent / f"examples/{name}.jpg" for name in ("coffee", "dog-indoors", "friends", "cat")]
CREDITS = (
    "Examples, with their own casts: Joao Eriberto Mota Filho (the dog) and Jesper K. Pedersen (the friends), "
    "both reduced and CC BY-SA 4.0; Rachel Michetti and Stefan van der Walt, both CC0."
)

if __name__ == "__main__":
    try:
        host(EXAMPLES, CREDITS)
    except wb.WBLUTError as error:
        sys.exit(str(error))
