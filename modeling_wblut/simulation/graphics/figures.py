"""Charts, diagrams and maps."""

import numpy as np

from .canvas import NUMBERS, Box, Canvas, cells, colorize, inset, path
from .palette import WHITE, hsv, mix

_COLOR_MAPS = [
    [(68, 1, 84), (49, 104, 142), (53, 183, 121), (253, 231, 37)],
    [(0, 0, 4), (120, 28, 109), (237, 105, 37), (252, 255, 164)],
    [(59, 76, 192), (230, 230, 230), (180, 4, 38)],
]


def charts(canvas: Canvas) -> None:
    canvas.text((canvas.width * 0.25, 4, canvas.width * 0.6, 0), canvas.pick([10, 14]))
    panel, grid = canvas.pick([None, None, canvas.faint(0.08), mix(canvas.ground, WHITE, 0.7)]), canvas.chance(0.5)
    for box in cells(inset(canvas.box, 0.05), canvas.pick([1, 1, 1, 2, 3]), canvas.pick([1, 1, 1, 2]), 0.09):
        x, y, width, height = box
        canvas.rectangle(box, panel, canvas.pick([None, canvas.ink]))
        for share in np.linspace(0, 1, canvas.count(4, 7)).tolist():
            canvas.draw.line((x, y + share * height, x + (width if grid else 3), y + share * height), canvas.faint(0.3))
            canvas.text((x - 18, y + share * height - 5, 14, 0), 8, words=NUMBERS)
            canvas.text((x + share * width - 6, y + height + 3, 14, 0), 8, words=NUMBERS)
        chart(canvas, box)
        for row, color in enumerate(canvas.accents[: canvas.pick([0, 2, 4])]):
            canvas.rectangle((x + width - 52, y + 6 + row * 11, 7, 6), color)
            canvas.text((x + width - 42, y + 3 + row * 11, 35, 0), 8)


def chart(canvas: Canvas, box: Box) -> None:
    x, y, width, height = box
    kind = canvas.pick(["line", "line", "area", "bars", "histogram", "rows", "scatter", "pie", "heat"])
    colors, rng = canvas.accents[: canvas.pick([1, 1, 2, 3, 6])], canvas.rng
    if kind in ("line", "area"):
        xs, thickness = np.linspace(x, x + width, canvas.pick([6, 15, 60, 200])), canvas.count(1, 4)
        for index, color in enumerate(colors):
            walk = rng.normal(canvas.between(-0.5, 0.5), 1, len(xs)).cumsum()
            points = path(xs, y + height * (1 - (walk - walk.min()) / np.ptp(walk) * (0.95 - index * 0.12)))
            if kind == "area":
                canvas.draw.polygon([(x, y + height), *points, (x + width, y + height)], mix(color, canvas.ground, 0.3))
            canvas.draw.line(points, color, thickness)
    elif kind in ("bars", "histogram", "rows"):
        count, gap = canvas.count(15, 45) if kind == "histogram" else canvas.count(3, 14), canvas.between(0.55, 0.95)
        bell = np.exp(-(np.linspace(-canvas.between(0, 3), 2.5, count) ** 2)) if kind == "histogram" else 1
        for index, value in enumerate(bell * rng.uniform(0.8 if kind == "histogram" else 0.1, 1, count)):
            column = (x + width * index / count, y + height * (1 - value), width / count * gap, height * value)
            row = (x, y + height * index / count, width * value, height / count * gap)
            canvas.rectangle(row if kind == "rows" else column, colors[index % len(colors)])
    elif kind == "scatter":
        for color in colors:
            cloud = rng.normal(size=(canvas.pick([8, 40, 150]), 2)) @ rng.normal(0, 0.12, (2, 2))
            size = canvas.between(3, 8)
            for u, v in (cloud + rng.uniform(0.25, 0.75, 2)).clip(0, 0.97).tolist():
                canvas.oval((x + u * width, y + v * height, size, size), color)
    elif kind == "pie":
        size, angles = min(width, height), [0, *sorted(rng.uniform(0, 360, 5)), 360]
        x += (width - size) / 2
        for color, start, end in zip(canvas.accents, angles, angles[1:], strict=False):
            canvas.draw.pieslice((x, y, x + size, y + size), start, end, color, canvas.ground)
        canvas.oval(inset((x, y, size, size), canvas.pick([0.2, 0.49])), canvas.ground)
    else:
        values = canvas.field(canvas.count(2, 8), (canvas.pick([6, 14, 90]),) * 2)
        canvas.paste(colorize(values, canvas.pick([*_COLOR_MAPS, *[[canvas.ground, *colors]] * 2])), box)


def diagram(canvas: Canvas) -> None:
    area = inset(canvas.box, canvas.between(0.02, 0.15))
    slots = cells(area, canvas.count(2, 6), canvas.count(2, 6), canvas.between(0.1, 0.3))
    nodes = slots[:2] + [slot for slot in slots[2:] if canvas.chance(0.6)]
    tint, elbows = canvas.rng.random(), canvas.chance(0.6)
    centers = [(x + width / 2, y + height / 2) for x, y, width, height in nodes]
    for index, start in enumerate(centers):
        end = canvas.pick(centers[index : index + 5])
        canvas.draw.line([start, (start[0], end[1]) if elbows else start, end], canvas.faint(0.7), 2)
    for node in nodes:
        canvas.pick([canvas.rectangle] * 3 + [canvas.oval])(node, mix(canvas.ground, canvas.accent(), tint), canvas.ink)
        canvas.text(inset(node, 0.22), 9)


def land_map(canvas: Canvas) -> None:
    water = canvas.pick([(170, 211, 223), canvas.accent(), canvas.faint(0.2)])
    lands = [mix(canvas.ground, color, canvas.pick([0, 0.2, 0.7])) for color in canvas.accents[:3]]
    terrain = canvas.field(canvas.count(3, 7), (canvas.width // 2, canvas.height // 2))
    canvas.paste(colorize(terrain, [water] * canvas.count(1, 3) + lands, stepped=True), canvas.box)
    street = canvas.pick([WHITE, canvas.faint(0.35)])
    for index in range(canvas.pick([0, 12, 70, 120]), 0, -1):
        heading = canvas.pick([1, 1j, -1, -1j]) * np.exp(1j * canvas.rng.normal(0.1, 0.12, 12).cumsum())
        road = complex(*canvas.spot(0, 0)[:2]) + heading.cumsum() * (35 if index < 6 else 12)
        canvas.draw.line(path(road.real, road.imag), *((hsv(0.11, 0.5, 0.95), 4) if index < 6 else (street, 2)))
    for _ in range(canvas.count(0, 16)):
        x, y, _, _ = spot = canvas.spot(4, 9)
        canvas.oval(spot, canvas.accent())
        canvas.text((x + 10, y, 60, 0), 9)
