"""Telling a damaged JPEG from a whole one with a camera's quirks. libjpeg warns of both alike, and only once."""

import re

import numpy as np
import simplejpeg

from modeling_wblut.errors import WBLUTError

from .scans import BLANK_RUN, MAX_STRAY_BYTES, DamagedScanError, DCPlanes, UnreadableScanError, check_leftover
from .segments import EOI, SOF0, SOF1, SOF2, SOI, SOS, ParsedJpeg

_STRAY = re.compile(r"(\d+) extraneous bytes before marker 0xd9")


def is_sequential(jpeg: ParsedJpeg) -> bool:
    return jpeg.frame.marker in (SOF0, SOF1)


def is_suspect(jpeg: ParsedJpeg) -> bool:
    """Whether to `check` a stream even if libjpeg has no complaint."""
    if not jpeg.complete:
        return True
    first_scan = next(segment.start for segment in jpeg.segments if segment.marker == SOS)
    return is_sequential(jpeg) and jpeg.data.find(BLANK_RUN, first_scan, jpeg.end) >= 0


def check(jpeg: ParsedJpeg) -> None:
    """Raise unless the scans hold the whole picture."""
    # Arithmetic decoding goes on past the end of its data without a sign, so there only EOI shows that it is whole.
    if not jpeg.complete and (jpeg.frame.marker > SOF2 or not jpeg.has_every_scan()):
        raise WBLUTError("the JPEG is truncated")
    if not is_sequential(jpeg):
        return _check_scan_by_scan(jpeg)
    try:
        DCPlanes(jpeg)
    except DamagedScanError:
        raise
    except UnreadableScanError as error:
        raise WBLUTError(f"the JPEG is damaged: {error}") from error


def _check_scan_by_scan(jpeg: ParsedJpeg) -> None:
    """Have libjpeg read the stream without its quirks, so that any warning is about damage."""
    head, scans = SOI, []
    for segment, following in jpeg.with_following_bytes():
        head += b"" if segment.is_metadata else bytes(segment)
        if segment.marker == SOS:
            scans.append(head + bytes(following).rstrip(b"\xff"))
            head = b""
        elif scans and len(bytes(following).strip(b"\xff")) > MAX_STRAY_BYTES:  # a scan that has lost its header
            raise DamagedScanError
    warning = _first_warning(b"".join(scans))
    if not warning or "subsampling" in warning:  # simplejpeg does not take these sampling factors
        return
    stream = b""
    for scan in scans:
        stream += scan
        if warning := _first_warning(stream):
            if not (stray := _STRAY.search(warning)):
                raise DamagedScanError
            end = len(stream) - int(stray[1])
            check_leftover(np.frombuffer(stream, np.uint8), end)
            stream = stream[:end]


def _first_warning(stream: bytes) -> str:
    try:
        colorspace = "CMYK" if simplejpeg.decode_jpeg_header(stream + EOI)[2] in ("CMYK", "YCCK") else "GRAY"
        simplejpeg.decode_jpeg(stream + EOI, colorspace, min_height=1, min_width=1)
    except ValueError as error:
        return str(error)
    return ""
