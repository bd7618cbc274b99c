"""What only a video's own bits tell: whether it is lossless, and what the camera noted among the frames."""

import re
from contextlib import suppress

import av
import numpy as np

# Unregistered user data in which an encoder describes its own work: x264's, x265's and Apple's.
_ENCODERS_NOTES = tuple(map(bytes.fromhex, ("dc45e9bde6d948b7", "2ca2de09b51747db", "47564adc5c4c433f")))
_AVCHD_NOTE = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_DV_KINDS = [0, 1, 1, 2, 2, 2, *([3] + [4] * 15) * 9]  # header, subcode, notes; then sound and video in turn
_DV_DATE = 0x62  # IEC 61834-4: the pack with the recording date


def camera_notes(frame: av.VideoFrame) -> list[bytes]:
    """A frame's user data (H.264, D.1.7), but for what its encoder says of itself, and AVCHD's."""
    notes = [bytes(data) for data in frame.side_data[:] if data.type.name == "SEI_UNREGISTERED"]
    return [note for note in notes if not note.startswith((*_ENCODERS_NOTES, _AVCHD_NOTE)) and note[16:20] != b"Lavc"]


def has_avchd_note(packet: bytes) -> bool:
    """It has the date and the make, and comes with key frames, which need not be the first to be shown."""
    return _AVCHD_NOTE in packet


def dv_date(packet: bytes) -> bytes | None:
    """A DV frame's recording date. Its 4th to 6th blocks, of 80 bytes, have 15 packs of 5 bytes each."""
    packs = [packet[80 * block + 3 + 5 * index :][:5] for block in (3, 4, 5) for index in range(15)]
    return next((pack for pack in packs if pack[:1] == bytes([_DV_DATE]) and pack[2:] != b"\xff" * 3), None)


def is_dv_whole(packet: bytes) -> bool:
    """DV's decoder takes any bytes. But each block states its kind, in an order that repeats every 150 blocks."""
    kinds = np.frombuffer(packet, np.uint8)[::80] >> 5
    return bool((kinds == np.resize(_DV_KINDS, len(kinds))).all())


def is_lossless(codec: str, header: bytes, packet: bytes) -> bool:
    """Whether H.264, HEVC or VP9 is in its lossless mode, from the stream's header and first packet."""
    with suppress(ValueError, IndexError, av.FFmpegError):  # a damaged header is the decoder's to report
        if codec == "h264" and (found := re.search(rb"[\x27\x47\x67]\xf4..", header, re.S)):
            return _h264_bypasses(_Bits(header[found.end() :]))
        if codec == "hevc" and (found := re.search(rb"(\0\0\x01|[\x22\xa2]\0.\0.)\x44\x01", header, re.S)):
            return _hevc_bypasses(_Bits(header[found.end() :]))
        if codec == "vp9":
            return _vp9_quantizer(packet) == 0
    return False


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._bits = "".join(f"{byte:08b}" for byte in data[:64].replace(b"\0\0\3", b"\0\0"))

    def take(self, count: int) -> int:
        value, self._bits = int(self._bits[:count], 2), self._bits[count:]
        return value

    def golomb(self) -> int:
        return self.take(2 * self._bits.index("1") + 1) - 1


def _h264_bypasses(bits: _Bits) -> bool:
    """H.264, 7.3.2.1.1, from after the level: qpprime_y_zero_transform_bypass_flag."""
    bits.golomb()
    if bits.golomb() == 3:
        bits.take(1)
    bits.golomb(), bits.golomb()
    return bool(bits.take(1))


def _hevc_bypasses(bits: _Bits) -> bool:
    """H.265, 7.3.2.3.1: transquant_bypass_enabled_flag."""
    bits.golomb(), bits.golomb(), bits.take(7), bits.golomb(), bits.golomb(), bits.golomb(), bits.take(2)
    if bits.take(1):
        bits.golomb()
    bits.golomb(), bits.golomb(), bits.take(3)
    return bool(bits.take(1))


def _vp9_quantizer(packet: bytes) -> int | None:
    decoder = av.VideoCodecContext.create("vp9", "r")
    decoder.options = {"export_side_data": "venc_params"}
    frame = (decoder.decode(av.Packet(packet)) or decoder.decode(None))[0]
    parameters = frame.side_data.get("VIDEO_ENC_PARAMS")
    return getattr(parameters, "qp", None)
