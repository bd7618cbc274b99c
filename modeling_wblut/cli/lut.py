"""Save corrections as .cube files for an editor.

A folder gets one LUT for each input, and for each shot of a clip. One file gets one robust correction of all inputs.
"""

import argparse

import modeling_wblut as wb
from modeling_wblut.batch.text import counted, counted_files

from . import options

USAGE = "%(prog)s PATH... -o (LOOK.cube | FOLDER/) [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="LOOK.cube, or a folder")
    parser.add_argument("--overwrite", action="store_true", help="replace LUTs that exist")
    parser.add_argument("--size", type=int, choices=(33, 65), help="nodes along each axis (default: 33; 65 for HDR)")
    controls = options.add_controls(parser, hidden="local")
    controls.add_argument("--series", action="store_true", help="one LUT for all of a clip, whatever its shots")
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from .console import Console, say

    controls, method = options.controls_from(arguments), options.method_from(arguments)
    how = {name: getattr(arguments, name) for name in ("series", "size", "overwrite")}
    with Console() as console:
        files = wb.write_luts(arguments.paths, arguments.output, method, listener=console, **how, **controls)
    for file in files:
        remarks = ["for {:.2f} s to {:.2f} s".format(*file.times), str(file.finding.cast)] if file.times else []
        if remarks := remarks + ([] if file.space == "sRGB" else [f"for {file.space} video"]):
            say(f"{file.path}: {'; '.join(remarks)}")
    written = files[0].path if len(files) == 1 else f"{counted(len(files), 'LUT')} into {arguments.output}"
    return console.summarize(f"Wrote {written}, from {counted_files(console.done)}.")
