"""An agent's beliefs depend on what it was given, and on nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.random import SeedSequence, default_rng

import match_tui
from match_tui.core.agent import Agent
from match_tui.core.arrays import to_lists
from match_tui.core.critic import QCritic, ValueCritic
from match_tui.core.loop import Loop
from match_tui.core.mind import Mind
from match_tui.core.samplers.fixed import Ranked
from match_tui.core.world import Transition, World
from match_tui.scenarios.base import Strengths
from match_tui.scenarios.methods import METHODS, Brief


class Islands(World):
    """Seat 0's lot depends on its own actions alone. All else is scrambled."""

    seats, max_steps = 3, 30

    def __init__(self, scramble):
        self.scramble = scramble

    def reset(self, episodes, rng):
        return np.zeros((3, episodes))

    def playing(self, places):
        return np.ones(places.shape, bool)

    def observe(self, places):
        return [places] * 3

    def own_view(self, places, seat):
        return places[[seat]]

    def step(self, places, actions, mail, rng):
        places, reward = self.scramble.normal(size=(2, *places.shape))
        places[0], reward[0] = rng.normal(actions[0], 1, (2, places.shape[1]))
        return Transition(places, reward, np.zeros(places.shape, bool))


def beliefs(method, critic, seed):
    """Seat 1 commands seat 0 and follows it. Seat 2 does neither, so what it thinks is unheard."""
    scramble = default_rng(seed)

    def mine(view, wanted, rng):
        return rng.integers(3, size=wanted.shape)

    def heard(view, wanted, rng):
        actions = scramble.integers(3, size=wanted.shape)
        actions[0] = 2
        return actions

    def unheard(view, wanted, rng):
        return scramble.integers(3, size=wanted.shape)

    agents = [Agent("", mine, random_policy=mine), Agent("", heard), Agent("", unheard)]
    minds = [
        METHODS[method](Brief(0, 3, critic, Strengths(), draws_at_random=True)),
        Mind(1, Ranked.only(0, 3), Ranked.only(0, 3)),
        Mind(2, Ranked.only(2, 3), Ranked.only(2, 3)),
    ]
    loop = Loop(Islands(scramble), agents, minds, 4, SeedSequence(0))
    loop.run()
    return to_lists(loop.beliefs[0])


CRITICS = {
    "none": None,
    "v": ValueCritic(lambda view: view.sum(axis=0), 0.9),
    "q": QCritic(lambda view, actions: view.sum(axis=0) * (actions + actions.sum(axis=0)), 0.9),
}


@pytest.mark.parametrize("reliability", [1, 0.5])
@pytest.mark.parametrize("critic", CRITICS)
@pytest.mark.parametrize("method", ["adaptive", "thompson", "ucb", "episodic", "exp4"])
def test_scrambling_all_that_an_agent_was_not_given_leaves_its_beliefs(method, critic, reliability):
    critic = CRITICS[critic] and replace(CRITICS[critic], reliability=reliability)
    first, second = (beliefs(method, critic, seed) for seed in (1, 2))
    assert first == second and any(np.any(each) for each in first)


def test_evidence_in_an_outside_environment_holds_its_own_seat_alone():
    seen = []

    class Spy:
        def start(self, view, arms, episodes):
            return None

        def judge(self, memory, step):
            seen.append((step.own, *step.view.steps, *step.next_view.steps))
            assert (step.options == step.options[step.own])[~step.offered].all()
            return match_tui.Feedback(step.chosen, step.reward), {}

    spy = match_tui.Variant("spy", evidence=Spy())
    match_tui.Team("mpe2:mpe/simple_spread-v4", method=spy, max_steps=5).play()
    assert set(seen) == {(seat,) * 3 for seat in range(3)}
