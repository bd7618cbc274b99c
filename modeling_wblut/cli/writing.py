"""What `correct` and `apply` share: from the output options to written files, a report and a summary."""

import argparse
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from modeling_wblut.batch import UsageError
from modeling_wblut.batch.plan import Plan, plan_copies, plan_in_place
from modeling_wblut.batch.recipe import Recipe
from modeling_wblut.batch.report import Report, check_report_path
from modeling_wblut.batch.run import Outcome, correct_files
from modeling_wblut.batch.videos import VideoWriter

from . import options
from .console import Progress, say
from .ranks import Rank


def plan_from(arguments: argparse.Namespace, keep: Iterable[Path]) -> Plan:
    options.encoding_from(arguments)  # a wrong one is refused before any work
    if report := _report_path(arguments):
        check_report_path(report, arguments.overwrite)
    if arguments.lossless and arguments.format:
        raise UsageError("--lossless is for JPEG to JPEG, so it excludes --format")
    if not arguments.in_place:
        return plan_copies(arguments.paths, arguments.output, arguments.format, arguments.overwrite, keep)
    if arguments.format:
        raise UsageError("--in-place keeps each file's format: use -o with --format")
    return plan_in_place(arguments.paths)


def write_files(arguments: argparse.Namespace, plan: Plan, recipe: Recipe, verb: str) -> int:
    rank, report_path = Rank.from_environment(), _report_path(arguments)
    jobs = rank.share(plan.jobs)
    with tempfile.TemporaryFile() as spool:
        progress, report = Progress(len(jobs), "Writing"), Report(spool)

        def listen(outcome: Outcome) -> None:
            progress(outcome)
            report.add(outcome)

        try:
            with progress:
                videos = VideoWriter(options.encoding_from(arguments), progress.on_frame)
                correct_files(jobs, recipe, listen, bool(report_path), videos, arguments.lossless)
        finally:
            place = "in place" if arguments.in_place else f"into {arguments.output}"
            part = f" (process {rank.index + 1} of {rank.count})" if rank.count > 1 else ""
            inputs = replace(plan.inputs, unreadable={}) if rank.index else plan.inputs
            status = progress.summarize(f"{verb} {progress.done_in_words} {place}{part}.", inputs)
            if arguments.in_place and (rest := jobs[progress.done + len(progress.failed) :]):
                say(f"Stopped at {rest[0].source}, with {len(rest) - 1:,} more to go. A new run starts from the first.")
        if report_path:
            report.write(report_path)
            say(f"Report: {report_path}")
    return status


def _report_path(arguments: argparse.Namespace) -> Path | None:
    """Processes that share a job write a report each."""
    path, rank = arguments.report, Rank.from_environment()
    return path.with_stem(f"{path.stem}-{rank.index + 1}") if path and rank.count > 1 else path
