"""Fix the white balance of photos, folders and videos.

Format, bit depth, colour space and metadata are kept.
"""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from modeling_wblut.batch import UsageError
from modeling_wblut.errors import WBLUTError

from . import options
from .ranks import Rank

if TYPE_CHECKING:
    from modeling_wblut.batch.plan import Plan
    from modeling_wblut.batch.recipe import Recipe

USAGE = "%(prog)s PATH... (-o OUT | --in-place) [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_outputs(parser)
    controls = options.add_controls(parser)
    controls.add_argument("--local", action="store_true", help="for mixed light: correct each part for its own light")
    shared = controls.add_mutually_exclusive_group()
    shared.add_argument("--series", action="store_true", help="one correction for all inputs, and all through a video")
    shared.add_argument("--like", type=options.path, metavar="PHOTO", help="give all inputs this photo's correction")
    options.add_method(parser)


def run(arguments: argparse.Namespace) -> int:
    from .writing import plan_from, write_files

    if arguments.in_place and (arguments.series or arguments.like) and Rank.from_environment().count > 1:
        raise UsageError("--in-place with --series or --like needs one process, or one would change what another reads")
    if arguments.local and arguments.lossless:
        raise UsageError("--local changes each pixel by its own amount, and --lossless can only shift whole blocks")
    plan = plan_from(arguments, keep=[arguments.like] if arguments.like else [])
    return write_files(arguments, plan, _recipe(arguments, plan), "Corrected")


def _recipe(arguments: argparse.Namespace, plan: "Plan") -> "Recipe":
    from modeling_wblut.batch.run import shared_correction
    from modeling_wblut.estimation import series_sample

    from .console import Progress, say

    estimate = options.estimate_from(arguments)
    if arguments.local:
        options.check_local(estimate.method, shared=bool(arguments.series or arguments.like))
        return replace(estimate, local=True)
    # A series is all inputs, also those done earlier or by another process, so that the parts match.
    paths = [arguments.like] if arguments.like else series_sample(plan.inputs.paths) if arguments.series else []
    if not paths:
        return estimate
    with Progress(len(paths), "Estimating") as progress:
        shared = shared_correction(paths, estimate, progress)
    if shared is None:
        path, cause = min(progress.failed.items())
        raise WBLUTError(f"no correction could be estimated. {path}: {cause}")
    if not (verdict := shared.verdict) or not verdict.doubts:
        return shared
    say(f"Worth a look: the shared correction is an {', '.join(verdict.doubts)} estimate ({verdict.cast}).")
    return replace(shared, verdict=replace(verdict, doubts=()))  # said once, not for every photo
