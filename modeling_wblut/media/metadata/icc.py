"""ICC profiles (ICC.1:2022): reading one as a colour space, writing one, and CMYK or Lab to sRGB."""

import struct
from functools import lru_cache
from typing import Any

import numpy as np

from modeling_wblut.errors import WBLUTError
from modeling_wblut.media.spaces import SRGB, ColorSpace, Curve, from_cicp, matrix_space, or_srgb, xyz_to_linear_srgb

_D50 = np.array([0.9642, 1.0, 0.8249])
_D50_TO_SRGB = xyz_to_linear_srgb(_D50)
_RELATIVE_COLORIMETRIC, _BLACK_POINT_COMPENSATION = 1, 0x2000
# Where curves are sampled to invert them: densely near black, and far beyond 0..1 for float pictures.
_POSITIVE = np.concatenate([np.linspace(0, 1, 2048)[1:] ** 2, np.geomspace(1, 65504, 2048)[1:]])
_SAMPLES = np.concatenate([-_POSITIVE[::-1], [0], _POSITIVE])


@lru_cache(maxsize=16)
def from_icc(profile: bytes) -> ColorSpace:
    """The space of an RGB profile. A profile for other channels does not apply to RGB, so viewers show sRGB."""
    if profile[16:20] != b"RGB ":
        return SRGB
    try:
        table = struct.iter_unpack(">4sII", profile[132 : 132 + 12 * int.from_bytes(profile[128:132])])
        tags = {name: profile[start : start + size] for name, start, size in table}
        if b"cicp" in tags and (coded := from_cicp(*tags[b"cicp"][8:10])).hdr:
            return coded
        if b"rXYZ" not in tags:
            return or_srgb(_table_space(profile))
        to_xyz = np.stack([_fixed(tags[channel + b"XYZ"][8:20]) for channel in (b"r", b"g", b"b")], axis=1)
        curves = [_curve(tags[channel + b"TRC"]) for channel in (b"r", b"g", b"b")]
        return matrix_space((_per_channel(curves), _per_channel([_inverse(curve) for curve in curves])), to_xyz)
    except (LookupError, ValueError, TypeError, RuntimeError, struct.error) as error:
        raise WBLUTError("its ICC profile is damaged, so its colours are unknown") from error


def _fixed(data: bytes) -> np.ndarray:
    return np.frombuffer(data, ">i4") / 65536


def _curve(tag: bytes) -> Curve:
    """A curveType or parametricCurveType as a function, mirrored below zero."""
    if tag[:4] == b"para":
        kind = int.from_bytes(tag[8:10])
        given = _fixed(tag[12 : 12 + 4 * (1, 3, 4, 5, 7)[kind]]).tolist()
    else:
        kind, points = 0, np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(points) > 1:
            return lambda v: np.copysign(np.interp(np.abs(v), np.linspace(0, 1, len(points)), points / 65535), v)
        given = [int(points[0]) / 256 if len(points) else 1.0]
    gamma, a, b, c, d, e, f = given + [1, 1, 0, 0, 0, 0, 0][len(given) :]
    if kind == 2:
        c, e = 0, c

    def curve(values: np.ndarray) -> np.ndarray:
        size = np.abs(values)
        return np.copysign(np.where(size >= d, (a * size + b).clip(min=0) ** gamma + e, c * size + f), values)

    return curve


def _inverse(curve: Curve) -> Curve:
    light, first = np.unique(curve(_SAMPLES), return_index=True)
    first[0] = np.flatnonzero(curve(_SAMPLES) == light[0])[-1]  # A table is flat beyond its ends.
    return lambda values: np.interp(values, light, _SAMPLES[first])


def _per_channel(curves: list[Curve]) -> Curve:
    return lambda values: np.stack([curve(values[..., index]) for index, curve in enumerate(curves)], axis=-1)


def _table_space(profile: bytes) -> ColorSpace:
    """A profile made of lookup tables, run by Little CMS against XYZ."""
    from imagecodecs import cms_profile, cms_transform

    def run(values: np.ndarray, source: tuple[bytes, str], target: tuple[bytes, str]) -> np.ndarray:
        rows = np.ascontiguousarray(values, np.float32).reshape(1, -1, 3)
        spaces: dict[str, Any] = {"colorspace": source[1], "outcolorspace": target[1]}
        return cms_transform(rows, source[0], target[0], intent=_RELATIVE_COLORIMETRIC, **spaces).reshape(values.shape)

    rgb, xyz = (profile, "rgb"), (cms_profile("xyz"), "xyz")
    return ColorSpace(
        lambda values: run(values, rgb, xyz) @ _D50_TO_SRGB.T,
        lambda light: run(light @ np.linalg.inv(_D50_TO_SRGB).T, xyz, rgb),
    )


def to_icc(space: ColorSpace) -> bytes:
    """A version 2 display profile for an SDR space of three primaries and one curve."""

    def xyz(values: np.ndarray) -> bytes:
        return b"XYZ \0\0\0\0" + np.rint(values * 65536).astype(">i4").tobytes()

    name = b"sRGB\0" if space is SRGB else b"RGB\0"
    ramp = space.decode(np.linspace([0] * 3, [1] * 3, 1024))[:, 1].clip(0, 1)
    curve = struct.pack(">4s4xI", b"curv", len(ramp)) + np.rint(ramp * 65535).astype(">u2").tobytes()
    red, green, blue = space.decode(np.eye(3)) @ np.linalg.inv(_D50_TO_SRGB).T
    tags = {b"desc": struct.pack(">4s4xI", b"desc", len(name)) + name.ljust(84, b"\0"), b"cprt": b"text\0\0\0\0CC0\0"}
    tags |= {b"wtpt": xyz(_D50), b"rXYZ": xyz(red), b"gXYZ": xyz(green), b"bXYZ": xyz(blue)}
    tags |= dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], curve)
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for signature, tag in tags.items():
        body += b"" if body.endswith(tag) else tag
        table += struct.pack(">4sII", signature, start + len(body) - len(tag), len(tag))
    header = struct.pack(">I4xI12s6H4s", start + len(body), 0x02400000, b"mntrRGB XYZ ", 2000, 1, 1, 0, 0, 0, b"acsp")
    return (header.ljust(68, b"\0") + xyz(_D50)[8:]).ljust(128, b"\0") + table + body


def cmyk_to_srgb(inks: np.ndarray, profile: bytes | None) -> np.ndarray:
    """(H, W, 4) unsigned inks, 0 for bare paper, to sRGB of the same type. Without a profile, inks are ideal."""
    if profile is None or profile[16:20] != b"CMYK":
        paper = ~inks
        return np.rint(paper[..., :3] * (paper[..., 3:] / np.float32(np.iinfo(inks.dtype).max))).astype(inks.dtype)
    from imagecodecs import cms_profile, cms_transform

    options: dict[str, Any] = {"intent": _RELATIVE_COLORIMETRIC, "flags": _BLACK_POINT_COMPENSATION}
    inks = np.ascontiguousarray(inks)
    return cms_transform(inks, profile, cms_profile("srgb"), colorspace="cmyk", outcolorspace="rgb", **options)


def d50_lab_to_srgb(lab: np.ndarray) -> np.ndarray:
    """(H, W, 3) float CIELAB under D50, the ICC's white, to float sRGB."""
    from imagecodecs import cms_profile, cms_transform

    lab = np.ascontiguousarray(lab, np.float32)
    return cms_transform(lab, cms_profile("lab4"), cms_profile("srgb"), colorspace="lab", outcolorspace="rgb")
