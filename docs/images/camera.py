"""Photographs a running Textual app, cell by cell, as a terminal would show it."""

from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.terminal_theme import TerminalTheme

WIDTH, HEIGHT, MARGIN = 10, 20, 14  # a cell, and the rim, in pixels
_COLOURS = "414868 f7768e 9ece6a e0af68 7aa2f7 bb9af7 7dcfff c0caf5"
_ANSI = [tuple(bytes.fromhex(colour)) for colour in _COLOURS.split()]
THEME = TerminalTheme((22, 23, 33), (208, 214, 245), _ANSI, _ANSI)

# Like a good terminal, draw lines and blocks ourselves, so that they join up.
_LIGHT = {"─": "lr", "│": "ud", "╭": "dr", "╮": "dl", "╰": "ur", "╯": "ul"}
_HEAVY = {"━": "lr", "┃": "ud", "┏": "dr", "┓": "dl", "┗": "ur", "┛": "ul", "╸": "l"}
_BARS = "▏▎▍▌▋▊▉█"
_LEVELS = "▁▂▃▄▅▆▇"
_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


def photograph(app):
    columns, rows = app.size
    size = columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN
    image = Image.new("RGB", size, tuple(THEME.background_color))
    update = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    for y, strips in enumerate(update.strips):
        x = 0
        for text, style, _ in (segment for strip in strips for segment in strip):
            for char in text:
                image.paste(_cell(char, *_inks(style)), (MARGIN + x * WIDTH, MARGIN + y * HEIGHT))
                x += cell_len(char)
    return image


@cache
def _inks(style):
    ink, paper = THEME.foreground_color, THEME.background_color
    if style is None:
        return tuple(ink), tuple(paper), False, False
    ink = style.color.get_truecolor(THEME) if style.color else ink
    paper = style.bgcolor.get_truecolor(THEME, foreground=False) if style.bgcolor else paper
    ink = _mix(ink, paper, 0.55) if style.dim else ink
    ink, paper = (paper, ink) if style.reverse else (ink, paper)
    return tuple(ink), tuple(paper), bool(style.bold), bool(style.underline)


def _mix(ink, paper, share):
    return tuple(round(share * a + (1 - share) * b) for a, b in zip(ink, paper, strict=True))


@cache
def _font(bold):
    name = f"DejaVuSansMono{'-Bold' * bold}.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), 16)


@cache
def _cell(char, ink, paper, bold, underline):
    cell = Image.new("RGB", (WIDTH, HEIGHT), paper)
    draw = ImageDraw.Draw(cell)
    x, y = WIDTH // 2, HEIGHT // 2
    if char in _LIGHT or char in _HEAVY:
        r = int(char in _HEAVY)
        arms = {"l": (0, y - r, x + r, y + r), "r": (x - r, y - r, WIDTH, y + r)}
        arms |= {"u": (x - r, 0, x + r, y + r), "d": (x - r, y - r, x + r, HEIGHT)}
        for arm in (_LIGHT | _HEAVY)[char]:
            draw.rectangle(arms[arm], ink)
    elif char in "┄┆":
        for n in range(0, HEIGHT, 5):
            draw.line((n, y, n + 2, y) if char == "┄" else (x, n, x, n + 2), ink)
    elif char in _BARS:
        draw.rectangle((0, 0, round(WIDTH * (_BARS.index(char) + 1) / 8) - 1, HEIGHT), ink)
    elif char in _LEVELS:
        draw.rectangle((0, HEIGHT * (7 - _LEVELS.index(char)) // 8, WIDTH, HEIGHT), ink)
    elif char in "▀░":
        box = 0, 0, WIDTH, y - 1 if char == "▀" else HEIGHT
        draw.rectangle(box, ink if char == "▀" else _mix(ink, paper, 0.25))
    elif 0x2800 <= ord(char) <= 0x28FF:
        for bit, (column, row) in enumerate(_DOTS):
            if ord(char) >> bit & 1:
                draw.rectangle((1 + 5 * column, 1 + 5 * row, 3 + 5 * column, 3 + 5 * row), ink)
    else:
        draw.text((0, 0), char, ink, _font(bold))
    if underline:
        draw.line((0, HEIGHT - 2, WIDTH, HEIGHT - 2), ink)
    return cell
