"""What `correct` and `apply` share: from the output options to written files and a summary."""

import argparse
from contextlib import closing
from typing import Any

import modeling_wblut as wb
from modeling_wblut.batch.text import counted_files

from . import options
from .console import Console, say
from .ranks import Rank


def write_files(arguments: argparse.Namespace, verb: str, **grading: Any) -> int:
    """`grading` holds the arguments of `correct_files` that choose the LUTs."""
    rank, report = Rank.from_environment(), arguments.report
    if report and rank.count > 1:  # processes that share a job write a report each
        report = report.with_stem(f"{report.stem}-{rank.index + 1}")
    with Console() as console:
        with options.as_usage():
            results = wb.correct_files(
                arguments.paths,
                arguments.output,
                in_place=arguments.in_place,
                overwrite=arguments.overwrite,
                format=arguments.format,
                lossless=arguments.lossless,
                encoding=wb.Encoding(arguments.codec, arguments.crf, arguments.preset),
                report=report,
                part=(rank.index, rank.count),
                listener=console,
                **grading,
            )
        try:
            with closing(results):
                for _ in results:  # the console hears of each
                    pass
        finally:
            if rank.index:  # the first process names them
                console.unreadable.clear()
            place = "in place" if arguments.in_place else f"into {arguments.output}"
            part = f" (process {rank.index + 1} of {rank.count})" if rank.count > 1 else ""
            status = console.summarize(f"{verb} {counted_files(console.done)} {place}{part}.")
            if arguments.in_place and (rest := console.paths[len(console.done) + len(console.failed) :]):
                say(f"Stopped at {rest[0]}, with {len(rest) - 1:,} more to go. A new run starts from the first.")
    if report:
        say(f"Report: {report}")
    return status
