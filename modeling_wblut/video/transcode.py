"""Write a clip again with a LUT on each frame. All else is copied, or named."""

import io
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Stream

from modeling_wblut.errors import WBLUTError
from modeling_wblut.kernels.pool import map_ordered
from modeling_wblut.media.atomic import mode_of, open_atomic

from .clip import RAW_TAGS, Clip, is_cover
from .encoder import Feed, add_encoder
from .encoding import CONTAINERS, Encoding
from .frame import Frame
from .quicktime import Movie
from .steady import FrameLuts

_QUICKTIME = ("mp4", "mov", "3gp")
# Side data of frames that an encoder cannot make again. The second kind also lies in a QuickTime header.
_LOST = {
    "DOVI_RPU_BUFFER": "Dolby Vision data",
    "DYNAMIC_HDR_PLUS": "HDR10+ data",
    "DYNAMIC_HDR_VIVID": "HDR Vivid data",
}
_LOST |= {"ICC_PROFILE": "the ICC profile", "S12M_TIMECODE": "timecodes inside the frames"}
_IN_HEADER = {"SPHERICAL": "the 360° projection", "STEREO3D": "the stereo layout"}
_IN_HEADER |= {"AMBIENT_VIEWING_ENVIRONMENT": "the HDR viewing environment"}
_PLAIN_LAYOUTS = {"1 channels": "mono", "2 channels": "stereo"}  # MP4 must name the speakers of PCM sound
_STALE_TAGS = ("bps", "duration", "number_of_", "_statistics_", "encoder")  # of the old video stream, in Matroska


def transcode(clip: Clip, target: Path, luts: FrameLuts, encoding: Encoding) -> list[str]:
    """Write `target`, whose suffix chooses the container, and return one-line remarks for the user.

    The source itself is replaced only if nothing would be lost.
    """
    if (container := CONTAINERS.get(target.suffix.lower())) is None:
        raise WBLUTError(f"a video's name must end in one of {', '.join(CONTAINERS)}, unlike {target.name}")
    with ExitStack() as stack:
        with _parsing():
            is_grafted = clip.is_quicktime and container in _QUICKTIME
            movie = Movie(stack.enter_context(clip.path.open("rb"))) if is_grafted else None
            dropped = _lost_data(clip, movie)
        stack.enter_context(_writing(target))
        partial = Path(stack.enter_context(open_atomic(target, mode_of(clip.path))).name)
        with _muxer(partial, target, clip, movie) as output:
            streams, grafts = _add_streams(output, clip, movie, encoding, dropped)
            if dropped and target.exists() and target.samefile(clip.path):
                raise WBLUTError(f"left as it is, since replacing it would lose: {', '.join(dropped)}. Use -o")
            # Edit lists count in this unit. A grafted track brings its own along.
            if container in _QUICKTIME:
                ticks = clip.time_base.denominator
                timescale = movie.timescale if movie and grafts else ticks * -(-10000 // ticks)
                output.container_options["movie_timescale"] = str(timescale)
            _start(output)
            notes = _write_packets(clip, output, streams, luts)
        if movie:
            with partial.open("r+b") as file, _parsing():
                movie.graft(file, clip.stream.id, grafts)
    if dropped:
        notes.append(f"not carried over: {', '.join(dropped)}")
    return notes


def _lost_data(clip: Clip, movie: Movie | None) -> list[str]:
    lost = [name for kind, name in (_LOST if movie else _LOST | _IN_HEADER).items() if kind in clip.side_data]
    if movie and movie.has_second_view(clip.stream.id):
        lost.append("the second eye's view")
    if movie and movie.has_trailer:
        lost.append("the camera's data after the end of the video")
    return lost


@contextmanager
def _muxer(partial: Path, target: Path, clip: Clip, movie: Movie | None) -> Iterator[OutputContainer]:
    container, options = CONTAINERS[target.suffix.lower()], {}
    if movie:
        options = {"use_stream_ids_as_track_ids": "1", "write_tmcd": "0"}
    elif container == "mpegts":
        options = {"mpegts_m2ts_mode": str(int(target.suffix.lower() != ".ts"))}
    with av.open(str(partial.absolute()), "w", container, container_options=options, **RAW_TAGS) as output:
        output.metadata.update(clip.container.metadata)
        if not movie:
            output.set_chapters(clip.container.chapters())
        yield output


def _add_streams(
    output: OutputContainer, clip: Clip, movie: Movie | None, encoding: Encoding, dropped: list[str]
) -> tuple[dict[int, Stream], list[int]]:
    """The new stream for each source stream's index, and the ids of the tracks to graft afterwards."""
    streams: dict[int, Stream] = {}
    grafts = []
    for source in clip.container.streams:
        is_unknown = source.type == "data" or source.codec_context is None
        if source is clip.stream:
            stream: Stream = add_encoder(output, clip, encoding, dropped)
        elif movie and is_cover(source):  # it lies in the metadata
            continue
        elif is_cover(source) and output.format.name == "matroska":
            name, kind = source.metadata.get("filename"), "png" if source.name == "png" else "jpeg"
            output.add_attachment(name or f"cover.{kind}", f"image/{kind}", clip.cover(source))
            continue
        elif movie and not movie.is_fragmented and (is_unknown or source.type == "subtitle"):
            grafts.append(source.id)
            continue
        elif _fits(source, output.format.name):
            stream = output.add_stream_from_template(source, opaque=True)
            if isinstance(stream, av.AudioStream) and stream.layout.name in _PLAIN_LAYOUTS:
                stream.layout = av.AudioLayout(_PLAIN_LAYOUTS[stream.layout.name])
        elif source.type == "audio" and not is_unknown:
            name = source.codec_context.codec.canonical_name
            raise WBLUTError(f"{output.format.name} cannot hold its {name} sound: choose a .mkv file")
        else:
            dropped.append(f"track {source.index} ({'cover picture' if is_cover(source) else source.type})")
            continue
        stale = _STALE_TAGS if source is clip.stream else ()
        stream.metadata.update(
            {key: value for key, value in source.metadata.items() if not key.lower().startswith(stale)}
        )
        stream.disposition = source.disposition
        if movie:
            stream.id = source.id
        streams[source.index] = stream
    return streams, grafts


def _fits(source: Stream, container: str) -> bool:
    """Whether a stream can be copied into a kind of file. Only writing a header tells."""
    if (source.type == "data" and container != "mpegts") or (is_cover(source) and container != "mp4"):
        return False
    with suppress(ValueError, av.FFmpegError), av.open(io.BytesIO(), "w", container, **RAW_TAGS) as trial:
        trial.add_stream_from_template(source, opaque=True).metadata.update(source.metadata)
        if container != "mxf":  # which must start with video
            trial.start_encoding()
        return True
    return False


def _start(output: OutputContainer) -> None:
    try:
        output.start_encoding()
    except (ValueError, av.error.PatchWelcomeError) as error:
        raise WBLUTError(f"{output.format.name} cannot hold these streams: choose a .mkv or .mov file") from error


def _corrected(clip: Clip, luts: FrameLuts) -> Iterator[av.Packet | av.VideoFrame]:
    """The clip's items in order. The pool applies the LUTs, while this thread keeps the decoder and encoder fed."""

    def finish(work: tuple[Frame, np.ndarray] | av.Packet) -> av.Packet | av.VideoFrame:
        if isinstance(work, av.Packet):
            return work
        work[0].apply(work[1])
        return work[0].decoded

    work = (item if isinstance(item, av.Packet) else (item, luts(item, clip.seconds_to(item))) for item in clip)
    return map_ordered(finish, work)


def _write_packets(clip: Clip, output: OutputContainer, streams: dict[int, Stream], luts: FrameLuts) -> list[str]:
    others = [one for one in clip.container.streams.video if one is not clip.stream and not is_cover(one)]
    notes = [f"video track {one.index} is copied uncorrected" for one in others if one.index in streams]
    feed = Feed(cast(av.VideoStream, streams[clip.stream.index]), clip.time_base)
    for item in _corrected(clip, luts):
        if isinstance(item, av.VideoFrame):
            output.mux(feed.encode(item))
        elif item.stream.index in streams:
            item.stream = streams[item.stream.index]
            output.mux(item)
    output.mux(feed.encode(None))
    if feed.has_scaled:
        notes.append("its frames change size, and are all scaled to the first one's")
    return notes


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (struct.error, ValueError, LookupError, StopIteration) as error:
        raise WBLUTError("the video's header is truncated or damaged") from error


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise WBLUTError(f"cannot write {target}: {str(error.strerror).lower()}") from error
