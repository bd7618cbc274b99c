"""Screenshots and documents."""

from .artwork import wallpaper
from .canvas import CODE, NUMBERS, PROSE, Box, Canvas, cells, inset
from .figures import chart
from .palette import WHITE, hsv, mix


def app(canvas: Canvas) -> None:
    x, y, width, height = canvas.box
    if canvas.chance(0.25):
        canvas.gradient(canvas.box, canvas.ground, mix(canvas.ground, canvas.accent(), 0.6))
    chrome, y = canvas.pick([canvas.faint(0.08), canvas.faint(0.8), canvas.accent()]), canvas.count(14, 36)
    canvas.rectangle((0, 0, width, y), chrome)
    canvas.text((10, y / 2 - 7, width * 0.8, 0), 10, [canvas.pick([canvas.ink, WHITE])])
    if width > height and canvas.chance(0.6):
        x = canvas.count(50, 120)
        canvas.rectangle((0, y, x, height), canvas.pick([chrome, canvas.faint(0.06)]))
        canvas.text((8, y + 8, x - 16, height * canvas.between(0.3, 0.9)), canvas.count(8, 11))
    if canvas.chance(0.35):
        banner = height * canvas.between(0.2, 0.45)
        if canvas.chance(0.6):
            canvas.gradient((x, y, width - x, banner), canvas.accent(), canvas.accent())
        canvas.text((x + 20, y + 12, (width - x) * 0.6, banner * 0.8), canvas.pick([16, 22, 30]))
        canvas.avatar(width - banner * 0.7, y + banner * 0.15, banner * 0.6)
        y += banner
    fill = canvas.pick([canvas.ground, canvas.faint(0.08), mix(canvas.ground, WHITE, 0.25)])
    outline, radius = canvas.pick([None, canvas.faint(0.25)]), canvas.pick([0, 5, 12])
    columns, rows = canvas.count(1, int(width / 100)), canvas.count(1, int((height - y) / 50))
    contents = [canvas.pick([_list_item, _form, _icon, chart]) for _ in range(canvas.pick([1, 1, 3]))]
    for card in cells(inset((x, y, width - x, height - y), canvas.between(0, 0.1)), columns, rows, 0.06):
        canvas.rectangle(card, fill, outline, radius)
        canvas.pick(contents)(canvas, inset(card, 0.1))


def _list_item(canvas: Canvas, box: Box) -> None:
    x, y, width, height = box
    size = min(width * 0.3, height * 0.8)
    if canvas.chance(0.3):
        canvas.avatar(x, y, size)
    else:
        canvas.oval((x, y, size, size), canvas.accent())
    canvas.text((x + size + 6, y, width - size - 6, height), 9, [canvas.faint(0.8)])


def _form(canvas: Canvas, box: Box) -> None:
    for row in cells(box, 1, max(1, int(box[3] / 28)), 0.15):
        canvas.rectangle(row, canvas.pick([None, None, canvas.accents[0]]), canvas.faint(0.3), 4)
        canvas.text((row[0] + 5, row[1] + 2, row[2] * 0.6, 0), 10)


def _icon(canvas: Canvas, box: Box) -> None:
    x, y, width, height = box
    size = min(width, height) * 0.7
    canvas.shape((x + (width - size) / 2, y, size, size), canvas.accent())
    canvas.text((x, y + size + 2, width, 0), 9)


def desktop(canvas: Canvas) -> None:
    wallpaper(canvas)
    canvas.rectangle((0, canvas.height - 18, canvas.width, 18), canvas.faint(0.1))
    for index in range(canvas.count(3, 14)):
        canvas.shape((8 + index * 20, canvas.height - 15, 13, 13), hsv(canvas.rng.random(), 0.7, 0.9))
    for _ in range(canvas.count(1, 2)):
        width, height = (int(side * canvas.between(0.55, 0.88)) for side in canvas.image.size)
        window = Canvas(canvas.rng, canvas.photo, width, height)
        canvas.pick([app, terminal, table])(window)
        x, y = canvas.count(0, canvas.width - width), canvas.count(10, canvas.height - height - 12)
        canvas.rectangle((x - 1, y - 10, width + 1, height + 10), window.faint(0.2), window.faint(0.5), 4)
        canvas.image.paste(window.image, (x, y))


def terminal(canvas: Canvas) -> None:
    if canvas.chance(0.6):
        canvas.ground, canvas.ink = hsv(canvas.rng.random(), canvas.rng.random(), canvas.between(0, 0.3)), WHITE
    canvas.rectangle(canvas.box, canvas.ground)
    canvas.rectangle((0, 0, canvas.width, canvas.pick([0, 14])), canvas.faint(0.2))
    colors = canvas.pick([[canvas.ink], canvas.accents[:1], [canvas.ink] * 3 + canvas.accents])
    for pane in cells((0, 12, canvas.width, canvas.height - 12), canvas.pick([1, 1, 2]), canvas.pick([1, 1, 2])):
        canvas.rectangle(pane, canvas.faint(canvas.between(0, 0.08)))
        canvas.text(inset(pane, 0.03), canvas.pick([6, 7, 8, 10, 13]), colors, CODE)
    if canvas.chance(0.3):
        columns, block = canvas.pick([8, 12, 16]), (10, canvas.height * 0.5, canvas.width - 20, canvas.height * 0.45)
        for index, cell in enumerate(cells(block, columns, canvas.count(2, 8), canvas.pick([0, 0.1]))):
            canvas.rectangle(cell, hsv(index / columns, 0.8, 1 - index // columns * 0.1))


def table(canvas: Canvas) -> None:
    columns, rows = canvas.count(3, 8), canvas.count(5, canvas.height // 14)
    rule, stripe, highlighted = canvas.pick([None, canvas.faint(0.3)]), canvas.pick([0, 0.2]), canvas.pick([0, 0.2, 1])
    for index, cell in enumerate(cells(inset(canvas.box, canvas.between(0, 0.1)), columns, rows)):
        fill = mix(canvas.ground, canvas.accents[0], 0.8 if index < columns else stripe * (index // columns % 2))
        canvas.rectangle(cell, mix(fill, canvas.accent(), 0.6) if canvas.chance(highlighted) else fill, rule)
        canvas.text((cell[0] + 3, cell[1], cell[2] * 0.6, 0), 9, words=NUMBERS if index % columns else PROSE)


def page(canvas: Canvas) -> None:
    x, y, width, height = inset(canvas.box, canvas.between(0.05, 0.15))
    if canvas.chance(0.4):
        canvas.rectangle((0, 0, canvas.width, y + canvas.pick([-8, 38])), canvas.accent())
    canvas.text((x, y, width, 0), canvas.pick([16, 22, 30]), [canvas.pick([canvas.ink, canvas.accent()])])
    size = canvas.pick([6, 7, 8, 10, 14])
    for block in cells((x, y + 44, width, height - 44), canvas.count(1, 2), canvas.count(1, 3), 0.04):
        if canvas.chance(0.15):
            chart(canvas, inset(block, 0.1))
        else:
            canvas.text(block, size)
