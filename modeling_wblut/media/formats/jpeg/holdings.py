"""Blocks of metadata as `Codec.holdings`. Every format uses these; they lie here for the JPEG previews in them."""

from collections.abc import Hashable, Iterable
from contextlib import suppress

from modeling_wblut.media.codec import Holding
from modeling_wblut.media.metadata import exif
from modeling_wblut.media.metadata.ifd import Directory, Structure

from . import previews

_SUB_DIRECTORIES = (exif.EXIF_IFD, exif.GPS_IFD, exif.INTEROP_IFD)


def label(code: bytes) -> str:
    """A part's name from a file, as safe to print."""
    return "".join(chr(byte) if 32 <= byte < 127 else "?" for byte in code).strip()


def of_block(block: bytes) -> Hashable:
    """Any block of metadata, but for the colours of the previews in it."""
    return previews.outline(block)


def of_exif(block: bytes) -> list[Holding]:
    """Each tag of an EXIF block, and its thumbnail."""
    block = block.removeprefix(exif.PREFIX)
    found: list[Holding] = [("the EXIF", len(block))]
    with suppress(*exif.UNREADABLE):
        structure = Structure(block)
        if main := structure.follow(structure.root):
            found += of_tags(structure, main, "the EXIF")
            if any(block[span].strip(b"\0") for span in exif.thumbnail_spans(block)):
                found.append(("the EXIF thumbnail", None))
    return found


def of_tags(structure: Structure, directory: Directory, name: str, skipped: Iterable[int] = ()) -> list[Holding]:
    """The tags of a TIFF directory, and of the EXIF and GPS directories below it."""
    found: list[Holding] = []
    for tag in sorted(directory.entries.keys() - skipped):
        entry = directory.entries[tag]
        if tag in _SUB_DIRECTORIES:
            with suppress(*exif.UNREADABLE):
                found += of_tags(structure, structure.read(structure.integers(entry)[0]), name, {*skipped, tag})
        elif tag == exif.MAKER_NOTE:  # whose pointer to a preview may have been mended
            found.append(("the maker note", len(structure.data[entry.value])))
        else:
            found.append((name, (tag, of_block(structure.data[entry.value]))))
    return found
