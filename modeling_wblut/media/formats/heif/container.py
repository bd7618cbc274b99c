"""The container of HEIC and AVIF (ISO/IEC 23008-12): items, their properties and the references between them."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import NamedTuple

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.boxes import Box, split_boxes

REBUILT = (b"pitm", b"iinf", b"iloc", b"iref", b"iprp", b"idat")
_SHARED_BYTES, _LEAST_EXTENT = 1 << 26, 256  # Items may share bytes, as equal tiles do, but not without end.
# Samsung's trailer gives the motion video's offset from the start of the file.
VIDEO_OFFSET = re.compile(rb"(?<=MotionPhoto_Datampv2)....", re.DOTALL)


class Property(NamedTuple):
    name: bytes
    body: bytes
    essential: bool = False


class Reference(NamedTuple):
    type: bytes
    source: int
    targets: list[int]


@dataclass
class Item:
    """A picture, tile or block of metadata. `label` is the rest of its entry: its name and any content type."""

    type: bytes
    data: bytes = b""
    properties: list[Property] = field(default_factory=list)
    label: bytes = b"\0"
    flags: int = 0  # 1 means hidden.
    inline: bool = False  # Whether the data lies in the meta box.

    def find(self, name: bytes, *prefixes: bytes) -> bytes | None:
        """The body of its first property of this name that starts with one of the prefixes, if any are given."""
        return next((p.body for p in self.properties if p.name == name and p.body.startswith(prefixes or b"")), None)

    @property
    def size(self) -> tuple[int, int]:
        return struct.unpack_from(">4xII", self.find(b"ispe") or b"")


@dataclass
class Container:
    """A whole file. Boxes that are not about items, such as a motion video, are kept as they are."""

    boxes: list[Box]
    meta: list[Box]
    items: dict[int, Item]
    references: list[Reference]
    primary: int
    trailer: bytes = b""

    def targets(self, kind: bytes, source: int) -> list[int]:
        return [target for link in self.references if link[:2] == (kind, source) for target in link.targets]

    def sources(self, kind: bytes, target: int) -> list[int]:
        return [link.source for link in self.references if link.type == kind and target in link.targets]

    def with_inputs(self, numbers: Iterable[int]) -> list[int]:
        """These items and all that they are derived from, such as a grid's tiles."""
        found = list(numbers)
        for number in found:
            found += [target for target in self.targets(b"dimg", number) if target not in found]
        return found

    def copy(self) -> "Container":
        items = {number: replace(item, properties=list(item.properties)) for number, item in self.items.items()}
        return replace(self, items=items, references=list(self.references))

    def add(self, item: Item) -> int:
        """Add an item and return its number. Groups share the items' numbering."""
        groups = [group for box in self.meta if box.name == b"grpl" for group in split_boxes(box.body)[0]]
        number = 1 + max([*self.items, *(int.from_bytes(group.body[4:8]) for group in groups)])
        self.items[number] = item
        return number

    def __bytes__(self) -> bytes:
        head, rest = bytes(self.boxes[0]), [box for box in self.boxes[1:] if box.name not in (b"meta", b"mdat")]
        media = bytes(Box(b"mdat", b"".join(item.data for item in self.items.values() if not item.inline)))
        meta = self._meta_box(len(head) + len(self._meta_box(0)) + 8)
        position, moved = len(head) + len(meta) + len(media), {}
        for box in rest:
            moved[box.start.to_bytes(4)] = (position + 8).to_bytes(4)
            position += 8 + len(box.body)
        tail = b"".join([*map(bytes, rest), self.trailer])
        return b"".join([head, meta, media, VIDEO_OFFSET.sub(lambda match: moved.get(match[0], match[0]), tail)])

    def _meta_box(self, media_start: int) -> bytes:
        if max(self.items) > 0xFFFF:
            raise WBLUTError("files with item numbers above 65535 are not supported")
        entries, places, inline, count = b"", b"", b"", len(self.items).to_bytes(2)
        for number, item in self.items.items():
            entry = struct.pack(">IH2x4s", 2 << 24 | item.flags, number, item.type) + item.label
            entries += bytes(Box(b"infe", entry))
            extent = struct.pack(">II", len(inline) if item.inline else media_start, len(item.data))
            places += struct.pack(">HH2xH", number, item.inline, bool(item.data)) + (extent if item.data else b"")
            if item.inline:
                inline += item.data
            else:
                media_start += len(item.data)
        links = (
            Box(kind, struct.pack(f">HH{len(targets)}H", source, len(targets), *targets))
            for kind, source, targets in self.references
        )
        boxes = [box for box in self.meta if box.name == b"hdlr"]
        boxes += [Box(b"pitm", bytes(4) + self.primary.to_bytes(2)), Box(b"iinf", bytes(4) + count + entries)]
        if self.references:
            boxes.append(Box(b"iref", bytes(4) + b"".join(map(bytes, links))))
        boxes.append(self._property_box())
        if inline:
            boxes.append(Box(b"idat", inline))
        boxes += [Box(b"iloc", b"\1\0\0\0\x44\0" + count + places)]
        boxes += [box for box in self.meta if box.name not in (b"hdlr", *REBUILT)]
        return bytes(Box(b"meta", bytes(4) + b"".join(map(bytes, boxes))))

    def _property_box(self) -> Box:
        owners = {number: item.properties for number, item in sorted(self.items.items()) if item.properties}
        distinct = dict.fromkeys(Box(*prop[:2]) for properties in owners.values() for prop in properties)
        index, width = {box: place for place, box in enumerate(distinct, 1)}, 1 + (len(distinct) > 127)
        table = struct.pack(">II", width - 1, len(owners))
        for number, properties in owners.items():
            table += struct.pack(">HB", number, len(properties))
            table += b"".join((p.essential << 8 * width - 1 | index[Box(*p[:2])]).to_bytes(width) for p in properties)
        return Box(b"iprp", bytes(Box(b"ipco", b"".join(map(bytes, distinct)))) + bytes(Box(b"ipma", table)))


class _Fields:
    """Reads a full box's big-endian integers in turn."""

    def __init__(self, body: bytes, full: bool = True) -> None:
        self.stream = BytesIO(body)
        self.version, self.flags = (self(1), self(3)) if full else (0, 0)

    def __call__(self, size: int) -> int:
        raw = self.stream.read(size)
        if len(raw) < size:
            raise EOFError("a box ends early")
        return int.from_bytes(raw)


def parse(data: bytes) -> Container:
    """Read a file's boxes and items."""
    boxes, trailer = split_boxes(data)
    meta = split_boxes(next((box.body for box in boxes if box.name == b"meta"), b"")[4:])[0]
    parts = {box.name: box.body for box in meta}
    if not {b"pitm", b"iinf", b"iloc", b"iprp"} <= parts.keys():
        if {b"moov", b"mdat"} <= {box.name for box in boxes}:
            raise WBLUTError("an image sequence without a still picture is not supported")
        raise WBLUTError("the file is truncated, or holds no still picture")
    items = {}
    for entry in split_boxes(parts[b"iinf"][8 if parts[b"iinf"][0] else 6 :])[0]:
        read = _Fields(entry.body)
        number, _ = read(4 if read.version > 2 else 2), read(2)
        items[number] = Item(read(4).to_bytes(4), label=read.stream.read(), flags=read.flags)
    _read_locations(parts[b"iloc"], items, data, parts.get(b"idat", b""))
    _read_properties(parts[b"iprp"], items)
    references, links = [], parts.get(b"iref", bytes(4))
    for box in split_boxes(links[4:])[0]:
        read, width = _Fields(box.body, full=False), 4 if links[0] else 2
        references.append(Reference(box.name, read(width), [read(width) for _ in range(read(2))]))
    return Container(boxes, meta, items, references, int.from_bytes(parts[b"pitm"][4:]), trailer)


def _read_locations(body: bytes, items: dict[int, Item], file: bytes, inline: bytes) -> None:
    read = _Fields(body)
    (offset_size, length_size), (base_size, index_size) = divmod(read(1), 16), divmod(read(1), 16)
    width, room = 4 if read.version > 1 else 2, _SHARED_BYTES + len(file)
    for _ in range(read(width)):
        item, method, elsewhere, base = items[read(width)], read(2 if read.version else 0), read(2), read(base_size)
        if method > 1 or elsewhere:
            raise WBLUTError("items that are stored in other items or files are not supported")
        source, item.inline = inline if method else file, bool(method)
        for _ in range(read(2)):
            _, start, length = read(index_size if read.version else 0), base + read(offset_size), read(length_size)
            if start + length > len(source):
                raise WBLUTError("the file is truncated")
            if (room := room - max(length or len(source) - start, _LEAST_EXTENT)) < 0 or len(item.data) > len(source):
                raise WBLUTError("the file is damaged: its items claim more bytes than it has")
            item.data += source[start : start + length if length else None]


def _read_properties(body: bytes, items: dict[int, Item]) -> None:
    container, *tables = split_boxes(body)[0]
    properties = split_boxes(container.body)[0]
    for table in (box for box in tables if box.name == b"ipma"):
        read = _Fields(table.body)
        width = 1 + (read.flags & 1)
        for _ in range(read(4)):
            item = items.get(read(4 if read.version else 2), Item(b"none"))
            for _ in range(read(1)):
                essential, index = divmod(read(width), 1 << 8 * width - 1)
                item.properties += [Property(*properties[index - 1][:2], bool(essential))] if index else []
