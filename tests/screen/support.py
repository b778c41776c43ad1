"""The app, headless, and plain pictures of a session."""

import asyncio
import time

from textual.events import Key
from textual.keys import _character_to_key

from match_tui.ui.app import MatchApp
from match_tui.ui.canvas import Canvas
from match_tui.ui.layout import draw_screen
from match_tui.ui.view import Looking, View

PATIENCE = 60  # seconds, for a loaded machine


def picture(session, size=(80, 24), looking=None):
    """The screen above the footer, with no app."""
    canvas = Canvas(size[0], size[1] - 1)
    view = View(session, looking or Looking(), session.line, session.index, session.step)
    draw_screen(canvas, view)
    return "\n".join("".join(row).rstrip() for row in canvas.chars)


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting; the screen shows:\n{self.text}"
            await asyncio.sleep(0.002)

    async def sees(self, text):
        await self.until(lambda: text in self.text)

    async def press(self, *keys):
        """As a terminal sends them. The pilot's own `press` would sleep after each."""
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(Key(name, key if len(key) == 1 else None))
        handled = asyncio.Event()
        if self.app.call_later(handled.set):
            await handled.wait()
        await self.until(lambda: self.app.player.idle)


def use(session, script, size=(80, 24)):
    """Run the app on a session, while `script` is the person in front of it."""

    async def main():
        async with MatchApp(session).run_test(size=size) as pilot:
            await script(Person(pilot))

    asyncio.run(main())
