"""Policies and critics that remember."""

import random
from functools import partial
from itertools import count

import numpy as np
import pytest
from numpy.random import SeedSequence, default_rng

from match_tui import Batched, Member, Team, UserError, evaluate
from match_tui.core.override import Override
from match_tui.outside import seating as memory
from match_tui.play.episode import Episode
from match_tui.records import Turn
from match_tui.scenarios.outside import Outside
from tests.outside import mocks
from tests.outside.support import alone


class Differences:
    """Balances a pole by how its angle has changed, as it doesn't read the speed."""

    def __init__(self, gain=50):
        self.gain, self.angle = gain, None

    def __call__(self, seen):
        change, self.angle = 0 if self.angle is None else seen[2] - self.angle, seen[2]
        return int(seen[2] + self.gain * change > 0)


def logging(logs, answer=0):
    class Logs:
        def __init__(self):
            logs.append(self.__dict__.setdefault("seen", []))

        def __call__(self, seen):
            self.seen.append(int(seen["time"] if isinstance(seen, dict) else seen[0]))
            return answer

    return Logs


@pytest.mark.parametrize("args", [{}, {"num_envs": 8}])
def test_a_class_is_made_anew_for_each_episode(args):
    assert alone("CartPole-v1", Differences, 8, args=args, max_steps=99) == 99
    assert alone("CartPole-v1", partial(Differences, gain=0), 8, args=args, max_steps=99) < 70


@pytest.mark.parametrize("method", ["none", "thompson"])
def test_it_sees_every_observation_of_each_seat_that_it_plays_or_advises(method):
    logs = []
    evaluate(mocks.Relay, [logging(logs), "random", "random"], method=method, episodes=2)
    assert sorted(logs) == sorted([[0, 1, 2, 3, 4], [0, 1], [3, 4]] * 2)


def test_a_critic_and_a_prior_see_each_observation_once():
    values, priors = [], []
    member = Member(critic=logging(values), follow_prior=logging(priors, [1, 1]))
    Team(lambda: mocks.Counter(3, False, True), [member, "random"], method="thompson").play()
    assert values == priors == [[0, 1, 2, 3]]


def test_a_q_critic_that_asks_for_the_next_action_doesnt_move_the_policy_on():
    logs = []
    member = Member(logging(logs), critic=lambda seen, action: 0)
    Team(mocks.Counter, [member, "random"], method="thompson").play()
    assert logs == [[0, 1, 2]]


def test_a_critic_that_comes_into_use_late_catches_up():
    logs = []
    settings = Outside(env=mocks.Counter, seats=(Member(critic=logging(logs)),), method="none")
    episode = Episode(settings)
    episode.advance()
    assert not logs
    episode.advance(Turn(method="thompson"))
    assert logs == [[0, 1, 2]]


def test_observations_wait_for_an_unasked_function_only_up_to_a_limit(monkeypatch):
    logs = []
    monkeypatch.setattr(memory, "MAX_WAITING_BYTES", 1000)
    alone(lambda: mocks.Counter(30), Member(critic=logging(logs)), 1)
    assert logs[0][:22] == list(range(22))


def test_episodes_keep_their_own_state_as_others_finish():
    class Clock:
        time, length = -1, None

        def __call__(self, seen):
            self.time += 1
            self.length = self.length or seen[1]
            return int((self.time, self.length) == tuple(seen))

    class Tagged(mocks.Counter):
        def observe(self):
            if not self.time:
                self.length = self.np_random.integers(1, 40)
            return np.array([self.time, self.length])

    (result,) = evaluate(Tagged, Clock, method="none", episodes=100)
    assert result.team_mean * 100 == pytest.approx(result.steps)


def test_a_what_if_repeats_the_game_up_to_its_turn_even_with_sampling():
    class Drifts:
        bias = 0.0

        def __call__(self, seen, rng):
            self.bias += rng.normal() + random.random() - 0.5
            return int(self.bias > 0)

    settings = Outside(env=lambda: mocks.Counter(20), seats=(Member(Drifts),), method="thompson")
    game, asked = Episode(settings), Episode(settings)
    for _ in range(9):
        asked.prompt(0)
        assert game.advance() == asked.advance()
    moved = asked.advance(Turn({0: Override(2, follow=0)}))
    assert moved.agents[0].action == 2 != game.advance().agents[0].action
    assert game.advance().agents[0].own == asked.advance().agents[0].own


def test_one_agent_can_practise_with_nobody_elses_policy_called():
    mine, theirs = [], []
    members = Member(logging(mine)), Member(logging(theirs)), Member(logging(theirs))
    scenario = Outside(env=mocks.Relay, seats=members).build()
    world, rng = scenario.world, default_rng(SeedSequence(0))
    state = world.reset(1, rng)
    for time in range(5):
        policy = scenario.agents[0].random_policy if time in (1, 2) else scenario.agents[0].policy
        actions = policy(world.observe(state)[0], world.playing(state), rng)
        state = world.step(state, actions, None, rng).state
    assert (sorted(mine), theirs) == ([[0, 1], [0, 1, 2, 3, 4], [3, 4]], [])


def closure():
    own = Differences()
    return lambda seen: own(seen)


def with_a_global(seen):
    global angle
    change, angle = seen[2] - angle, seen[2]
    return int(seen[2] + 50 * change > 0)


angle = 0.0


@pytest.mark.parametrize(
    "make", [Differences, lambda: Differences().__call__, closure, lambda: with_a_global]
)
def test_a_shared_state_is_refused(make):
    with pytest.raises(UserError, match=r"keeps a state between calls.*Give its class"):
        alone("CartPole-v1", make(), 8)


def test_counting_caching_and_drawing_are_no_memory():
    calls, cache, own = count(), {}, default_rng(0)

    def busy(seen):
        next(calls)
        return cache.setdefault(seen[0], 1) + int(own.integers(2))

    assert 30 < alone(lambda: mocks.Counter(30), busy, 8) < 60


class Rates:
    def __call__(self, seen, action):
        return 0


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        (Member(dict), "needs a `__call__`"),
        (Member(Batched(Differences)), "takes one observation"),
        (Member(critic=Rates), "a critic with memory must be V"),
    ],
)
def test_a_class_that_cannot_serve_is_refused(member, cause):
    with pytest.raises(UserError, match=cause):
        Team(mocks.Counter, member)
