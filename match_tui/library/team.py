"""A team that a user's code steps, one episode at a time, or that the screen shows."""

import sys
from collections.abc import Iterator, Mapping
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from match_tui.core.arrays import take
from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.library.arguments import Env, Instance, Policies, prepare, refuse_instance
from match_tui.library.driver import Driver, as_html, find_seat
from match_tui.records import Action, Step
from match_tui.scenarios.methods import Method
from match_tui.text import printable


class Team:
    """Agents that run MATCH in an environment, which your code steps.

    Args:
        env: A name as on the command line, a function that makes a Gymnasium or PettingZoo
            environment, or an instance of one.
        policies: One for all seats, or a list with one for each seat; random by default. Each is
            a callable, anything that `--policy` takes, or a `Member`. In an environment with one
            agent, the policies after the first are advisers.
        method: A method's name, or a `Variant`.
        pictures: Whether each `Step` holds the world's picture, which can be slow to draw. By
            default it does only in a notebook, or if the team records.
        record: A file for a trace that `match-tui replay` opens, or True for the usual folder.
        record_every: Record only every so many episodes, starting with the first.
        options: Any option of the command line, such as `seed=3` or `broadcast=True`, and `args`,
            a dict of arguments for the environment.
    """

    def __init__(
        self,
        env: Env | Instance,
        policies: Policies = None,
        *,
        method: str | Method | None = None,
        pictures: bool | None = None,
        record: str | Path | bool = False,
        record_every: int = 1,
        **options: Any,
    ) -> None:
        pictures = bool(record or _in_notebook()) if pictures is None else pictures
        options |= {"method": method, "record": record, "record_every": record_every}
        self._driver = Driver(env, policies, pictures=pictures, **options)
        self.names = tuple(seat.name for seat in self._driver.scenario.stage.seats)
        self.reset(keep_bandits=False)

    @property
    def trace_path(self) -> Path | None:
        """Where the team records. Each step is in the file as soon as it is played."""
        return self._driver.trace_path

    @property
    def last(self) -> Step:
        """The record of the latest step, with each agent's score and beliefs."""
        # A record lacks the map and the seats' names, so a way to draw it is attached to it.
        step, stage = self._driver.last, self._driver.scenario.stage
        vars(step)["_repr_html_"] = partial(as_html, copy(step), stage)
        return step

    @property
    def done(self) -> bool:
        """Whether the episode is over."""
        return self._driver.loop.done

    def step(self, actions: Mapping[int | str, Action] = {}) -> Step:
        """Play one step. Each seat or named agent in `actions` makes that move."""
        if self.done:
            raise UserError("the episode is over; call reset() for the next")
        scenario, overrides = self._driver.scenario, {}
        for agent, action in actions.items():
            seat = find_seat(agent, scenario)
            if not scenario.allows(take(self._driver.loop.batch.state, 0), seat, action):
                raise UserError(f"actions[{agent!r}] = {action!r} isn't a legal move")
            overrides[seat] = Override(scenario.plain(seat, action), follow=seat)
        self._play(overrides)
        return self.last

    def __iter__(self) -> Iterator[Step]:
        """Play the rest of the episode."""
        while not self.done:
            yield self.step()

    def play(self, episodes: int = 1) -> list[Step]:
        """Play episodes to their end with the bandits kept, and return the last record of each."""
        ends = []
        for _ in range(episodes):
            if self.done:
                self._driver.reset()
            while not self.done:
                self._play({})
            ends.append(self.last)
        return ends

    def reset(self, keep_bandits: bool = True, *, seed: int | None = None) -> Step:
        """Begin the next episode. A seed starts all randomness and the bandits afresh."""
        self._driver.reset(seed, keep_bandits)
        if seed is not None or not keep_bandits:
            self._sent, self._followed = np.zeros((2, len(self.names), len(self.names)), int)
        return self.last

    def graph(self) -> str:
        """As text, who has followed whom since the bandits were new, and the hierarchy."""
        names = [f"{seat} {printable(name)}" for seat, name in enumerate(self.names, 1)]
        width, last = max(map(len, names)), self.last
        edges = (
            f"{names[speaker]:{width}} -> {names[listener]:{width}}  "
            f"trust {last.agents[listener].trust[speaker]:4.0%}  "
            f"followed {self._followed[speaker, listener]} of {self._sent[speaker, listener]}"
            for speaker, listener in np.argwhere(self._sent)
        )
        tiers = (" = ".join(names[seat] for seat in tier) for tier in last.hierarchy)
        return "\n".join([*edges, "hierarchy: " + " > ".join(tiers)])

    def _play(self, overrides: Mapping[int, Override]) -> None:
        choices = self._driver.step(overrides).choices
        self._sent += choices.inbox.sent[..., 0]
        self._followed += (choices.inbox.sent & choices.chosen)[..., 0]

    def _repr_html_(self) -> str:
        return as_html(self.last, self._driver.scenario.stage)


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

    if _in_notebook():
        raise UserError(
            "`watch` needs a terminal, and a notebook has none. A `Team` and each of its steps "
            "draw themselves as the last line of a cell. For the debugger, give `Team` "
            "record=True, and run `match-tui replay --follow` in a terminal"
        )
    refuse_instance(env)
    (settings,), scenario = prepare(env, policies, [method] if method else [], options)
    if blind and "seed" not in options:
        settings = with_fresh_seed(settings)
    screen = ScreenOptions(
        humans=() if human is None else (human + 1,),
        blind=blind,
        tick=tick,
        paused=paused,
        speed=speed,
        record=None if isinstance(record, bool) else Path(record),
        no_record=record is False,
        ascii=ascii,
    )
    open_screen(settings, scenario, options=screen)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")
