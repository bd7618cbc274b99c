"""Logos, posters, patterns, wallpapers and cartoons."""

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from .canvas import Box, Canvas, cells, colorize, inset, path
from .palette import BLACK, WHITE, Color, mix


def logo(canvas: Canvas) -> None:
    size, outline = min(canvas.image.size) * canvas.between(0.35, 0.8), canvas.pick([None, None, canvas.ink])
    x, y = (canvas.width - size) / 2, (canvas.height - size) * 0.35
    for layer in range(canvas.count(1, 3)):
        canvas.shape(inset((x, y, size, size), layer * 0.15), canvas.ground if layer == 1 else canvas.accent(), outline)
    if canvas.chance(0.4):
        canvas.text((x + size * 0.32, y + size * 0.2, size * 0.3, 0), int(size / 20) * 10, words="ABGKMRS")
    if canvas.chance(0.6):
        canvas.text((x - 20, y + size + 4, size + 40, 0), canvas.pick([22, 30, 44]))


def poster(canvas: Canvas) -> None:
    canvas.pick([wallpaper, logo, illustration, _rays])(canvas)
    for block in cells(inset(canvas.box, 0.08), 1, canvas.count(2, 4)):
        if canvas.chance(0.3):
            canvas.rectangle(block, canvas.ground)
        canvas.text(block, canvas.pick([14, 30, 44, 60]), [canvas.pick([canvas.ink, canvas.ink, canvas.accent()])])


def _rays(canvas: Canvas) -> None:
    x, y, _, _ = canvas.spot(0, 0)
    step, color = 360 // canvas.pick([6, 12, 18]), canvas.accent()
    for angle in range(0, 360, step):
        canvas.draw.pieslice((x - 640, y - 640, x + 640, y + 640), angle, angle + step / 2, color)


def pattern(canvas: Canvas) -> None:
    size = canvas.count(24, 110)
    tile = Canvas(canvas.rng, canvas.photo, size, size)
    for _ in range(canvas.count(1, 4)):
        if canvas.chance(0.3):
            tile.rectangle((0, tile.between(0, size), size, tile.between(2, size / 2)), tile.accent())
        else:
            tile.shape(tile.spot(size * 0.3, size), tile.accent(), tile.pick([None, tile.ink]))
    block = np.asarray(tile.image)
    if canvas.chance(0.6):
        block = np.pad(block, ((0, size), (0, size), (0, 0)), "symmetric")
    repeats = 640 // len(block) + 1  # enough to cover the canvas when turned
    sheet = Image.fromarray(np.tile(block, (repeats, repeats, 1))).rotate(canvas.pick([0, 0, 90, 45]))
    canvas.image.paste(sheet, ((canvas.width - sheet.width) // 2, (canvas.height - sheet.height) // 2))


def wallpaper(canvas: Canvas) -> None:
    canvas.gradient(canvas.box, canvas.ground, canvas.accent())
    kind = canvas.count(0, 4)
    if kind == 0:
        colors = [canvas.ground, *canvas.accents[: canvas.count(1, 3)]]
        canvas.paste(colorize(canvas.field(2, (160, 160)), colors, stepped=canvas.chance(0.4)), canvas.box)
    elif kind == 1:
        largest = canvas.pick([30, 90, 260])
        for _ in range(canvas.count(4, 40)):
            canvas.shape(canvas.spot(10, largest), mix(canvas.accent(), canvas.ground, canvas.between(0, 0.6)))
    elif kind == 2:
        xs, slope = np.linspace(0, canvas.width, 50), canvas.between(-0.5, 0.5)
        start, end = canvas.accents[:2]
        for share in np.linspace(0, 1, canvas.count(4, 12)).tolist():
            ys = share * canvas.height + slope * xs + 30 * np.sin(xs / 70 + canvas.between(0, 2))
            canvas.draw.polygon([(0, 900), *path(xs, ys), (canvas.width, 900)], mix(start, end, share))
    elif kind == 3:
        for x, y, width, height in cells(canvas.box, canvas.count(3, 12), canvas.count(3, 9)):
            for corner in ((x, y), (x + width, y + height)):
                color = mix(mix(canvas.accents[0], canvas.ground, y / canvas.height), canvas.accent(), 0.3)
                canvas.draw.polygon([corner, (x + width, y), (x, y + height)], color)


def illustration(canvas: Canvas) -> None:
    """Clustered shapes, each with a gradient and a soft shadow."""
    canvas.gradient(canvas.box, canvas.ground, mix(canvas.ground, canvas.accent(), canvas.pick([0, 0.7])))
    count, spread = canvas.count(4, 22), canvas.between(0.08, 0.3)
    for index in range(count):
        width, height = (int(canvas.between(50, 220) * (1 - 0.7 * index / count)) for _ in range(2))
        part, color = Canvas(canvas.rng, canvas.photo, width, height), canvas.accent()
        part.rectangle(part.box, BLACK)
        part.shape(inset(part.box, 0.12), WHITE)
        mask = part.image.convert("L")
        part.gradient(part.box, mix(color, WHITE, 0.4), mix(color, BLACK, 0.35))
        x, y = (canvas.rng.normal(0.5, spread, 2) * canvas.image.size - (width / 2, height / 2)).astype(int).tolist()
        canvas.image.paste(mix(canvas.ground, BLACK, 0.5), (x + 2, y + 4), mask.filter(ImageFilter.BoxBlur(4)))
        canvas.image.paste(part.image, (x, y), mask)


def line_art(canvas: Canvas) -> None:
    """Rosettes or free doodles."""
    turns, thickness, symmetric = np.linspace(0, 2 * np.pi, 240), canvas.count(1, 3), canvas.chance(0.5)
    for _ in range(canvas.count(4, 24)):
        lobes = 1 + 6 * canvas.rng.integers(-3, 4, 3) if symmetric else canvas.rng.uniform(-4, 4, 3)
        center = complex(*((canvas.width / 2, canvas.height / 2) if symmetric else canvas.spot(0, 0)[:2]))
        curve = center + np.exp(1j * np.outer(turns, lobes)) @ canvas.rng.normal(0, canvas.between(8, 60), 3)
        canvas.draw.line(path(curve.real, curve.imag), canvas.pick([canvas.ink, canvas.accents[0]]), thickness)


def character(canvas: Canvas, box: Box, outline: Color | None, colored: bool = True) -> None:
    x, y, width, height = box
    size = min(width, height * 0.55)
    x += canvas.between(0, width - size)
    skins = [(250, 214, 180), (190, 130, 90), canvas.accent()]
    skin, clothes, hair = (canvas.pick(skins), canvas.accent(), canvas.accent()) if colored else (canvas.ground,) * 3
    for side in (0.3, 0.7):
        shoulder, hand = (x + size * side, y + size), (x + size * (side * 3 - 1), y + size * canvas.between(0.7, 1.5))
        canvas.draw.line([hand, shoulder, (shoulder[0], y + height)], outline or hair, int(size / 12) + 1)
    canvas.rectangle((x + size * 0.15, y + size * 0.85, size * 0.7, (height - size) * 0.8), clothes, outline, 30)
    canvas.shape(inset((x, y - size * 0.1, size, size), -0.05), hair, outline)
    canvas.oval(inset((x, y, size, size), 0.08), skin, outline)
    for side in (0.25, 0.55):
        eye = (x + size * side, y + size * 0.35, size * 0.2, size * 0.22)
        canvas.oval(eye, WHITE)
        canvas.oval(inset(eye, 0.25), BLACK)
    canvas.draw.arc((x + size * 0.35, y + size * 0.55, x + size * 0.65, y + size * 0.78), 10, 170, BLACK, 2)


def comic(canvas: Canvas) -> None:
    colored, outline = canvas.chance(0.6), canvas.pick([canvas.ink, BLACK])
    for panel in cells(canvas.box, canvas.count(1, 3), canvas.count(1, 2), 0.04):
        x, y, width, height = panel
        if colored:
            canvas.gradient(panel, canvas.ground, canvas.accent())
            canvas.rectangle((x, y + height * 0.75, width, height * 0.25), canvas.accent())
        else:
            for hatch in np.arange(x, x + width - 12, canvas.count(4, 12)).tolist():
                canvas.draw.line((hatch, y + height, hatch + 12, y + height * canvas.between(0.6, 0.9)), canvas.ink)
        canvas.rectangle(panel, None, canvas.ink)
        for place in cells((x, y + height * 0.3, width, height * 0.65), canvas.count(1, 2), 1, 0.1):
            character(canvas, place, outline if colored else canvas.ink, colored)
        if canvas.chance(0.6):
            canvas.rectangle(bubble := (x + 8, y + 6, width * 0.6, height * 0.2), WHITE, BLACK, 14)
            canvas.text(inset(bubble, 0.2), 9, [BLACK])


def cartoon(canvas: Canvas) -> None:
    """The photo's shapes in four flat colours, none of them its own."""
    gray = ImageOps.fit(canvas.photo.convert("L"), (canvas.width // 2, canvas.height // 2))
    if pixelated := canvas.chance(0.4):
        gray = gray.reduce(canvas.count(5, 8))
    bands = np.asarray(ImageOps.equalize(gray.filter(ImageFilter.GaussianBlur(0 if pixelated else 3)))) // 64
    flat = np.array(colorize(bands / 3, [canvas.ground, *canvas.accents[:3]], stepped=True))
    if not pixelated:
        flat[(bands != np.roll(bands, 1, 0)) | (bands != np.roll(bands, 1, 1))] = canvas.ink
    canvas.paste(Image.fromarray(flat), canvas.box)
