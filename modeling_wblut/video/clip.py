"""Read a video file: its frames in order, or a sample of them. Damage is an error, never a skipped frame."""

import errno
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from modeling_wblut.errors import WBLUTError, cause_of
from modeling_wblut.spaces import from_cicp

from . import asf
from .bitstream import is_dv_whole, is_lossless
from .frame import Display, Frame
from .structure import DEMUXERS, end_of_video
from .ycbcr import UNSPECIFIED

# Tags that are not UTF-8 pass through as they are. PyAV 19 does so unasked, and has dropped the argument.
RAW_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
MAX_PIXELS = 8192 * 8192
SAMPLE_FRAMES = 32
_SEEK_BEYOND = 20  # seconds: a shorter clip may have a single key frame
# The signs of a display matrix's a, b, c and d, for each EXIF orientation.
_ORIENTATIONS = {(-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4}
_ORIENTATIONS |= {(0, 1, 1, 0): 5, (0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8}


@contextmanager
def open_clip(path: Path) -> Iterator["Clip"]:
    """Open a video for one pass over it. Errors name the cause; the caller adds the file's name."""
    with _open_container(path) as container:
        yield Clip(path, container)


@contextmanager
def parsing() -> Iterator[None]:
    """Around code that reads a header by itself."""
    try:
        yield
    except (struct.error, ValueError, LookupError, StopIteration) as error:
        raise WBLUTError("the video's header is truncated or damaged") from error


def _open_container(path: Path, **probing: str) -> InputContainer:
    """`probing` are options for the decoders with which FFmpeg looks at the first packets."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            raise WBLUTError("the file is empty" if stat.S_ISREG(status.st_mode) else "not a regular file")
        # An absolute path cannot be taken for a URL.
        options = {"format_whitelist": DEMUXERS}
        return av.open(str(path.absolute()), options=probing, container_options=options, **RAW_TAGS)
    except (OSError, av.FFmpegError) as error:
        if is_system_error(error) and error.errno != errno.EIO:  # demuxers give that one for an early end
            raise WBLUTError(cause_of(error)) from error
        raise WBLUTError("not a video in a supported format, or truncated or damaged") from error


class Clip:
    """`stream` is the first video track, and `first` its first frame, which tells how all are shown."""

    def __init__(self, path: Path, container: InputContainer) -> None:
        self.path, self.container = path, container
        tracks = [stream for stream in container.streams.video if not is_cover(stream)]
        if not tracks:
            raise WBLUTError("it has no video track")
        self.stream = stream = tracks[0]
        if stream.codec_context is None:
            raise WBLUTError("its video codec cannot be decoded")
        width, height = stream.codec_context.width, stream.codec_context.height
        if width * height > MAX_PIXELS:
            raise WBLUTError(f"its frames are {width}×{height}, over the limit of {MAX_PIXELS:,} pixels")
        self.codec: str = stream.codec_context.codec.canonical_name
        self.is_quicktime = container.format.name.startswith("mov")
        self.is_avi = container.format.name == "avi"
        self.rate = Fraction(cast(Fraction, stream.guessed_rate or stream.average_rate or 25))
        self.time_base = cast(Fraction, stream.time_base)
        self.duration = (container.duration or 0) / av.time_base
        self._start = (container.start_time or 0) / av.time_base
        self._reached = self._start
        self._decoder = _decoder_for(stream, self.codec)
        for track in container.streams if self.is_quicktime else ():
            last = entries[len(entries) - 1] if len(entries := track.index_entries) else None
            if last and last.pos + last.size > path.stat().st_size:
                raise WBLUTError("the video is truncated")
        with parsing():
            end = end_of_video(path, container.format.name)
        if end is None:
            raise WBLUTError("the video is truncated or damaged")
        self.has_trailer = path.stat().st_size - end > 8

        self.first_packet = b""
        self._items = self._read()
        self._head: list[av.Packet | av.VideoFrame] = []
        for item in self._items:
            self._head.append(item)
            if isinstance(item, av.VideoFrame):
                self.first = item
                break
        else:
            raise WBLUTError("its video track has no frames")
        self.side_data = {kind.name: bytes(data) for kind, data in self.first.side_data.items()}
        if "DOVI_METADATA" in self.side_data and self.first.color_trc == UNSPECIFIED:
            raise WBLUTError("it is Dolby Vision with no standard picture underneath (profile 5)")
        matrix = self.side_data.get("DISPLAYMATRIX")
        self.matrix = np.frombuffer(matrix, np.int32) if matrix else None
        signs = () if self.matrix is None else tuple(np.sign(self.matrix[[0, 1, 3, 4]]))
        self.display = Display(from_cicp(self.first.color_primaries, self.first.color_trc), _ORIENTATIONS.get(signs, 1))

    def __iter__(self) -> Iterator[av.Packet | Frame]:
        """The video's frames, with rising timestamps, and between them the packets of the other streams."""
        step, last = max(1, round(1 / (self.rate * self.time_base))), None
        # An AVI stores only the times of decoding, by which reordered frames all come late.
        delay = (self.first.dts or 0) - (self.stream.start_time or 0)
        for item in chain(self._head, self._items):
            if isinstance(item, av.Packet):
                yield item
                continue
            pts = (None if item.dts is None else item.dts - delay) if self.is_avi else item.best_effort_timestamp
            item.pts = last = (pts or 0) if last is None else last + step if pts is None else max(pts, last + 1)
            item.time_base = self.time_base
            self._trim(item, self.stream)
            yield Frame(item, self.display)

    def packets(self) -> Iterator[av.Packet]:
        """Every stream's packets, in a pass of their own. The sound is decoded, to find damage in it."""
        # Opening a file decodes a key frame, which takes as long as ten others, to learn what is known by now.
        with _open_container(self.path, skip_frame="all") as container, self._reading():
            heard: set[int] = set()
            for packet in container.demux(tuple(container.streams)[: len(self.container.streams)]):
                if not packet.size or self._is_cut_off(packet):
                    continue
                self._advance(packet)
                is_dv = self.codec == "dvvideo" and packet.stream_index == self.stream.index
                if (
                    packet.is_corrupt
                    or not _is_sound_whole(packet, heard)
                    or (is_dv and not is_dv_whole(bytes(packet)))
                ):
                    raise self._damaged()
                yield packet

    @cached_property
    def is_lossless(self) -> bool:
        return is_lossless(self.codec, self.stream.codec_context.extradata or b"", self.first_packet)

    @cached_property
    def created(self) -> str | None:
        """The recording date, also where FFmpeg gives it another name (MXF) or none (ASF)."""
        if self.container.format.name != "asf":
            return self.container.metadata.get("creation_time") or self.container.metadata.get("modification_date")
        with self.path.open("rb") as file:
            return asf.creation_time(file)

    def frames(self) -> Iterator[Frame]:
        return (item for item in self if isinstance(item, Frame))

    def poster(self) -> Frame:
        """The first frame, without using up the pass."""
        return Frame(self.first, self.display)

    def cover(self, stream: av.stream.Stream) -> bytes:
        """The file of a cover picture, which FFmpeg gives as the first packet of a stream."""
        return b"".join(bytes(item) for item in self._head if isinstance(item, av.Packet) and item.stream is stream)

    def seconds_to(self, frame: Frame) -> float:
        return cast(float, frame.decoded.time) - self._start

    def sample(self) -> Iterator[Frame]:
        """About `SAMPLE_FRAMES` frames, evenly spread and starting with the first. A long clip gives key frames."""
        spacing = self.duration / SAMPLE_FRAMES or 1
        if self.duration <= _SEEK_BEYOND:
            due = -np.inf
            for frame in self.frames():
                if self.seconds_to(frame) >= due:
                    due = self.seconds_to(frame) + spacing
                    yield frame
            return
        yield self.poster()
        for index in range(1, SAMPLE_FRAMES):
            with self._reading():
                self.container.seek(int((self._start + index * spacing) / self.time_base), stream=self.stream)
            self._decoder.flush_buffers()
            if key := next((item for item in self._read() if isinstance(item, av.VideoFrame)), None):
                yield Frame(key, self.display)

    def _read(self) -> Iterator[av.Packet | av.VideoFrame]:
        has_begun = False  # a recording may start among frames that nothing can decode
        with self._reading():
            for packet in self.container.demux():
                if packet.stream is not self.stream:
                    if packet.size and not self._is_cut_off(packet):
                        yield packet
                elif packet.size and (has_begun := has_begun or packet.is_keyframe):
                    self.first_packet = self.first_packet or bytes(packet)
                    yield from self._decode(packet)
            yield from self._decode(None)

    def _is_cut_off(self, packet: av.Packet) -> bool:
        stream = cast(av.stream.Stream, packet.stream)
        return stream.type == "audio" and not self._trim(packet, stream) and packet.is_discard

    def _trim(self, item: av.Packet | av.VideoFrame, stream: av.stream.Stream) -> bool:
        """End a frame or packet where the file's edit list does. False if all of it lies beyond."""
        if not (self.is_quicktime and stream.duration and item.pts is not None):
            return True
        left = (stream.start_time or 0) + stream.duration - item.pts
        if left > 0:
            item.duration = min(item.duration or 0, left)
        return left > 0

    def _advance(self, packet: av.Packet | None) -> None:
        if packet is not None and packet.pts is not None:
            self._reached = float(packet.pts * packet.time_base)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        self._advance(packet)
        frames = self._decoder.decode(packet)
        if any(frame.is_corrupt for frame in frames) or (packet is not None and packet.is_corrupt):
            raise self._damaged()
        return frames

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            if is_system_error(error):
                raise WBLUTError(f"cannot read it: {error.strerror}") from error
            raise self._damaged() from error

    def _damaged(self) -> WBLUTError:
        return WBLUTError(f"the video is truncated or damaged near {self._reached - self._start:.1f} s")


def is_system_error(error: OSError | av.FFmpegError) -> bool:
    """Whether its words are true. Much of FFmpeg fails with -1, which reads as "operation not permitted"."""
    return isinstance(error, OSError) and not (isinstance(error, av.FFmpegError) and error.errno == errno.EPERM)


def is_cover(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def _is_sound_whole(packet: av.Packet, heard: set[int]) -> bool:
    """`heard` has the tracks that have decoded so far. A recording may start with what nothing can decode."""
    stream = cast(av.stream.Stream, packet.stream)
    if stream.type != "audio" or stream.codec_context is None:
        return True
    try:
        if packet.decode():
            heard.add(stream.index)
    except av.FFmpegError as error:
        return stream.index not in heard or isinstance(error, av.error.PatchWelcomeError)
    return True


def _decoder_for(stream: av.VideoStream, codec: str) -> av.VideoCodecContext:
    decoder = stream.codec_context
    if codec in ("vp8", "vp9") and "1" in (stream.metadata.get("alpha_mode"), stream.metadata.get("ALPHA_MODE")):
        decoder = av.VideoCodecContext.create("libvpx" if codec == "vp8" else "libvpx-vp9", "r")  # these read alpha
        for tag in ("color_primaries", "color_trc", "colorspace", "color_range"):
            setattr(decoder, tag, getattr(stream.codec_context, tag))
    decoder.thread_type = "AUTO"
    if codec == "hevc":  # it would skip damage in silence, where others mark the frame
        decoder.options["err_detect"] = "explode"
    return decoder
