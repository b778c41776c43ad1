"""Turns one episode's column of the loop's arrays into plain records."""

from collections.abc import Iterator, Mapping
from math import copysign
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Array, Bools, Floats, take
from match_tui.core.loop import Loop, Outcome, Proposal
from match_tui.core.override import Override, vouch
from match_tui.core.sampler import Feedback, Posterior
from match_tui.core.world import Mail
from match_tui.play.chances import chance_of_gain, commanding_chances, listening_chances
from match_tui.play.hierarchy import Ranking
from match_tui.records import (
    HUGE,
    Action,
    AgentStep,
    Bandit,
    Command,
    Numbers,
    Opening,
    SeatMap,
    Step,
    Turn,
    seat_map,
)
from match_tui.scenarios.base import Scenario
from match_tui.scenarios.checks import checked_scene

MOST_MAPPED_CELLS = 1024  # each is a character for each agent in each step of a trace


class Recorder:
    """Builds the records of the episode in `opening.column`, from the loop as it stands."""

    def __init__(self, scenario: Scenario, loop: Loop, opening: Opening) -> None:
        self.scenario, self.loop, self.opening = scenario, loop, opening
        self._scene, self._ranking = checked_scene(scenario), Ranking()
        self.state: Any = None  # the world's at the latest record, with no episode axis

    @property
    def column(self) -> int:
        """It moves as the loop drops the episodes that have ended."""
        return int(self.loop.batch.episodes.searchsorted(self.opening.column))

    def first(self, method: str, overrides: Mapping[int, Override] = {}) -> Step:
        record = self._position(method, self.loop.batch.playing, overrides)
        return replace(record, opening=self.opening, turn=Turn(humans=self.opening.humans))

    def after(
        self,
        method: str,
        proposal: Proposal,
        outcome: Outcome,
        turn: Turn,
        overrides: Mapping[int, Override] = {},
    ) -> Step:
        """The record of the step that was just played."""
        choices, in_transit = outcome.choices, self.loop.batch.in_transit
        record = self._position(method, choices.offered.diagonal().T, overrides)
        agents = (
            self._with_decisions(agent, seat, proposal, outcome)
            for seat, agent in enumerate(record.agents)
        )
        commands = [*self.commands(choices.inbox, outcome)]
        if in_transit is not None:
            commands += self.commands(in_transit)
        return replace(record, agents=tuple(agents), commands=tuple(commands), turn=turn)

    def _position(self, method: str, acting: Bools, overrides: Mapping[int, Override]) -> Step:
        loop = self.loop
        listeners = np.array([not seat.adviser for seat in self.scenario.stage.seats])
        links = self.of(loop.links()) & (listeners | np.eye(len(listeners), dtype=bool))
        agents = [self._standing(seat, links, self.of(acting), overrides) for seat in loop.seats]
        trust, done = np.array([agent.trust for agent in agents]), bool(self.of(loop.over))
        self.state = take(loop.batch.state, self.column)
        return Step(
            episode=self.opening.episode,
            step=loop.time - int(self.of(np.atleast_1d(loop.began))),
            method=method,
            scene=self._scene(self.state),
            digest=self.scenario.digest(self.state),
            agents=tuple(agents),
            hierarchy=self._ranking.update(trust, links.T, settled=done),
            done=done,
        )

    def _standing(
        self, seat: int, links: Bools, playing: Bools, overrides: Mapping[int, Override]
    ) -> AgentStep:
        """A seat's beliefs as they stand. `links` is [speakers, listeners]."""
        loop = self.loop
        agent, mind = loop.agents[seat], loop.minds[seat]
        beliefs = loop.batch.beliefs[seat]
        if len(loop.batch.episodes) > 1:
            beliefs = take(beliefs, np.array([self.column]))
        itself = np.arange(len(links)) == seat

        prior = self.of(vouch(loop.prior(agent.follow_prior, seat), seat, overrides))[:, None]
        chance, trust = listening_chances(mind, beliefs, prior, links[:, seat] | itself)
        explained: dict[str, Any] = {}
        if isinstance(sampler := mind.incoming, Posterior):
            told = sampler.explain(beliefs.incoming, prior)
            mean = np.sum([*told.parts.values()], axis=0)
            trust, here = (
                chance_of_gain(np.hstack([mean, told.here]), told.deviation).T * links[:, seat]
            )
            parts = {name: _chances(part[:, 0]) for name, part in told.parts.items()}
            incoming = replace(_bandit(chance, mean, told.deviation), parts=parts)
            cells = self._trust_map(sampler, beliefs.incoming, prior)
            explained = {"plan": told.plan, "trust_here": _chances(here), "trust_map": cells}
            if told.advantages is not None:
                explained["terms"] = {"advantage": _numbers(told.advantages)}
        else:
            incoming = _bandit(chance, *mind.incoming.estimate(beliefs.incoming, prior))

        prior = self.of(loop.prior(agent.command_prior, seat))[:, None]
        chance = commanding_chances(mind, beliefs, prior, links[seat] & (playing | itself))
        outgoing = _bandit(chance, *mind.outgoing.estimate(beliefs.outgoing, prior))

        return AgentStep(
            playing=bool(loop.batch.playing[seat, self.column]),
            score=float(loop.batch.score[seat, self.column]),
            incoming=incoming,
            outgoing=outgoing,
            trust=_chances(trust),
            **explained,
        )

    def _trust_map(self, sampler: Posterior, belief: Any, prior: Floats) -> SeatMap:
        cells = self.scenario.cell_situations
        if cells is None or cells.shape[-1] > MOST_MAPPED_CELLS:
            return ()
        scores = sampler.preferred(belief, prior, cells)
        return () if scores is None else seat_map(scores.argmax(axis=0), self.scenario.stage.tiles)

    def _with_decisions(
        self, agent: AgentStep, seat: int, proposal: Proposal, outcome: Outcome
    ) -> AgentStep:
        """Add what the seat drew, chose and learned in the step."""
        step, judgement = outcome.steps[seat], outcome.judgements[seat]
        feedback, terms = judgement or (None, {})
        outgoing = self._decided(
            agent.outgoing, proposal.priors[seat], proposal.draws[seat], outcome.replies[seat]
        )
        incoming = self._decided(
            agent.incoming, outcome.choices.priors[seat], outcome.choices.draws[seat], feedback
        )
        if feedback and isinstance(gaps := agent.terms.get("advantage"), tuple):
            # The Q critic's view of every option says more than the step that followed.
            incoming = replace(incoming, rewards=_where(self.of(feedback.credited), np.array(gaps)))
            terms = {"advantage": np.array(gaps)[:, None]}
        agent = replace(agent, incoming=incoming, outgoing=outgoing, terms={})
        if not step.offered[seat, self.column]:
            return agent
        return replace(
            agent,
            own=self.action(step.options[seat]),
            action=self.action(step.action),
            followed=int(self.of(step.chosen).argmax()),
            reward=_short(self.of(step.reward)),
            terms={name: self._term(values) for name, values in terms.items()},
        )

    def commands(self, mail: Mail, outcome: Outcome | None = None) -> Iterator[Command]:
        """The commands in `mail`, with their fates if there is an outcome."""
        for speaker, listener in np.argwhere(self.of(mail.sent)).tolist():
            action = self.action(mail.commands[speaker, listener])
            if outcome is None:
                yield Command(speaker, listener, action, "pending")
            elif not outcome.choices.offered[speaker, listener, self.column]:
                yield Command(speaker, listener, action, "illegal")
            else:
                followed = outcome.steps[listener].chosen[speaker, self.column]
                yield Command(speaker, listener, action, "followed" if followed else "ignored")

    def of(self, array: Array) -> Array:
        """This episode's part of an array, whose episode axis may have length 1."""
        return array[..., self.column if array.shape[-1] > 1 else 0]

    def action(self, actions: Array) -> Action:
        action = self.of(actions).tolist()
        return _numbers(self.of(actions)) if isinstance(action, list) else action

    def _decided(
        self, bandit: Bandit, prior: Floats, draws: Floats, feedback: Feedback | None
    ) -> Bandit:
        drawn = self.of(draws)
        if np.isfinite(drawn).any():
            bandit = replace(
                bandit, prior=_numbers(self.of(prior)), draws=_where(np.isfinite(drawn), drawn)
            )
        if feedback is not None and (credited := self.of(feedback.credited)).any():
            values = np.broadcast_to(self.of(feedback.value), credited.shape)
            bandit = replace(bandit, rewards=_where(credited, values))
        return bandit

    def _term(self, values: Floats) -> float | Numbers:
        return _numbers(self.of(values)) if values.ndim > 1 else _short(self.of(values))


def _bandit(chance: Floats, estimate: Floats, spread: Floats) -> Bandit:
    return Bandit(_chances(chance), _numbers(estimate), _numbers(spread))


def _short(number: Any) -> float:
    """Four significant digits are enough to read, and keep traces small. JSON has no inf or nan."""
    number = float(number)
    return float(f"{number:z.4g}") if abs(number) < HUGE else copysign(HUGE, number)


def _numbers(values: Array) -> Numbers:
    return tuple(map(_short, values.ravel().tolist()))


def _chances(values: Floats) -> Numbers:
    return tuple((values.round(2) + 0.0).tolist())  # the sum turns −0.0 into 0.0


def _where(mask: Bools, values: Floats) -> tuple[float | None, ...]:
    pairs = zip(mask.tolist(), values.tolist(), strict=True)
    return tuple(_short(value) if kept else None for kept, value in pairs)
