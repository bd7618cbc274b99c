"""Findings that several files share. In place their originals go, so the record keeps the finding for a rerun."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from modeling_wblut.controls import Controls
from modeling_wblut.errors import UsageError, WBLUTError
from modeling_wblut.estimation import Finding
from modeling_wblut.kernels.pool import map_ordered
from modeling_wblut.luts import Grade

from .earlier import kept_in_place
from .files import Seen
from .plan import Job
from .recipe import digest_of_arrays
from .record import Entry, Json, Records


def finding_as_json(finding: Finding) -> Json:
    np.save(file := io.BytesIO(), finding.found.lut)
    return {
        "finding": digest_of_arrays(finding.found.lut),
        "has_color": finding.has_color,
        "remarks": finding.remarks,
        "npy": base64.b64encode(file.getvalue()).decode(),
    }


def entry_if_done(job: Job, records: Records, settings: Json) -> Entry | None:
    with suppress(WBLUTError, OSError):  # its turn to be written will name the cause
        if kept := kept_in_place(job, Seen(job.target), records.of(job.target), settings):
            return kept.entry
    return None


def one_finding(
    jobs: Sequence[Job], records: Records, settings: Json, controls: Controls, estimate: Callable[[], Finding]
) -> Finding:
    """The finding that some of these files got in place already, or else that of `estimate`."""
    if not (jobs and jobs[0].in_place):
        return estimate()
    if finding := _recalled(jobs, records, settings, controls):
        return finding
    finding = estimate()
    return _recalled(jobs, records, settings, controls) or finding  # another run may have changed files meanwhile


def _recalled(jobs: Iterable[Job], records: Records, settings: Json, controls: Controls) -> Finding | None:
    entries = list(map_ordered(lambda job: (job, entry_if_done(job, records, settings)), jobs))
    earlier = {entry.shared: job for job, entry in entries if entry and entry.shared}
    if len(earlier) > 1 and not all(entry for _, entry in entries):
        one, other, *_ = (job.source for job in earlier.values())
        raise UsageError(f"{one} and {other} already got different shared corrections: name the rest with one of them")
    for key, job in earlier.items():
        if (line := records.of(job.target).finding(key)) is None:
            raise WBLUTError(f"{records.of(job.target).path} has lost the correction that {job.source} got")
        lut = np.load(io.BytesIO(base64.b64decode(line["npy"])))
        return Finding(Grade(lut), controls, line["has_color"], tuple(line["remarks"]))
    return None
