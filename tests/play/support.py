"""A game and its keys, with no terminal."""

import asyncio
import time
import weakref
from threading import Event

from match_tui.play.game import Game
from match_tui.play.requests import Refresh
from match_tui.records import Opening
from match_tui.scenarios import load_settings
from match_tui.ui import controller, launch
from match_tui.ui.app import MatchApp

PATIENCE = 60  # seconds, for a loaded machine


class Person:
    """Presses keys, and waits until the game has dealt with them. A tuple is a call by name."""

    def __init__(self, game, trace=None, at=0, opening=Opening(), human=None, **options):
        seats = () if human is None else human if isinstance(human, tuple) else (human,)
        options = launch.ScreenOptions(tuple(seat + 1 for seat in seats), paused=True, **options)
        self.game, self.owner = game, launch.begin_game(game, opening, trace, at, options)
        self.attach(launch.start(self.owner, trace, at, options))

    def attach(self, controller):
        self.controller, self.ui, self._updated = controller, controller.ui, Event()
        controller.listen(self._updated.set)
        weakref.finalize(self, controller.connection.close)
        self.press()

    frame = property(lambda self: self.controller.actions.frame)
    snapshot = property(lambda self: self.frame.snapshot)
    step = property(lambda self: self.frame.step)
    steps = property(lambda self: self.frame.steps[:])

    @property
    def text(self):
        return "\n".join("".join(row).rstrip() for row in self.controller.actions.draw().chars)

    def send(self, *keys):
        """Doesn't wait."""
        for key in keys:
            self.controller.press(key)
        return self

    def press(self, *keys):
        controller = self.controller
        return self.send(*keys).until(
            lambda: controller.idle and not (controller.events or (self.ui.run and self.ui.run[1]))
        )

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while self.controller.work() or not condition():
            assert time.monotonic() < deadline, f"gave up waiting; the screen shows:\n{self.text}"
            self._updated.wait(min(max(self.controller.due - time.monotonic(), 0), 0.05))
            self._updated.clear()
        return self

    def at(self, step):
        return self.until(lambda: self.controller.idle and self.step.step == step)

    def ask(self, request):
        """Sends a request that no key stands for, and waits for its answer."""
        self.until(lambda: self.controller.idle).controller._start(controller._ask(request))
        return self.until(lambda: self.controller.idle)

    def catch_up(self):
        return self.ask(Refresh())

    def debriefed(self):
        """The debrief, once all of its figures are in."""
        self.until(lambda: self.snapshot.debrief and self.snapshot.debrief.settled)
        return self.snapshot.debrief

    def sees(self, text):
        return self.until(lambda: text in self.text)

    def in_app(self, script, size=(80, 24)):
        """Run the real app, headless, with `script` as its pilot."""

        async def main():
            async with MatchApp(self.controller).run_test(size=size) as pilot:
                await script(pilot)

        asyncio.run(main())


def start(scenario="gridworld", human=None, record=False, blind=False, tick=None, **options):
    """`human` counts from 0, as seats do in records."""
    settings = load_settings(scenario, {"method": "thompson", **options})
    return Person(Game(settings, record=record), human=human, blind=blind, tick=tick)
