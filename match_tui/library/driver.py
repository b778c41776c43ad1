"""Steps the loop for a user's code, episode after episode. `Team` and the environments share it."""

import warnings
import weakref
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from match_tui.core.arrays import Bools, take, to_lists
from match_tui.core.errors import UserError
from match_tui.core.loop import Loop, Outcome, Proposal
from match_tui.core.mind import Beliefs, Mind
from match_tui.core.override import Override
from match_tui.experiments.workers import one_blas_thread
from match_tui.library.arguments import Env, Instance, Policies, prepare
from match_tui.play.episode import open_loop
from match_tui.play.recorder import Recorder
from match_tui.records import Opening, Stage, Step, Turn
from match_tui.scenarios.base import Scenario
from match_tui.scenarios.methods import Method
from match_tui.scenarios.team import fix_practice, make_minds, unpractised
from match_tui.scenes import Text
from match_tui.traces import Header, Trace

_FIRST_MADE: weakref.WeakValueDictionary[str, Driver] = weakref.WeakValueDictionary()


class Driver:
    """Plays `width` episodes side by side. Records and the trace describe the first of them."""

    # From the first `reset`:
    loop: Loop
    over: Bools  # which episodes have ended

    def __init__(
        self,
        env: Env | Instance,
        policies: Policies,
        *,
        method: str | Method | None = None,
        record: str | Path | bool = False,
        record_every: int = 1,
        pictures: bool = True,
        **options: Any,
    ) -> None:
        check_count("record_every", record_every, least=1)
        (self.settings,), scenario = prepare(env, policies, [method] if method else [], options)
        self.scenario = scenario if pictures else replace(scenario, scene=lambda state: Text(()))
        self.world = scenario.world  # for the user's episodes; practice keeps to the scenario's
        self.width = 1
        self.driven: tuple[int, ...] = ()  # the seats whose policies never act or command
        self.until: int | None = None  # a seat whose last step ends the episode for everyone
        self.episode = -1
        self.outcome: Outcome | None = None  # of the latest step; None after a reset
        self.trace: Trace | None = None  # while it is being written
        self.trace_path: Path | None = None
        self._proposal: Proposal | None = None
        self._last: Step | None = None
        # Practice waits for the first step, as it does on screen.
        self._minds: list[Mind] = make_minds(scenario, unpractised(self.settings))
        self._practised = False
        self._reseeded: tuple[int, int] | None = None
        self._record, self._record_every = record, record_every

    def reset(self, seed: int | None = None, keep_bandits: bool = True) -> None:
        """Begin the next episodes. A seed starts all randomness and the bandits afresh."""
        if seed is not None:
            self._reseeded = check_count("the seed", seed, least=0), 0
        elif self._reseeded:
            self._reseeded = self._reseeded[0], self._reseeded[1] + 1
        begun = self.episode >= 0
        if begun:
            self._practise()
        elif self._record:
            self._create_trace()
        beliefs = self._kept_beliefs() if begun and keep_bandits and seed is None else None
        opening = self._next_opening(beliefs)
        scenario = replace(self.scenario, world=self.world)
        self.loop = open_loop(scenario, self.settings, opening, self._minds, self.width, beliefs)
        self.loop.until, self.outcome, self._proposal = self.until, None, None
        self.over = self.loop.over
        self._begin_records(opening)

    @property
    def proposal(self) -> Proposal:
        """What the agents mean to do and say in the next step."""
        if self._proposal is None:
            self._practise()
            if self.over.any():
                self.loop.restart(self.over)
            with self._limiting_threads():
                self._proposal = self.loop.propose(self.driven)
        return self._proposal

    def step(self, overrides: Mapping[int, Override]) -> Outcome:
        """Play one step. An episode that had ended sits it out, and then begins anew."""
        proposal, loop, restarts = self.proposal, self.loop, self.over[0]
        with self._limiting_threads():
            outcome = loop.resolve(proposal, overrides)
        self.outcome, self.over, self._proposal = outcome, loop.over, None

        def build_record() -> Step:
            turn = Turn({seat: override.first() for seat, override in overrides.items()})
            return self._records.after(self.settings.method, proposal, outcome, turn)

        if restarts:
            self._begin_records(self._next_opening(loop.batch.beliefs))
        else:
            self._keep(build_record)
        return outcome

    @property
    def last(self) -> Step:
        """The record of the latest step, which is built when it is first read."""
        self._last = self._last or self._build_record()
        return self._last

    def close(self) -> None:
        if self.trace is not None:
            self.trace.close()
        self.trace = None

    def _limiting_threads(self) -> AbstractContextManager[None]:
        """The products of a single episode are too small for BLAS to use threads."""
        return one_blas_thread() if self.width > 1 else nullcontext()

    def _practise(self) -> None:
        if not self._practised:
            self._fix_practice()
            with one_blas_thread():
                self._minds = make_minds(self.scenario, self.settings, driven=self.driven)
            self._practised = True
            self.loop.seat(self._minds)

    def _fix_practice(self) -> None:
        """The length of practice may be found by timing, so teams made alike share one answer."""
        first = _FIRST_MADE.setdefault(repr(self.settings), self)
        fixed = fix_practice(self.scenario, self.settings) if first is self else first.settings
        self.settings = structs.replace(self.settings, practice_steps=fixed.practice_steps)

    def _kept_beliefs(self) -> list[Beliefs]:
        """A partial return can't be compared with whole ones, so it is left out."""
        loop = self.loop
        loop.interrupt(~self.over & (loop.time > loop.began))
        return loop.batch.beliefs

    def _next_opening(self, beliefs: list[Beliefs] | None) -> Opening:
        self.episode += 1
        kept = to_lists(take(beliefs, np.array([0]))) if beliefs and self._is_recorded else None
        return Opening(self.episode, beliefs=kept, driven=self.driven, reseeded=self._reseeded)

    def _begin_records(self, opening: Opening) -> None:
        self._records = Recorder(self.scenario, self.loop, opening)
        self._keep(partial(self._records.first, self.settings.method))

    @property
    def _is_recorded(self) -> bool:
        return self.trace is not None and self.episode % self._record_every == 0

    def _create_trace(self) -> None:
        place = self._record if isinstance(self._record, bool) else Path(self._record).expanduser()
        self._fix_practice()
        self.trace = Trace.create(Header.of(self.settings, self.scenario.stage), place)
        weakref.finalize(self, self.trace.close)

    def _keep(self, build_record: Callable[[], Step]) -> None:
        """A full disk ends the recording, but not the user's loop."""
        self._build_record, self._last = build_record, None
        if self.trace is not None and self._is_recorded:
            self.trace.append(self.last)
            self.trace_path = self.trace.path
            if self.trace.stopped:
                warnings.warn(f"recording stopped: {self.trace.stopped}", stacklevel=4)
                self.close()


def as_html(step: Step, stage: Stage) -> str:
    """The step's panels, for a notebook."""
    from match_tui.ui.still import draw_still, to_html  # Rich and the panels are slow to import

    return to_html(draw_still(step, stage))


def find_seat(agent: Any, scenario: Scenario) -> int:
    """The seat of an agent, given its number, or its name in the environment or on screen."""
    shown = [seat.name for seat in scenario.stage.seats]
    if isinstance(agent, Integral) and agent in range(len(shown)):
        return int(agent)
    names = scenario.world.names
    for known in (names, shown):
        if known.count(agent) == 1:
            return known.index(agent)
    raise UserError(
        f"{agent!r} isn't one seat of this team; give a number from 0 to {len(shown) - 1}, "
        f"or one of {', '.join(map(repr, names))}"
    )


def check_count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise UserError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)
