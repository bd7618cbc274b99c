"""Set up the encoder that makes a clip's video again, as much like the source as it can."""

import io
import os
import re
import struct
from contextlib import suppress
from fractions import Fraction
from typing import cast

import av
from av.codec.context import Flags
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from modeling_wblut.errors import WBLUTError

from .bitstream import camera_notes, has_avchd_note
from .clip import Clip
from .encoding import PRESETS, Encoding
from .frame import FULL_RANGE, LIMITED_RANGE, has_alpha, is_full_range
from .ycbcr import BT709, RGB, UNSPECIFIED

os.environ.setdefault("SVT_LOG", "0")  # or the AV1 encoder prints its settings

_ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "av1": "libsvtav1",
    "vp9": "libvpx-vp9",
    "vp8": "libvpx",
    "prores": "prores_ks",
}
_QUANTIZED = ("mjpeg", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v2", "msmpeg4v3", "wmv1", "wmv2", "flv1", "h263")
_LOSSLESS = ("ffv1", "ffvhuff", "huffyuv", "magicyuv", "png", "qtrle", "rawvideo", "utvideo", "v210")
_KEPT = (*_ENCODERS, *_QUANTIZED, *_LOSSLESS, "dnxhd", "cfhd", "dvvideo")
_SELF_DESCRIBING = ("h264", "hevc", "av1", "vp9", "mjpeg")  # the stream states its range, in any container
_ALWAYS_LIMITED = ("prores", "dnxhd", "dvvideo", "mpeg1video", "mpeg2video")
_DECLARE_RANGE = ("mp4", "matroska", "webm")
_LOSSLESS_MODES = {"h264": {"qp": 0}, "hevc": {}, "vp9": {"lossless": 1}}
# The default CRF, and the coarsest quantiser allowed with it: CRF alone lets grain and fast motion fall under 40 dB.
_QUALITY = {"h264": (17, 20), "hevc": (17, 20), "av1": (12, 12), "vp9": (10, 10), "vp8": (4, 8)}
_PRORES_TAGS = ("apco", "apcs", "apcn", "apch", "ap4h", "ap4x")  # in the order of the encoder's profiles
_SITINGS = {b"\1\1": "topleft", b"\1\2": "left", b"\2\1": "top", b"\2\2": "center"}
_KEY_FRAME_SECONDS = 2


def add_encoder(output: OutputContainer, clip: Clip, encoding: Encoding, dropped: list[str]) -> av.VideoStream:
    """Add the video stream. What it cannot keep is appended to `dropped`."""
    container = output.format.name
    codec = encoding.codec or clip.codec
    if codec not in _KEPT or not _fits(codec, output):
        if encoding.codec:
            raise WBLUTError(f"{codec} cannot be written into {container}: choose another codec or kind of file")
        codec = "vp9" if container == "webm" else "h264"
        dropped.append(f"the codec {clip.codec} (it is now {codec})")

    first, source = clip.first, clip.stream
    name = "libx264rgb" if codec == clip.codec == "h264" and first.format.is_rgb else _ENCODERS.get(codec, codec)
    format = _pixel_format(name, first.format)
    if format.components[0].bits < first.format.components[0].bits and not codec == clip.codec == "prores":
        dropped.append(f"{first.format.components[0].bits}-bit depth")  # ProRes 4444 decodes to 12 bits, from any

    time_base = 1 / clip.rate if codec in _QUANTIZED else source.time_base  # these encoders can only count frames
    stream = cast(av.VideoStream, output.add_stream(name, clip.rate, time_base=time_base))
    stream.time_base, context = source.time_base, stream.codec_context
    context.width, context.height = first.width, first.height
    context.pix_fmt, context.thread_type = format.name, "AUTO"
    context.options = {**_options(codec, clip, encoding, format), **_chroma_siting(source)}
    if container == "avi" or codec in _QUANTIZED:  # neither has a place for the times of reordered frames
        context.max_b_frames = 0
    context.color_primaries, context.color_trc = first.color_primaries, first.color_trc
    context.colorspace, context.color_range = first.colorspace, first.color_range
    if format.is_rgb != (first.format.is_rgb or first.format.has_palette):
        context.colorspace, context.color_range = (RGB, FULL_RANGE) if format.is_rgb else (BT709, LIMITED_RANGE)
    elif is_full_range(first):  # levels that the file cannot declare would be shown with too much contrast
        is_declared = codec in _SELF_DESCRIBING or (container in _DECLARE_RANGE and codec not in _ALWAYS_LIMITED)
        context.color_range = FULL_RANGE if is_declared else LIMITED_RANGE
    tags = {first.color_primaries, first.color_trc, first.colorspace}
    if (
        container in ("mp4", "mov")
        and codec not in _SELF_DESCRIBING
        and (tags != {UNSPECIFIED} or is_full_range(first))
    ):
        output.container_options["movflags"] = "write_colr"  # unasked, FFmpeg does so only if all three tags are set
    if source.sample_aspect_ratio:
        context.sample_aspect_ratio = source.sample_aspect_ratio
    context.field_order = source.codec_context.field_order
    if first.interlaced_frame and codec in ("h264", "mpeg2video", "mpeg4", "prores", "dnxhd"):
        context.flags |= Flags.interlaced_dct | Flags.interlaced_me
    if codec == "hevc" and container in ("mp4", "mov"):
        context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default, hev1
    if clip.matrix is not None:
        if container in ("mp4", "mov", "3gp", "matroska", "webm"):
            stream.set_display_matrix(clip.matrix.tolist())
        elif clip.display.orientation != 1:
            raise WBLUTError(f"{container} cannot hold the video's rotation: choose a .mp4, .mov or .mkv file")
    try:
        context.open()
    except av.FFmpegError as error:
        problem = f"{first.width}×{first.height} {format.name} cannot be encoded as {codec}"
        raise WBLUTError(f"{problem}: choose another codec") from error
    return stream


class Feed:
    """Gives an encoder its frames, and its packets the frames' times."""

    def __init__(self, stream: av.VideoStream, time_base: Fraction) -> None:
        self._stream, self._time_base, self._reformatter = stream, time_base, VideoReformatter()
        self._counts_frames, self._frames = stream.codec_context.time_base != time_base, 0
        self._times: dict[int | None, tuple[int | None, int]] = {}  # encoders do not pass durations on
        self.has_scaled = False

    def encode(self, frame: av.VideoFrame | None) -> list[av.Packet]:
        """None ends the video."""
        packets = self._stream.encode(None if frame is None else self._prepared(frame))
        for packet in packets:
            packet.pts, packet.duration = self._times.pop(packet.pts, (packet.pts, 0))
            # x265 makes up the times of decoding if it gets too few frames to reorder.
            if self._counts_frames or (frame is None and self._frames <= 2):
                packet.dts, packet.time_base = packet.pts, self._time_base
        return packets

    def _prepared(self, frame: av.VideoFrame) -> av.VideoFrame:
        context, times = self._stream.codec_context, (frame.pts, frame.duration)
        is_scaled = (frame.width, frame.height) != (context.width, context.height)
        self.has_scaled |= is_scaled
        is_narrowed = context.color_range == LIMITED_RANGE and is_full_range(frame)
        if is_scaled or is_narrowed or frame.format.name != context.pix_fmt:
            matrix = context.colorspace if frame.format.is_rgb and context.colorspace == BT709 else None
            frame = self._reformatter.reformat(
                frame,
                context.width,
                context.height,
                context.pix_fmt,
                dst_colorspace=matrix,
                src_color_range=FULL_RANGE if is_narrowed else None,
                dst_color_range=context.color_range,
            )
        frame.pict_type = PictureType.NONE  # or the encoder would copy the source's frame types
        if self._counts_frames:
            frame.pts, frame.time_base = self._frames, context.time_base
        self._frames += 1
        self._times[frame.pts] = times
        return frame


def _fits(codec: str, output: OutputContainer) -> bool:
    container = output.format.name
    if container == "mpegts":  # it takes anything, as private data that no player reads
        return codec in ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4")
    with suppress(ValueError), av.open(io.BytesIO(), "w", container) as trial:
        trial.add_stream(_ENCODERS.get(codec, codec))
        return container != "mov" or codec not in ("vp8", "vp9", "av1")
    return False


def _chroma_siting(source: av.VideoStream) -> dict[str, str]:
    """PyAV does not tell where the chroma samples lie, but a Matroska header written for the stream does."""
    header = io.BytesIO()
    with suppress(ValueError, av.FFmpegError), av.open(header, "w", "matroska") as trial:
        trial.add_stream_from_template(source, opaque=True)
        trial.start_encoding()
    found = re.search(rb"\x55\xb7\x81([\1\2])\x55\xb8\x81([\1\2])", header.getvalue())
    return {"chroma_sample_location": _SITINGS[found[1] + found[2]]} if found else {}


def _pixel_format(encoder: str, source: av.VideoFormat) -> av.VideoFormat:
    formats = av.Codec(encoder, "w").video_formats or [source]
    if source.name in [format.name for format in formats]:
        return source
    if source.is_rgb and encoder in ("libx264", "libx265", "libvpx-vp9"):  # few players show RGB in these
        formats = [format for format in formats if not format.is_rgb]
    return av.codec.find_best_pix_fmt_of_list(formats, source, has_alpha(source))[0] or source


def _options(codec: str, clip: Clip, encoding: Encoding, format: av.VideoFormat) -> dict[str, str]:
    options: dict[str, object] = {}
    effort, deep = PRESETS.index(encoding.preset), format.components[0].bits - 8
    is_lossless = clip.is_lossless and codec in _LOSSLESS_MODES and encoding.crf is None
    if is_lossless:
        options = {**_LOSSLESS_MODES[codec], "g": max(1, round(_KEY_FRAME_SECONDS * clip.rate))}
    elif codec in _QUALITY:
        crf, coarsest = _QUALITY[codec]
        options = {"crf": encoding.crf or crf, "g": max(1, round(_KEY_FRAME_SECONDS * clip.rate))}
        if encoding.crf is None:
            options["qmax"] = coarsest + (6 * deep if codec == "h264" else 0)  # x264 counts from the deepest step
    hdr10 = _hdr10(clip, codec)
    if codec in ("h264", "hevc") and (camera_notes(clip.first) or has_avchd_note(clip.first_packet)):
        options["udu_sei"] = 1
    if codec == "h264":
        options |= {"preset": encoding.preset, "x264-params": ":".join(hdr10)}
    elif codec == "hevc":
        parameters = ["log-level=none", f"lossless={int(is_lossless)}", *hdr10]
        options |= {"preset": encoding.preset, "a53cc": 1, "x265-params": ":".join(parameters)}
    elif codec == "av1":
        options |= {"preset": 12 - effort, "svtav1-params": ":".join(hdr10)}
    elif codec in ("vp8", "vp9"):
        options |= {"cpu-used": 8 - effort, "qmin": 0, "b": "1G" if codec == "vp8" else 0, "auto-alt-ref": 0}
        options |= {"row-mt": 1} if codec == "vp9" else {}
    elif codec in _QUANTIZED:
        options = {
            "qmin": 1,
            "qmax": 1 if codec == "mjpeg" else 2,
            "flags": "+qscale",
            "b": "50M",
            "bt": "50M",
            "strict": "unofficial",
        }
    elif codec == "prores":
        tag = clip.stream.codec_context.codec_tag if clip.codec == "prores" else ""
        profile = _PRORES_TAGS.index(tag) if tag in _PRORES_TAGS else 4 if "444" in format.name else 3
        options = {"profile": profile}
    elif codec == "dnxhd":
        options = {"profile": "dnxhr_" + ("hq" if not deep else "hqx" if "422" in format.name else "444")}
    return {name: str(value) for name, value in options.items() if value != ""}


def _hdr10(clip: Clip, codec: str) -> list[str]:
    """The source's mastering display and light levels, as parameters of x264, x265 or SVT-AV1."""
    parameters = []
    if data := clip.side_data.get("MASTERING_DISPLAY_METADATA"):
        *fractions, has_primaries, has_luminance = struct.unpack_from("22i", data)
        if has_primaries and has_luminance:
            *xy, low, high = (top / (bottom or 1) for top, bottom in zip(fractions[::2], fractions[1::2], strict=True))
            values = [*xy[2:6], *xy[:2], *xy[6:], high, low]
            if codec != "av1":
                values = [round(value * (50000 if i < 8 else 10000)) for i, value in enumerate(values)]
            name = "master-display" if codec == "hevc" else "mastering-display"
            parameters.append(name + "=G({},{})B({},{})R({},{})WP({},{})L({},{})".format(*values))
    if data := clip.side_data.get("CONTENT_LIGHT_LEVEL"):
        name = {"hevc": "max-cll", "av1": "content-light"}.get(codec, "cll")
        parameters.append(name + "={},{}".format(*struct.unpack_from("2I", data)))
    return parameters
