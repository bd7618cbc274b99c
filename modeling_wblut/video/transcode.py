"""Write a clip again with a LUT on each frame. All else is copied, or named."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Stream

from modeling_wblut.errors import WBLUTError
from modeling_wblut.kernels.pool import map_ordered

from . import riff
from .clip import RAW_TAGS, Clip, is_cover, parsing
from .contents import OWN_TAGS, name_of
from .encoder import Feed, add_encoder
from .encoding import CONTAINERS, Encoding
from .frame import Frame
from .quicktime import Movie
from .steady import FrameLuts

_QUICKTIME = ("mp4", "mov", "3gp")
_BROADCAST = {"aac", "aac_latm", "ac3", "eac3", "dts", "truehd", "mp2", "mp3", "opus", "pcm_bluray", "s302m"}
_BROADCAST |= {"dvb_subtitle", "dvb_teletext", "hdmv_pgs_subtitle", "hdmv_text_subtitle", ""}  # "" is unknown here
_PLAIN_LAYOUTS = {"1 channels": "mono", "2 channels": "stereo"}  # MP4 must name the speakers of PCM sound


def transcode(
    clip: Clip, file: Path, suffix: str, luts: FrameLuts, encoding: Encoding, lose: Callable[[list[str]], None]
) -> list[str]:
    """Write `file` in the container that `suffix` stands for, and return remarks for the user.

    Before the first frame, `lose` hears of what is known not to fit.
    """
    container = CONTAINERS[suffix]
    with clip.path.open("rb") as source:
        with parsing():
            movie = Movie(source) if clip.is_quicktime and container in _QUICKTIME else None
            chunks = riff.extra_chunks(source) if clip.is_avi and container == "avi" else []
        with av.open(str(file.absolute()), "w", container, **RAW_TAGS) as output:
            output.metadata.update(clip.container.metadata | ({"creation_time": clip.created} if clip.created else {}))
            if not movie:
                output.set_chapters(clip.container.chapters())
            dropped: list[str] = []
            streams, grafts = _add_streams(output, clip, movie, encoding, dropped)
            lose(dropped)
            output.container_options.update(_muxer_options(clip, suffix, movie, bool(grafts), chunks))
            output.start_encoding()
            notes = _write_packets(clip, output, streams, luts)
        with file.open("r+b") as written, parsing():
            if movie:
                movie.graft(written, clip.stream.id, grafts)
            elif chunks:
                riff.graft(written, chunks)
    return notes


def _muxer_options(
    clip: Clip, suffix: str, movie: Movie | None, has_grafts: bool, chunks: list[riff.Chunk]
) -> dict[str, str]:
    options: dict[str, int] = {}
    if CONTAINERS[suffix] in _QUICKTIME:
        ticks = clip.time_base.denominator  # Edit lists count in this unit. A grafted track brings its own along.
        options["movie_timescale"] = movie.timescale if movie and has_grafts else ticks * -(-10000 // ticks)
    if movie:
        options |= {"use_stream_ids_as_track_ids": 1, "write_tmcd": 0}
    if CONTAINERS[suffix] == "mpegts":
        options["mpegts_m2ts_mode"] = int(suffix != ".ts")
    if chunks:
        options["metadata_header_padding"] = riff.room_for(chunks)
    return {name: str(value) for name, value in options.items()}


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
            if isinstance(stream, av.AudioStream) and (plain := _PLAIN_LAYOUTS.get(stream.codec_context.layout.name)):
                stream.codec_context.layout = av.AudioLayout(plain)
            if output.format.name == "avi" and _codec_of(source) in ("mp2", "mp3", "ac3"):
                _count_in_frames(cast(av.AudioStream, stream))
        elif source.type == "audio" and not is_unknown:
            problem = f"{output.format.name} cannot hold its {_codec_of(source)} sound"
            raise WBLUTError(problem + _better_choice(source, clip.path.suffix.lower()))
        else:
            dropped.append(name_of(source))
            continue
        stale = OWN_TAGS if source is clip.stream else ()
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
    if container == "mpegts" and source.type in ("audio", "subtitle") and _codec_of(source) not in _BROADCAST:
        return False  # it takes anything, as private data that no player reads
    with suppress(ValueError, av.FFmpegError), av.open(io.BytesIO(), "w", container, **RAW_TAGS) as trial:
        trial.add_stream_from_template(source, opaque=True).metadata.update(source.metadata)
        if container != "mxf":  # which must start with video
            trial.start_encoding()
        return True
    return False


def _count_in_frames(sound: av.AudioStream) -> None:
    """With its old block size, an AVI would time this sound wrongly. Only opening the codec sets that option."""
    sound.codec_context.options = {"block_align": "0"}
    sound.codec_context.open()


def _codec_of(stream: Stream) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else ""


def _better_choice(sound: Stream, own_suffix: str) -> str:
    candidates = dict.fromkeys([own_suffix, ".mp4", ".mov", ".mkv", ".avi"])
    suffixes = [suffix for suffix in candidates if suffix in CONTAINERS and _fits(sound, CONTAINERS[suffix])]
    return f": choose a {' or '.join(suffixes[:2])} file" if suffixes else ""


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
    last_ticks: dict[int, int] = {}
    for item in _corrected(clip, luts):
        if isinstance(item, av.VideoFrame):
            output.mux(feed.encode(item))
        elif item.stream_index in streams:
            item.stream = stream = streams[item.stream_index]
            if output.format.name == "avi" and stream.type == "audio":
                _keep_rising(item, stream, last_ticks)
            output.mux(item)
    output.mux(feed.encode(None))
    if feed.has_scaled:
        notes.append("its frames change size, and are all scaled to the first one's")
    return notes


def _keep_rising(packet: av.Packet, stream: Stream, last_ticks: dict[int, int]) -> None:
    """AVI counts sound in a unit worked out from its bit rate, in which two ADPCM packets may round to one time."""
    index, unit = stream.index, stream.time_base
    if packet.dts is not None and unit:
        tick = round(packet.dts * packet.time_base / unit)
        packet.pts = packet.dts = last_ticks[index] = max(tick, last_ticks.get(index, tick - 1) + 1)
        packet.time_base, packet.duration = unit, 0
