"""Game backgrounds, tile maps and sprites."""

import numpy as np
from PIL import Image

from .artwork import character
from .canvas import NUMBERS, Canvas, cells, colorize, path
from .palette import BLACK, WHITE, Color, hsv, mix


def landscape(canvas: Canvas) -> None:
    width, height = canvas.image.size
    sky, haze, near = canvas.ground, mix(canvas.accent(), WHITE, canvas.between(0, 0.7)), canvas.accent()
    if canvas.chance(0.2):
        sky, haze, near = hsv(canvas.between(0.5, 0.62), 0.5, 0.95), hsv(0.5, 0.15, 1), hsv(0.28, 0.7, 0.8)
    near, cave = mix(near, BLACK, canvas.between(0.1, 0.9)), canvas.chance(0.15)
    canvas.gradient(canvas.box, sky, haze, vertical=True)
    for _ in range(canvas.count(20, 120) if sum(sky) < 300 else 0):
        canvas.oval(canvas.spot(1, 3), WHITE)
    if canvas.chance(0.5):
        sun = canvas.between(20, 90)
        canvas.oval((canvas.between(0, width), height * 0.1, sun, sun), mix(haze, WHITE, 0.7))
    for _ in range(canvas.pick([0, 2, 6])):
        x, y, size, _ = canvas.spot(20, 60)
        for puff, rise in enumerate((0.3, 0.6, 0.75, 0.4)):
            canvas.oval((x + puff * size * 0.4, y / 2 - rise * size, size, size * rise), mix(sky, WHITE, 0.55))
    layers, horizon, prop = canvas.count(2, 5), canvas.between(0.35, 0.7), canvas.pick([_pine, _tree, _trunk, _tower])
    for layer in range(layers):
        color, xs = mix(haze, near, (layer + 1) / layers), np.linspace(0, width, canvas.pick([7, 16, 80, 80]))
        relief = (canvas.field(canvas.count(2, 6), (len(xs), 2))[0] - 0.5) * canvas.between(0.03, 0.4)
        ys = height * (horizon + (0.95 - horizon) * layer / layers + relief)
        canvas.draw.polygon([(0, height), *path(xs, ys), (width, height)], color)
        if cave:
            roof = height - ys + canvas.rng.exponential(12, len(xs))
            canvas.draw.polygon([(0, 0), *path(xs, roof), (width, 0)], color)
        for x in canvas.rng.uniform(0, width, 0 if cave else canvas.pick([0, 3, 8, 20])).tolist():
            prop(canvas, x, float(np.interp(x, xs, ys)) + 8, canvas.between(25, 55) * (1 + layer * 0.4), color)
    if canvas.chance(0.25):
        for _ in range(canvas.count(2, 6)):
            x, y, length, _ = canvas.spot(40, 130)
            canvas.rectangle((x, y + 60, length, 20), near, BLACK, 4)
            canvas.rectangle((x, y + 60, length, 6), canvas.accents[0])
        canvas.paste(_sprite(canvas), canvas.spot(30, 50))
        canvas.text((8, 6, 120, 0), 16, [WHITE], NUMBERS)
    elif canvas.chance(0.15):
        character(canvas, (0, height * 0.4, width, height * 0.55), canvas.pick([None, BLACK]))
    if canvas.chance(0.35):  # painted backgrounds have mist and mottled shade
        mist = colorize(canvas.field(canvas.pick([3, 8, 24]), (width // 2, height // 2)), [(*near, 90), (*haze, 70)])
        canvas.paste(mist, canvas.box)
    if canvas.chance(0.3):
        canvas.paste(canvas.image.resize((width // 4, height // 4), Image.Resampling.NEAREST), canvas.box)


def _pine(canvas: Canvas, x: float, y: float, size: float, color: Color) -> None:
    for tier in range(3):
        base, reach = y - tier * size * 0.28, size * (0.3 - tier * 0.06)
        canvas.draw.polygon([(x - reach, base), (x, base - size * 0.55), (x + reach, base)], color)


def _tree(canvas: Canvas, x: float, y: float, size: float, color: Color) -> None:
    canvas.rectangle((x - size * 0.05, y - size * 0.6, size * 0.1, size * 0.6), mix(color, BLACK, 0.2))
    for clump in range(5):
        left, top = x - size * canvas.between(0, 0.5), y - size * canvas.between(0.75, 1.15)
        canvas.oval((left, top, size * 0.5, size * 0.45), mix(color, canvas.accents[0], clump * 0.07))


def _trunk(canvas: Canvas, x: float, y: float, size: float, color: Color) -> None:
    lean = canvas.between(-20, 20)
    canvas.draw.line((x, y + 10, x + lean, -10), color, int(size / 6))
    canvas.draw.line((x + lean / 2, y / 2, x + lean * 4, y * 0.15), color, int(size / 16))
    canvas.oval((x - size, -size / 2, size * 2, size), color)


def _tower(canvas: Canvas, x: float, y: float, size: float, color: Color) -> None:
    canvas.rectangle((x, y - size * 1.4, size / 2, size * 2), color)
    lit = mix(color, canvas.accent(), 0.7)
    for window in cells((x, y - size * 1.3, size / 2, size), 2, 4, 0.28):
        canvas.rectangle(window, lit if canvas.chance(0.6) else color)


def _sprite(canvas: Canvas) -> Image.Image:
    side = canvas.pick([4, 6, 8])
    y, x = np.mgrid[-1 : 1 : side * 2j, -1 : 0 : side * 1j]
    half = 1.3 - np.hypot(x, y) - canvas.field(3, (side, side * 2)) * 0.7
    colors = [(0, 0, 0, 0), *((*color, 255) for color in (BLACK, canvas.accent(), canvas.accent(), canvas.accent()))]
    return colorize(np.hstack([half, half[:, ::-1]]), colors, stepped=True)


def tile_map(canvas: Canvas) -> None:
    size, contrast = canvas.pick([16, 24, 32, 48]), canvas.between(0.1, 0.5)
    tiles = []
    for color in (canvas.ground, *canvas.accents[:3]):
        texture = canvas.rng.random((8, 8)) ** 3
        if canvas.chance(0.4):  # brickwork
            texture[::4], texture[:4, 0], texture[4:, 4] = 1, 1, 1
        tiles.append(colorize(texture, [color, mix(color, BLACK, contrast)]))
    columns, rows = canvas.width // size + 1, canvas.height // size + 1
    layout = (canvas.field(canvas.count(2, 5), (columns, rows)) * 3.99).astype(int)
    pixels = np.stack([np.asarray(tile) for tile in tiles])[layout].swapaxes(1, 2).reshape(rows * 8, columns * 8, 3)
    canvas.paste(Image.fromarray(pixels), (0, 0, columns * size, rows * size))
    for sprite in (_sprite(canvas), _sprite(canvas)):
        for _ in range(canvas.count(0, 10)):
            canvas.paste(sprite, canvas.spot(size, size))


def sprites(canvas: Canvas) -> None:
    size = canvas.pick([40, 64, 100, min(canvas.image.size)])
    cast = [_sprite(canvas) for _ in range(canvas.count(1, 6))]
    for x, y, width, height in cells(canvas.box, canvas.width // size, canvas.height // size):
        canvas.paste(canvas.pick(cast), (x + (width - size) / 2, y + (height - size) / 2, size, size))
