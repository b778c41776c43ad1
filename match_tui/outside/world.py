"""An outside environment as a `World`: one fresh instance for each episode of the batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.errors import UserError
from match_tui.core.world import Mail, Transition, World
from match_tui.outside.environment import Environment
from match_tui.outside.guard import blamed, draw_seed, seeded
from match_tui.outside.roles import Percept
from match_tui.records import Action

STEP_CAP = 10_000  # for an environment that declares no time limit


@dataclass(slots=True)
class View:
    """What the agents were told. A speaker reads a listener's percept to stand in its place.

    Arrays are [seats, episodes]. An adviser has the percept of the agent that it advises.
    """

    time: int
    percepts: Array
    playing: Bools
    has_future: Bools  # it plays on, or was truncated in this very step


@dataclass(slots=True)
class Episodes:
    """A state. The view never changes, but instances do, so no state can be stepped twice."""

    view: View
    adapters: Array  # [episodes]
    actions: Array  # [seats, episodes]: the last ones, for the picture


class OutsideWorld(World[Episodes]):
    def __init__(self, environment: Environment, links: Bools) -> None:
        """`links` is [speakers, listeners]. Seats beyond the environment's agents are advisers."""
        self.environment, self.roles = environment, environment.roles
        self.seats, self._links = len(links), links[:, :, None]
        self.advisers = self.seats - len(self.roles)
        self.max_steps = environment.time_limit or STEP_CAP

    def reset(self, episodes: int, rng: Generator) -> Episodes:
        adapters = np.empty(episodes, object)
        percepts = np.empty((self.seats, episodes), object)
        with blamed("step 0: the environment"), seeded(draw_seed(rng)):
            for episode in range(episodes):
                adapter = adapters[episode] = self.environment.fresh()
                percepts[: self.players, episode] = adapter.start(draw_seed(rng))
        playing = self._read(percepts, "playing", bool)
        percepts[self.players :] = percepts[0]
        return Episodes(View(0, percepts, playing, playing), adapters, np.empty_like(percepts))

    def playing(self, state: Episodes) -> Bools:
        return state.view.playing

    def observe(self, state: Episodes) -> Sequence[View]:
        return [state.view] * self.seats

    def step(
        self, state: Episodes, actions: Array, mail: Mail, rng: Generator
    ) -> Transition[Episodes]:
        before, time = state.view, state.view.time + 1
        taken, rows = actions.T.tolist(), before.percepts[: self.players].T.tolist()
        with blamed(f"step {time}: the environment"), seeded(draw_seed(rng)):
            for episode in np.flatnonzero(before.playing.any(axis=0)).tolist():
                rows[episode] = state.adapters[episode].step(taken[episode], rows[episode])
            percepts = np.empty_like(before.percepts)
            percepts[: self.players] = list(zip(*rows, strict=True))
            reward = self._rewards(percepts, before.playing)
        playing = self._read(percepts, "playing", bool)
        terminated = self._read(percepts, "terminated", bool)
        percepts[self.players :] = percepts[0]
        view = View(time, percepts, playing, playing | before.playing & ~terminated)
        return Transition(Episodes(view, state.adapters, actions), reward, terminated)

    def links(self, state: Episodes) -> Bools:
        return self._links

    def speaking(self, state: Episodes) -> Bools:
        """An agent has a voice once it has joined, and keeps it after it has left."""
        return state.view.percepts.astype(bool)

    def legal(self, state: Episodes, mail: Mail) -> Bools:
        legal, percepts = mail.sent.copy(), state.view.percepts
        for speaker, listener, episode in np.argwhere(mail.sent).tolist():
            percept = percepts[listener, episode]
            if percept.mask is not None:
                command = mail.commands[speaker, listener, episode]
                legal[speaker, listener, episode] = self._permits(listener, percept, command)
        return legal

    def allows(self, episode: Episodes, seat: int, action: Action) -> bool:
        """Whether a person may make this move, in one episode's state. An adviser may say any."""
        player = self._player(seat)
        try:
            action = self.roles[player].actions.plain(action)
        except UserError:
            return False
        percept = episode.view.percepts[player]
        return seat != player or (percept is not None and self._permits(seat, percept, action))

    def plain(self, seat: int, action: Action) -> Action:
        return self.roles[self._player(seat)].actions.given(action)

    def _player(self, seat: int) -> int:
        return seat if seat < self.players else 0

    def _permits(self, seat: int, percept: Percept, action: Action) -> bool:
        return not percept.stuck and self.roles[seat].actions.allows(action, percept.mask)

    def _read(self, percepts: Array, field: str, dtype: type) -> Array:
        """One field of the players' percepts, and zeros for advisers and those yet to join."""
        values: Array = np.zeros(percepts.shape, dtype)
        for seat, row in enumerate(percepts[: self.players].tolist()):
            values[seat] = [getattr(percept, field, 0) for percept in row]
        return values

    def _rewards(self, percepts: Array, played: Bools) -> Floats:
        rewards = np.where(played, self._read(percepts, "reward", float), 0.0)
        if not np.isfinite(rewards).all():
            seat, episode = np.argwhere(~np.isfinite(rewards))[0]
            raise UserError(f"seat {seat + 1} got the reward {percepts[seat, episode].reward}")
        return rewards
