"""An outside environment as a `World`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Ints
from match_tui.core.errors import UserError
from match_tui.core.world import Mail, Transition, World
from match_tui.outside.environment import Environment, Kind
from match_tui.outside.guard import blamed, draw_seed, seeded
from match_tui.outside.observations import TeamView, TimeStep, digest
from match_tui.outside.seating import Seating
from match_tui.outside.simulators import (
    STEP_CAP,
    Instances,
    Joint,
    Parallel,
    Simulator,
    Singles,
    Vector,
    no_pass,
)
from match_tui.records import Action

MOST_LIMITS = 100  # an episode may last this many times its declared limit
SIMULATORS: dict[Kind, Any] = {
    "single": Singles,
    "vector": Vector,
    "parallel": Parallel,
    "joint": Joint,
}


@dataclass(slots=True)
class OutsideState:
    """The view never changes, but the simulator does, so no state can be stepped twice."""

    view: TeamView
    simulator: Simulator
    playing: Bools  # [seats, episodes]
    actions: Array  # [seats, episodes]: the last ones, for the picture
    acted: Bools

    def observation(self, player: int) -> Any:
        """In one episode's state, which has no episode axis."""
        return self.view.steps[player].take(np.atleast_1d(self.view.rows)).values.items[0]

    def digest(self) -> str:
        """A hash of what each seat observes, by which a rerun is known to have diverged."""
        seen = [*map(self.observation, self.view.steps)]
        return digest(seen + seen[:1] * (len(self.playing) - len(seen)))


class OutsideWorld(World[OutsideState]):
    def __init__(self, environment: Environment, seating: Seating) -> None:
        self.environment, self.seating = environment, seating
        self.seats = len(seating.links)
        self.advisers = self.seats - len(environment.players)
        # A wrapper may play on past the declared limit, so the cap only stops endless episodes.
        self.declared_limit = environment.time_limit
        self.max_steps = max(STEP_CAP, MOST_LIMITS * (self.declared_limit or 0))
        self._borrower: Simulator | None = None  # of a lent instance
        self.kept: Simulator | None = None  # plays every episode, in place of a new one for each
        self._seed: int | None = None

    @property
    def names(self) -> list[Any]:
        return [player.key for player in self.environment.players]

    def simulator(self, episodes: int) -> Any:
        return SIMULATORS[self.environment.kind](self.environment, self.seats, episodes)

    def seeded(self, seed: int) -> OutsideWorld:
        world = copy(self)
        world._seed = seed
        return world

    def reset(self, episodes: int, rng: Generator) -> OutsideState:
        simulator = self.kept or self.simulator(episodes)
        simulator.seed = self._seed
        self._borrower = simulator if self.environment.lent else None
        with blamed("step 0: the environment"):
            simulator.reset(rng)
            playing = simulator.playing.copy()
            steps = self._time_steps(simulator, np.arange(episodes), playing)
        view = self.seating.first_view(steps, rng)
        return OutsideState(view, simulator, playing, playing, np.zeros_like(playing))

    def playing(self, state: OutsideState) -> Bools:
        return state.playing

    def observe(self, state: OutsideState) -> Sequence[TeamView]:
        return [state.view] * self.seats

    def own_view(self, view: TeamView, seat: int) -> TeamView:
        return self.seating.own_view(view, seat)

    def step(
        self, state: OutsideState, actions: Array, mail: Mail | None, rng: Generator
    ) -> Transition[OutsideState]:
        after = self.autoreset(state, actions, mail, rng, None)
        if after.state.view.time == self.declared_limit and after.state.playing.any():
            self.outlasted = True
        return after

    def autoreset(
        self,
        state: OutsideState,
        actions: Array,
        mail: Mail | None,
        rng: Generator,
        ended: Bools | None,
    ) -> Transition[OutsideState]:
        view, simulator = state.view, cast(Instances, state.simulator)
        played = state.playing if ended is None else state.playing & ~ended
        acting = played.copy()
        for seat, before in view.steps.items():
            if before.restricted:
                acting[seat] &= before.can_act[view.rows]
        (live,), seed = np.nonzero(played.any(axis=0)), draw_seed(rng)
        given = [array[: self.players].take(live, axis=1) for array in (actions, acting)]
        with blamed(f"step {view.time + 1}: the environment"), seeded(seed):
            if self._borrower not in (None, simulator):
                raise UserError("it has just one instance, which has since begun another episode")
            if not self.environment.may_pass and (acting != played).any():
                raise no_pass(np.argwhere(acting != played).item(0))
            if len(live):
                simulator.step(view.episodes[live], *given)
                if isinstance(simulator, Instances) and view.episodes[live[0]] == 0:
                    simulator.remember_first(seed, *given)
            if ended is not None:
                simulator.begin(np.flatnonzero(ended).tolist(), rng)
            terminated = simulator.terminated.take(view.episodes, axis=1)
            playing = simulator.playing.take(view.episodes, axis=1)
            reward = np.where(played, simulator.reward.take(view.episodes, axis=1), 0.0)
            if not np.isfinite(reward).all():
                seat, episode = np.argwhere(~np.isfinite(reward))[0].tolist()
                raise UserError(f"seat {seat + 1} got the reward {reward[seat, episode]}")
            steps = self._time_steps(simulator, view.episodes, playing | played & ~terminated)
        view = self.seating.next_view(view, steps)
        for memory in () if ended is None else view.memories.values():
            memory.started[ended] = False
        after = OutsideState(view, simulator, playing, actions, acting)
        return Transition(after, reward, terminated)

    def links(self, state: OutsideState) -> Bools:
        return self.seating.links[:, :, None]

    def speaking(self, state: OutsideState) -> Bools:
        """An agent has a voice once it has joined, and keeps it after it has left."""
        view = state.view
        if self.players == 1:
            return np.ones((self.seats, 1), bool)
        return np.array([step.joined[view.rows] for step in view.steps.values()])

    def legal(self, state: OutsideState, mail: Mail) -> Bools:
        view, legal = state.view, mail.sent.copy()
        for listener, step in view.steps.items():
            if step.restricted:
                legal[:, listener] &= step.can_act[view.rows]
            if (allowed := step.observations.allowed) is not None and legal[:, listener].any():
                speakers, episodes = legal[:, listener].nonzero()
                at, actions = (speakers, listener, episodes), self.seating.player(listener).actions
                legal[at] = actions.allows(mail.commands[at], allowed[view.rows[episodes]])
        return legal

    def allows(self, episode: OutsideState, seat: int, action: Action) -> bool:
        """Whether a person may make this move, in one episode's state. An adviser may say any."""
        actions = self.seating.player(seat).actions
        try:
            plain = actions.plain([action])
        except UserError:
            return False
        if seat >= self.players:
            return True
        step, row = episode.view.steps[seat], episode.view.rows
        allowed = step.observations.allowed
        return bool(step.joined[row] and (allowed is None or actions.allows(plain, allowed[[row]])))

    def plain(self, seat: int, action: Action) -> Action:
        return self.seating.player(seat).actions.given(action)

    def _time_steps(
        self, simulator: Simulator, episodes: Ints, has_future: Bools
    ) -> list[TimeStep]:
        joined, steps = simulator.joined.take(episodes, axis=1), []
        for seat in range(self.players):
            waits = None if simulator.waits is None else simulator.waits[seat, episodes]
            seen = simulator.observations(seat, episodes)
            steps.append(TimeStep(seen, has_future[seat], joined[seat], waits))
        return steps
