"""Level 2: a team in an environment, one episode at a time."""

import warnings
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.library.arguments import Env, Instance, Policies, prepare, refuse_instance
from match_tui.play.episode import Episode
from match_tui.records import Action, Step, Turn
from match_tui.scenarios.methods import Method
from match_tui.scenes import Text
from match_tui.text import printable
from match_tui.traces import Header, Trace


class Team:
    """Agents that run MATCH in an environment. Your code steps it.

    Args:
        env: A name as on the command line, a function that makes a Gymnasium or PettingZoo
            environment, or an instance of one.
        policies: One for all seats, or a list with one a seat; random by default. Each is a
            callable, anything that `--policy` takes, or a `Member`. In an environment with one
            agent, those after the first are advisers.
        method: A method's name, or a `Variant`.
        pictures: Whether each `Step` holds the world's picture, which can be slow to draw. By
            default only if the team records.
        record: A file for a trace that `match-tui replay` opens, or True for the usual folder.
        options: Any of the command line's, such as `seed=3` or `broadcast=True`, and `args`, a
            dict of arguments for the environment.
    """

    def __init__(
        self,
        env: Env | Instance,
        policies: Policies = None,
        *,
        method: str | Method | None = None,
        pictures: bool | None = None,
        record: str | Path | bool = False,
        **options: Any,
    ) -> None:
        (settings,), scenario = prepare(env, policies, [method] if method else [], options)
        if not (record if pictures is None else pictures):
            scenario = replace(scenario, scene=lambda state: Text(()))
        self.names: tuple[str, ...] = tuple(seat.name for seat in scenario.stage.seats)
        self._episode = Episode(settings, scenario)
        self._fates: Counter[tuple[int, int, str]] = Counter()
        self._trace: Trace | None = None
        if record:
            place = record if isinstance(record, bool) else Path(record).expanduser()
            self._trace = Trace.create(Header.of(settings, scenario.stage), place)
            weakref.finalize(self, self._trace.close)
            self._record()

    @property
    def trace_path(self) -> Path | None:
        """Where the team records. Each step is in the file as soon as it is played."""
        return None if self._trace is None else self._trace.path

    @property
    def last(self) -> Step:
        """The record of the latest step, with each agent's score and beliefs."""
        return self._episode.step

    @property
    def done(self) -> bool:
        return self.last.done

    def step(self, actions: Mapping[int, Action] = {}) -> Step:
        """Play one step. A seat in `actions` makes that move, whatever it is told."""
        if self.done:
            raise UserError("the episode is over; call reset() for the next")
        for seat, action in actions.items():
            if seat not in range(len(self.names)) or not self._episode.allows(seat, action):
                raise UserError(f"actions[{seat!r}] = {action!r} isn't a legal move")
        overrides = {seat: Override(action, follow=seat) for seat, action in actions.items()}
        step = self._episode.advance(Turn(overrides))
        self._fates.update((each.speaker, each.listener, each.fate) for each in step.commands)
        self._record()
        return step

    def __iter__(self) -> Iterator[Step]:
        """Play the rest of the episode."""
        while not self.done:
            yield self.step()

    def play(self, episodes: int = 1) -> list[Step]:
        """Play episodes to their end with the bandits kept, and give the last record of each."""
        ends = []
        for _ in range(episodes):
            if self.done:
                self.reset()
            while not self.done:
                self.step()
            ends.append(self.last)
        return ends

    def reset(self, keep_bandits: bool = True) -> Step:
        """Begin the next episode."""
        last = self._episode
        self._episode = Episode(last.settings, last.scenario, last.next_opening(keep_bandits))
        if not keep_bandits:
            self._fates.clear()
        self._record()
        return self.last

    def graph(self) -> str:
        """The command graph as text: each edge since the bandits were new, and the hierarchy."""
        names = [f"{seat} {printable(name)}" for seat, name in enumerate(self.names, 1)]
        width, lines = max(map(len, names)), []
        for speaker, listener in sorted(
            {(speaker, listener) for speaker, listener, _ in self._fates}
        ):
            followed, *refused = (
                self._fates[speaker, listener, fate] for fate in ("followed", "ignored", "illegal")
            )
            lines.append(
                f"{names[speaker]:{width}} -> {names[listener]:{width}}  "
                f"trust {self.last.agents[listener].trust[speaker]:4.0%}  "
                f"followed {followed} of {followed + sum(refused)}"
            )
        tiers = (" = ".join(names[seat] for seat in tier) for tier in self.last.hierarchy)
        return "\n".join([*lines, "hierarchy: " + " > ".join(tiers)])

    def _record(self) -> None:
        """A full disk ends the recording, but not the user's loop."""
        if self._trace is not None:
            self._trace.append(self.last)
            if self._trace.stopped:
                warnings.warn(f"recording stopped: {self._trace.stopped}", stacklevel=3)
                self._trace = None


def watch(
    env: Env,
    policies: Policies = None,
    *,
    method: str | Method | None = None,
    human: int | None = None,
    blind: bool = False,
    tick: float | None = None,
    paused: bool = False,
    speed: float | None = None,
    record: str | Path | bool = True,
    ascii: bool = False,
    **options: Any,
) -> None:
    """Show a team on screen, until the user quits.

    Args:
        env, policies, method, options: As for `Team`, but never an instance of an environment.
        human: The seat that you play, from 0.
        blind: See only what your seat may, until the debrief. With no `seed`, each game differs.
        tick: Play in real time, at this many steps a second.
        paused: Wait for a key before the first step.
        speed: Steps a second.
        record: A file for the trace, True for the usual folder, or False for none.
        ascii: Draw with ASCII only.
    """
    from match_tui.ui.launch import ScreenOptions, open_screen, with_fresh_seed

    refuse_instance(env)
    (settings,), scenario = prepare(env, policies, [method] if method else [], options)
    if blind and "seed" not in options:
        settings = with_fresh_seed(settings)
    screen = ScreenOptions(
        human=None if human is None else human + 1,
        blind=blind,
        tick=tick,
        paused=paused,
        speed=speed,
        record=None if isinstance(record, bool) else Path(record),
        no_record=record is False,
        ascii=ascii,
    )
    open_screen(settings, scenario, options=screen)
