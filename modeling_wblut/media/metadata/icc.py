"""ICC profiles (ICC.1:2022): writing one, and CMYK or Lab to sRGB. `spaces.from_icc` reads one."""

import struct
from typing import Any

import numpy as np

from modeling_wblut.spaces import D50, D50_TO_SRGB, RELATIVE_COLORIMETRIC, SRGB, ColorSpace

_BLACK_POINT_COMPENSATION = 0x2000


def to_icc(space: ColorSpace) -> bytes:
    """A version 2 display profile for an SDR space of three primaries and one curve."""

    def xyz(values: np.ndarray) -> bytes:
        return b"XYZ \0\0\0\0" + np.rint(values * 65536).astype(">i4").tobytes()

    name = b"sRGB\0" if space is SRGB else b"RGB\0"
    ramp = space.decode(np.linspace([0] * 3, [1] * 3, 1024))[:, 1].clip(0, 1)
    curve = struct.pack(">4s4xI", b"curv", len(ramp)) + np.rint(ramp * 65535).astype(">u2").tobytes()
    red, green, blue = space.decode(np.eye(3)) @ np.linalg.inv(D50_TO_SRGB).T
    tags = {b"desc": struct.pack(">4s4xI", b"desc", len(name)) + name.ljust(84, b"\0"), b"cprt": b"text\0\0\0\0CC0\0"}
    tags |= {b"wtpt": xyz(D50), b"rXYZ": xyz(red), b"gXYZ": xyz(green), b"bXYZ": xyz(blue)}
    tags |= dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], curve)
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for signature, tag in tags.items():
        body += b"" if body.endswith(tag) else tag
        table += struct.pack(">4sII", signature, start + len(body) - len(tag), len(tag))
    header = struct.pack(">I4xI12s6H4s", start + len(body), 0x02400000, b"mntrRGB XYZ ", 2000, 1, 1, 0, 0, 0, b"acsp")
    return (header.ljust(68, b"\0") + xyz(D50)[8:]).ljust(128, b"\0") + table + body


def cmyk_to_srgb(inks: np.ndarray, profile: bytes | None) -> np.ndarray:
    """(H, W, 4) unsigned inks, 0 for bare paper, to sRGB of the same type. Without a profile, inks are ideal."""
    if profile is None or profile[16:20] != b"CMYK":
        paper = ~inks
        return np.rint(paper[..., :3] * (paper[..., 3:] / np.float32(np.iinfo(inks.dtype).max))).astype(inks.dtype)
    from imagecodecs import cms_profile, cms_transform

    options: dict[str, Any] = {"intent": RELATIVE_COLORIMETRIC, "flags": _BLACK_POINT_COMPENSATION}
    inks = np.ascontiguousarray(inks)
    return cms_transform(inks, profile, cms_profile("srgb"), colorspace="cmyk", outcolorspace="rgb", **options)


def d50_lab_to_srgb(lab: np.ndarray) -> np.ndarray:
    """(H, W, 3) float CIELAB under D50, the ICC's white, to float sRGB."""
    from imagecodecs import cms_profile, cms_transform

    lab = np.ascontiguousarray(lab, np.float32)
    return cms_transform(lab, cms_profile("lab4"), cms_profile("srgb"), colorspace="lab", outcolorspace="rgb")
