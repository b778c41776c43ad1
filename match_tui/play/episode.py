"""One episode of the loop, stepped by hand."""

from collections.abc import Mapping
from dataclasses import replace as replace_field
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import from_lists, map_arrays, take, to_lists
from match_tui.core.errors import UserError
from match_tui.core.loop import Loop, Proposal
from match_tui.core.mind import Beliefs, Mind
from match_tui.core.override import Override, overrule_mail
from match_tui.play.original import follow_original
from match_tui.play.recorder import Recorder
from match_tui.progress import Progress, no_progress
from match_tui.records import Action, Opening, Prompt, Step, Turn
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.practice import SECONDS_ON_SCREEN
from match_tui.scenarios.team import (
    fix_practice,
    make_minds,
    practice_note,
    start_loop,
    start_shots,
    unpractised,
)


class Episode:
    """`step` is the latest record. The same opening and turns always give the same records."""

    def __init__(
        self,
        settings: Settings,
        scenario: Scenario | None = None,
        opening: Opening = Opening(),
        progress: Progress = no_progress,
    ) -> None:
        self.scenario = scenario or settings.build()
        self.settings, self._stated_steps = settings, settings.practice_steps
        opening = self._take_method(opening)
        self.opening, self._progress = opening, progress
        # The first frame doesn't wait for practice, which is left until the first step.
        self._practised = opening.episode > 0
        first = self.settings if self._practised else unpractised(self.settings)
        self._loop = self._start(first, opening)
        self.practice_note = practice_note(self.scenario, self.settings)
        self.time_limit = first.max_steps or self._loop.world.declared_limit or self._loop.max_steps
        # How an experiment began this episode, until there is a change from that.
        self._original: tuple[Settings, Opening] | None = None
        if opening.batch > 1:
            self._original = settings, replace(opening, method=None, rerun_shots=True)
        self._proposal: Proposal | None = None
        self._recorder = Recorder(self.scenario, self._loop, opening)
        self.step = self._recorder.first(self.settings.method, self._trusting({}, opening.humans))

    @property
    def state(self) -> Any:
        """The world's, with no episode axis."""
        return self._recorder.state

    def prompt(self, seat: int, said: Mapping[int, Override] = {}) -> Prompt:
        """What a person in `seat` has to go on, given what others have `said`. Nothing changes."""
        proposal, recorder, loop = self._propose(), self._recorder, self._loop
        mail = map_arrays(np.copy, proposal.mail)
        overrule_mail(mail, {n: self._plain(n, each) for n, each in said.items()}, loop.reachable)
        inbox = loop.inbox(replace_field(proposal, mail=mail))
        legal = recorder.of(loop.world.legal(loop.batch.state, inbox))
        commands = (
            command if legal[command.speaker, seat] else replace(command, fate="illegal")
            for command in recorder.commands(inbox)
            if command.listener == seat
        )
        reachable = np.flatnonzero(recorder.of(loop.reachable())[seat]).tolist()
        own = [recorder.action(proposal.mail.commands[each, each]) for each in loop.seats]
        moves, state = (move.action for move in self.scenario.stage.seats[seat].moves), self.state
        return Prompt(
            inbox=tuple(commands),
            reachable=tuple(other for other in reachable if other != seat),
            suggestion=own[seat] if self.step.agents[seat].playing else None,
            legal=tuple(move for move in moves if self.scenario.allows(state, seat, move)),
            text_seats=tuple(n for n, action in enumerate(own) if isinstance(action, str)),
        )

    def allows(self, seat: int, action: Action) -> bool:
        """Whether `seat` may take this action now."""
        return self.scenario.allows(self.state, seat, action)

    def advance(self, turn: Turn = Turn()) -> Step:
        """Play one step. The episode must not be done."""
        loop, proposal = self._loop, self._propose()
        if self._original and (turn != Turn() or self._original != (self.settings, self.opening)):
            follow_original(loop, self.opening.column, self._start(*self._original))
            self._original = None
        if turn.method is not None:
            turn = self._take_method(turn)
            loop.seat(make_minds(self.scenario, self.settings, self._progress))
        plain = {seat: self._plain(seat, override) for seat, override in turn.overrides.items()}
        turn, overrides = replace(turn, overrides=plain), self._trusting(plain, turn.humans)

        outcome, self._proposal = loop.resolve(proposal, overrides), None
        self.step = self._recorder.after(self.settings.method, proposal, outcome, turn, overrides)
        return self.step

    def next_opening(self, keep_bandits: bool) -> Opening:
        """How the episode after this one begins."""
        if self.step.step and not self.step.done:
            self._loop.interrupt(~self._loop.over)
        beliefs = take(self._loop.batch.beliefs, np.array([self._recorder.column]))
        kept = to_lists(beliefs) if keep_bandits and self._practised else None
        method, steps = self.settings.method, self.settings.practice_steps
        return Opening(self.opening.episode + 1, method, kept, practice_steps=steps)

    def _take_method[Change: (Opening, Turn)](self, change: Change) -> Change:
        """Returns the change with its steps of practice, if a rerun couldn't know them else."""
        if change.method is None:
            return change
        steps = change.practice_steps
        steps = self.settings.practice_steps if steps is None else steps
        settings = replace(self.settings, method=change.method, practice_steps=steps)
        self.settings = fix_practice(self.scenario, settings, SECONDS_ON_SCREEN)
        steps = self.settings.practice_steps
        return replace(change, practice_steps=None if steps == self._stated_steps else steps)

    def _plain(self, seat: int, override: Override) -> Override:
        plain, action, commands = self.scenario.plain, override.action, override.commands
        return replace_field(
            override,
            action=None if action is None else plain(seat, action),
            commands=commands and {to: plain(to, command) for to, command in commands.items()},
        )

    def _trusting(
        self, overrides: dict[int, Override], humans: tuple[int, ...]
    ) -> dict[int, Override]:
        trust = self.settings.trust_human
        return overrides | {
            seat: replace_field(overrides.get(seat, Override()), trust=trust) for seat in humans
        }

    def _start(self, settings: Settings, opening: Opening) -> Loop:
        beliefs = None if opening.beliefs is None else self._restore(opening.beliefs)
        earlier = opening.episode if opening.rerun_shots else 0
        for loop in start_shots(self.scenario, settings, earlier, opening.batch, opening.shard):
            loop.run()
            beliefs = loop.beliefs
        minds = make_minds(self.scenario, settings, self._progress, opening.driven)
        return open_loop(self.scenario, settings, opening, minds, opening.batch, beliefs)

    def _restore(self, saved: list[object]) -> list[Beliefs]:
        minds = make_minds(self.scenario, self.settings, driven=self.opening.driven)
        try:
            return from_lists(saved, [mind.start(len(minds), 1) for mind in minds])
        except OverflowError, TypeError, ValueError:
            raise UserError(f"the kept bandits don't fit {self.settings.method}") from None

    def _propose(self) -> Proposal:
        if not self._practised:
            minds = make_minds(self.scenario, self.settings, self._progress, self.opening.driven)
            self._loop.seat(minds)
            self._practised, self.practice_note = True, practice_note(self.scenario, self.settings)
        if self._proposal is None:
            self._loop.prune()
            self._proposal = self._loop.propose()
        return self._proposal


def anew(opening: Opening, method: str) -> Opening:
    """The same seed under another method, with new bandits and no people."""
    return replace(opening, method=method, beliefs=None, rerun_shots=False, humans=())


def open_loop(
    scenario: Scenario,
    settings: Settings,
    opening: Opening,
    minds: list[Mind],
    episodes: int,
    beliefs: list[Beliefs] | None,
) -> Loop:
    """A loop with the random streams that `opening` names."""
    seed, shot = opening.reseeded or (settings.seed, opening.episode)
    if opening.reseeded and not shot:
        scenario = replace_field(scenario, world=scenario.world.seeded(seed))
    settings = replace(settings, seed=seed)
    return start_loop(scenario, settings, episodes, opening.shard, shot, beliefs, minds)
