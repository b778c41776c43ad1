"""A dialog, over the page."""

from match_tui.ui.canvas import Canvas
from match_tui.ui.state import Menu
from match_tui.ui.words import Word, faint, strong

WIDTH, ROWS = 66, 14


def draw_menu(canvas: Canvas, menu: Menu) -> None:
    canvas.on_click("close_menu")
    shown, rows = menu.shown, min(len(menu.items), ROWS, canvas.height - 6)
    area = canvas.centre(WIDTH, rows + 4)
    area.clear()
    area.on_click("type", "")
    count = f"{(menu.row or 0) + 1} of {len(shown)}" if len(shown) > rows else ""
    inside = area.box([strong(menu.title)], [faint(count)] if count else None, style="")
    area.caption([faint("↑↓ enter · esc cancels")])
    end = inside.put(1, 0, menu.text[3 - inside.width :])
    inside.write(end, 0, [Word(" ", "badge"), faint("" if menu.text else menu.hint)])
    first = max(min((menu.row or 0) - rows // 2, len(shown) - rows), 0)
    for row, item in enumerate(shown[first : first + rows], first):
        line = inside.part(1, row - first + 2, inside.width - 2, 1)
        line.write(0, 0, [Word(f"▸ {item.text}", seat=0) if row == menu.row else f"  {item.text}"])
        line.on_click("take", row)
