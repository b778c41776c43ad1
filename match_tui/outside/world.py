"""An outside environment as a `World`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools
from match_tui.core.errors import UserError
from match_tui.core.world import Mail, Transition, World
from match_tui.outside.environment import Environment
from match_tui.outside.guard import blamed, draw_seed, seeded
from match_tui.outside.seating import Seating
from match_tui.outside.simulators import Report, Simulator, Singles, Teams
from match_tui.outside.vector import Vector
from match_tui.outside.views import TeamView, TimeStep
from match_tui.records import Action

STEP_CAP = 10_000  # for an environment that declares no time limit


@dataclass(slots=True)
class OutsideState:
    """The view never changes, but the simulator does, so no state can be stepped twice."""

    view: TeamView
    simulator: Simulator
    playing: Bools  # [seats, episodes]
    actions: Array  # [seats, episodes]: the last ones, for the picture
    acted: Bools


class OutsideWorld(World[OutsideState]):
    def __init__(self, environment: Environment, seating: Seating) -> None:
        self.environment, self.seating = environment, seating
        self.seats = len(seating.links)
        self.advisers = self.seats - len(environment.players)
        self.max_steps = environment.time_limit or STEP_CAP

    def reset(self, episodes: int, rng: Generator) -> OutsideState:
        environment, seed = self.environment, draw_seed(rng)
        with blamed("step 0: the environment"):
            simulator: Simulator
            if environment.vectorised:
                simulator = Vector(environment, seed, episodes)
            else:
                kind = Teams if environment.adapter else Singles
                simulator = kind(environment, seed, [draw_seed(rng) for _ in range(episodes)])
            reports = simulator.reports(np.arange(episodes))
        steps = [TimeStep(r.observations, r.playing, r.playing, r.joined) for r in reports]
        view, playing = self.seating.first_view(steps, rng), self._gather(reports, "playing")
        return OutsideState(view, simulator, playing, playing, np.zeros_like(playing))

    def playing(self, state: OutsideState) -> Bools:
        return state.playing

    def observe(self, state: OutsideState) -> Sequence[TeamView]:
        return [state.view] * self.seats

    def own_view(self, view: TeamView, seat: int) -> TeamView:
        return self.seating.own_view(view, seat)

    def step(
        self, state: OutsideState, actions: Array, mail: Mail, rng: Generator
    ) -> Transition[OutsideState]:
        view, played, simulator = state.view, state.playing, state.simulator
        acting = played.copy()
        for seat, before in view.steps.items():
            if before.observations.allowed is not None:
                acting[seat] &= before.can_act[view.rows]
        (live,) = np.nonzero(played[0] if self.players == 1 else played.any(axis=0))
        given = (array[: self.players].take(live, axis=1) for array in (actions, acting))
        with blamed(f"step {view.time + 1}: the environment"), seeded(draw_seed(rng)):
            if len(live):
                simulator.step(view.episodes[live], *given)
            reports = simulator.reports(view.episodes)
            reward = np.where(played, self._gather(reports, "reward"), 0.0)
            if not np.isfinite(reward).all():
                seat, episode = np.argwhere(~np.isfinite(reward))[0]
                raise UserError(f"seat {seat + 1} got the reward {reward[seat, episode]}")
        playing, terminated = self._gather(reports, "playing"), self._gather(reports, "terminated")
        has_future = playing | played & ~terminated
        steps = [
            TimeStep(report.observations, report.playing, future, report.joined)
            for report, future in zip(reports, has_future, strict=False)
        ]
        after = OutsideState(
            self.seating.next_view(view, steps), simulator, playing, actions, acting
        )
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
        view, legal = state.view, mail.sent
        for listener, step in view.steps.items():
            if step.observations.allowed is not None and mail.sent[:, listener].any():
                speakers, episodes = mail.sent[:, listener].nonzero()
                commands = mail.commands[speakers, listener, episodes]
                legal = legal.copy() if legal is mail.sent else legal
                legal[speakers, listener, episodes] = self._permits(
                    view, listener, episodes, commands
                )
        return legal

    def allows(self, episode: OutsideState, seat: int, action: Action) -> bool:
        """Whether a person may make this move, in one episode's state. An adviser may say any."""
        actions = self.seating.player(seat).actions
        try:
            action = actions.plain(action)
        except UserError:
            return False
        if seat >= self.players:
            return True
        step, row = episode.view.steps[seat], episode.view.rows
        allowed = step.observations.allowed
        return bool(step.joined[row]) and (allowed is None or actions.allows(action, allowed[row]))

    def plain(self, seat: int, action: Action) -> Action:
        return self.seating.player(seat).actions.given(action)

    def _permits(self, view: TeamView, listener: int, episodes: Array, commands: Array) -> Bools:
        step, rows = view.steps[listener], view.rows[episodes]
        permitted, allowed = step.can_act[rows], step.observations.allowed
        assert allowed is not None
        actions = self.seating.player(listener).actions
        permitted[permitted] = actions.allows_actions(commands[permitted], allowed[rows[permitted]])
        return permitted

    def _gather(self, reports: Sequence[Report], field: str) -> Array:
        """One field of the players' reports, and zeros for advisers."""
        first = getattr(reports[0], field)
        gathered = np.zeros((self.seats, len(first)), first.dtype)
        for seat, report in enumerate(reports):
            gathered[seat] = getattr(report, field)
        return gathered
