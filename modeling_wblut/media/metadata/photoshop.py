"""Photoshop's image resources, the wrapper in which JPEG and TIFF files keep IPTC."""

import struct

_IPTC, _PATHS = 0x0404, range(2000, 3000)


def _by_number(resources: bytes) -> dict[int, bytes]:
    found, position = {}, 0
    while resources.startswith(b"8BIM", position) and position + 12 <= len(resources):
        start = position + 10 + (resources[position + 6] + 2 & ~1)  # Past a Pascal name, padded to even length.
        size = int.from_bytes(resources[start - 4 : start])
        found[int.from_bytes(resources[position + 4 : position + 6])] = resources[start : start + size]
        position = start + size + size % 2
    return found


def read_iptc(resources: bytes) -> bytes | None:
    """The IPTC block among the resources, if any."""
    return _by_number(resources).get(_IPTC)


def has_paths(resources: bytes) -> bool:
    """Whether someone has drawn paths, such as a product's outline."""
    return any(number in _PATHS for number in _by_number(resources))


def wrap_iptc(iptc: bytes) -> bytes:
    """Resources that hold only this IPTC block."""
    return struct.pack(">4sH2xI", b"8BIM", _IPTC, len(iptc)) + iptc + bytes(len(iptc) % 2)
