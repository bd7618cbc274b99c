"""The user's choices for a video's encoder. This needs no PyAV, so that the command line can list them."""

from dataclasses import dataclass
from pathlib import Path

CODECS = ("h264", "hevc", "av1", "vp9", "prores", "ffv1")
PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow")
CRF_RANGE = range(1, 52)
# Suffix to FFmpeg's muxer.
CONTAINERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".3gp": "3gp",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".mts": "mpegts",
    ".m2ts": "mpegts",
    ".ts": "mpegts",
    ".mpg": "vob",
    ".mpeg": "vob",
    ".mxf": "mxf",
    ".wmv": "asf",
    ".flv": "flv",
}


def is_video(path: Path) -> bool:
    return path.suffix.lower() in CONTAINERS


@dataclass(frozen=True)
class Encoding:
    """How a video is encoded. By default the codec is the source's, at a quality that shows no loss.

    Args:
        codec: one of `CODECS`.
        crf: 1 to 51, in the encoder's own scale; higher is smaller.
        preset: "ultrafast" to "slow", as in x264; slower is smaller.

    >>> Encoding("hevc", crf=22).preset
    'veryfast'
    """

    codec: str | None = None
    crf: int | None = None
    preset: str = "veryfast"

    def __post_init__(self) -> None:
        for name, value, choices in ("codec", self.codec or CODECS[0], CODECS), ("preset", self.preset, PRESETS):
            if value not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.crf is not None and self.crf not in CRF_RANGE:
            raise ValueError(f"crf must be from {CRF_RANGE[0]} to {CRF_RANGE[-1]}, not {self.crf}")
