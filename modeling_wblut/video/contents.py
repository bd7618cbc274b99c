"""What a video file holds, to compare an original with the file made from it.

All that is found counts, known or not, but for what is listed here as layout. So a loss that nobody foresaw shows too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from av.stream import Stream

from . import riff
from .bitstream import camera_notes, dv_date, has_avchd_note
from .clip import Clip, is_cover, parsing
from .frame import has_alpha, is_full_range
from .quicktime import Movie
from .ycbcr import UNSPECIFIED, luma_weights

# Tags that describe the file's making or its layout, which a new file states for itself.
OWN_TAGS = ("bps", "duration", "number_of_", "_statistics_", "encoder")
_LAYOUT_TAGS: tuple[str, ...] = (*OWN_TAGS, "software", "major_brand", "minor_version", "compatible_brands")
_LAYOUT_TAGS += ("handler_name", "vendor_id", "datasize", "videosize", "audiosize")
_LAYOUT_TAGS += ("alpha_mode", "mimetype", "filename", "wm/encodingsettings", "wmfsdk", "isvbr", "vbr peak", "buffer a")
_LAYOUT_TAGS += ("deviceconformance", "aspectratio", "has", "last", "canseek", "metadatacreator", "metadatadate")
_LAYOUT_TAGS += ("uid", "generation_uid", "operational_pattern", "application_platform", "toolkit_version")
_LAYOUT_TAGS += ("product_uid", "product_version", "material_package_umid", "file_package_umid", "track_name")
_FIRST_PACKETS = 32  # more than an encoder reorders
_DATE_TAGS = ("creation_time", "modification_date")
_DATE = "the recording date"

_SIDE_DATA = {
    "DOVI_RPU_BUFFER": "Dolby Vision data",
    "DOVI_METADATA": "Dolby Vision data",
    "DYNAMIC_HDR_PLUS": "HDR10+ data",
    "DYNAMIC_HDR_VIVID": "HDR Vivid data",
    "MASTERING_DISPLAY_METADATA": "HDR mastering levels",
    "CONTENT_LIGHT_LEVEL": "HDR light levels",
    "AMBIENT_VIEWING_ENVIRONMENT": "the HDR viewing environment",
    "ICC_PROFILE": "the ICC profile",
    "S12M_TIMECODE": "timecodes inside the frames",
    "A53_CC": "closed captions",
    "SPHERICAL": "the 360° projection",
    "STEREO3D": "the stereo layout",
    "EXIF": "the frames' EXIF data",
}
# The old encoder's own. User data and the display matrix are compared apart.
_CODING_DATA = ("SEI_UNREGISTERED", "DISPLAYMATRIX", "PANSCAN", "GOP_TIMECODE", "FILM_GRAIN_PARAMS", "VIDEO_ENC_PARAMS")
_BOX_NAMES = {
    "C2PA": "the Content Credentials",
    "XMP": "the XMP data",
    "IDIT": _DATE,
    "lhvC": "the second eye's view",
    "dvcC": "Dolby Vision data",
    "dvvC": "Dolby Vision data",
    "amve": "the HDR viewing environment",
    "sv3d": "the 360° projection",
    "st3d": "the stereo layout",
}
LOSSLESS = "lossless compression"
_TRAILER = "the camera's data after the end of the video"
# No new file can hold these, so there is no need to make one to find out.
NEVER_KEPT = ("Dolby Vision data", "HDR10+ data", "HDR Vivid data", _BOX_NAMES["lhvC"], _BOX_NAMES["C2PA"], _TRAILER)


@dataclass
class Track:
    kind: str
    packets: int = 0
    size: int = 0

    def is_within(self, other: "Track") -> bool:
        """Containers pack sound in their own ways, which changes the count or the size, but not both."""
        return self.kind == other.kind and (other.packets >= self.packets or other.size >= self.size)


@dataclass(frozen=True)
class Contents:
    """`facts` and `tracks` go by their names for the user. `tags` are (key, value) pairs, from anywhere in the file."""

    facts: dict[str, object]
    tags: set[tuple[str, str]]
    tracks: dict[str, Track]
    frames: int

    def lost_in(self, new: "Contents") -> list[str]:
        """The names of what `new` lacks, or has in another form."""
        lost = [name for name, value in self.facts.items() if new.facts.get(name) != value]
        values = {value for _, value in new.tags}  # containers differ in what they call a tag
        if keys := sorted({key for key, value in self.tags if value not in values}):
            lost.append(f"the tag{'s' * (len(keys) > 1)} {' and '.join(keys)}")
        unmatched = list(new.tracks.values())
        for name, track in self.tracks.items():
            if match := next(filter(track.is_within, unmatched), None):
                unmatched.remove(match)
            else:
                lost.append(name)
        if new.frames < self.frames:
            lost.append(f"{self.frames - new.frames} of its {self.frames} frames")
        return lost


def read_contents(clip: Clip) -> Contents:
    """Read a whole file, and refuse a damaged one. No frame is decoded, and the clip's pass is not used up."""
    with parsing():
        tags = {pair for owner in (clip.container, *clip.container.streams) for pair in _tags(owner.metadata)}
        dates = {pair for pair in tags if pair[0] in _DATE_TAGS}  # each container words a date in its own way
        is_dated = clip.created or any(value[:10] > "1970-01-01" for _, value in dates)  # that one means unknown
        facts = dict(_picture(clip)) | dict(_file_parts(clip)) | ({_DATE: True} if is_dated else {})
        if chapters := clip.container.chapters():
            facts["the chapters"] = len(chapters)
            tags |= {pair for chapter in chapters for pair in _tags(chapter["metadata"])}
        frames, tracks = 0, [Track(_kind(stream)) for stream in clip.container.streams]
        has_begun = False  # frames before the first key frame were never to be seen
        for packet in clip.packets():
            if packet.stream_index == clip.stream.index and (has_begun := has_begun or packet.is_keyframe):
                frames += not packet.is_discard
            if frames < _FIRST_PACKETS and has_avchd_note(bytes(packet)):
                facts["the recording date and the camera's make (AVCHD)"] = True
            tracks[packet.stream_index].packets += 1
            tracks[packet.stream_index].size += packet.size
        others = {name_of(one): tracks[one.index] for one in clip.container.streams if one is not clip.stream}
        return Contents(facts, tags - dates, others, frames)


def name_of(stream: Stream) -> str:
    return f"track {stream.index} ({_kind(stream)})"


def _kind(stream: Stream) -> str:
    return "cover picture" if is_cover(stream) else stream.type


def _tags(metadata: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key, value in metadata.items():
        if value.strip() and value != "und" and not key.lower().startswith(_LAYOUT_TAGS):
            yield key.lower(), value.strip()


def _picture(clip: Clip) -> Iterator[tuple[str, object]]:
    first = clip.first
    if has_alpha(first.format):
        yield "transparency", True
    if clip.display.orientation != 1:
        yield "the rotation", clip.display.orientation
    if first.interlaced_frame:
        yield "interlacing", True
    if clip.is_lossless:
        yield LOSSLESS, True
    if (aspect := clip.stream.sample_aspect_ratio) and abs(aspect - 1) > 0.01:
        yield "the pixels' aspect ratio", round(float(aspect), 2)
    if is_full_range(first):
        yield "the full range of levels", True
    if (first.color_primaries, first.color_trc) != (UNSPECIFIED, UNSPECIFIED):
        yield "the colour space's tags", (first.color_primaries, first.color_trc)
    if not (first.format.is_rgb or first.format.has_palette):
        yield "the colour matrix's tag", luma_weights(clip.poster().matrix)
    for kind in sorted(clip.side_data.keys() - set(_CODING_DATA)):
        yield _SIDE_DATA.get(kind, f"the frames' {kind.lower().replace('_', ' ')} data"), True
    for note in camera_notes(first):
        yield f"the camera's data inside the frames ({note[:4].hex()})", note
    if clip.codec == "dvvideo" and (date := dv_date(clip.first_packet)):
        yield "the recording date inside the DV frames", date


def _file_parts(clip: Clip) -> Iterator[tuple[str, object]]:
    """What FFmpeg does not read."""
    with clip.path.open("rb") as file:
        names = []
        if clip.is_quicktime:
            names = Movie(file).extra_boxes(clip.stream.id)
        elif clip.is_avi:
            chunks = [chunk for chunk in riff.extra_chunks(file) if chunk.name != b"strn"]  # that is a tag
            names = [chunk.name.decode("latin-1") for chunk in chunks if chunk.path[:1] != ((b"INFO", 0),)]
    for name in names:
        yield _BOX_NAMES.get(name, f"the camera's {name.strip()} data"), True
    if clip.has_trailer:
        yield _TRAILER, True
