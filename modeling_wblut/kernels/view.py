"""How a batch of images is described to a kernel."""

from typing import NamedTuple


class View(NamedTuple):
    """An address, and the step along each axis in elements. `View` in lookup.cu has the same fields."""

    address: int
    item: int
    row: int
    pixel: int
    channel: int


class Layout(NamedTuple):
    """The steps that a CPU kernel is compiled for. Zero stands for any step."""

    pixel: int
    channel: int


RGB, RGBA, PLANAR, STRIDED = Layout(3, 1), Layout(4, 1), Layout(1, 0), Layout(0, 0)
FINITE, IDENTITY = 1, 2  # what the CPU finds out about LUTs as it pads them


def layout_of(view: View) -> Layout:
    if view.channel == 1 and view.pixel in (3, 4):
        return RGB if view.pixel == 3 else RGBA
    return PLANAR if view.pixel == 1 else STRIDED


def join_rows(height: int, width: int, *views: View) -> tuple[int, int]:
    """The height and width to work with: one long row, if rows follow each other without a gap in every view."""
    for view in views:
        if view.row != width * view.pixel:
            return height, width
    return 1, height * width
