"""Policies and critics that remember."""

import random
import threading
from functools import partial
from itertools import count

import gymnasium
import numpy as np
import pytest
from numpy.random import SeedSequence, default_rng

from match_tui import Batched, Member, Team, UserError, evaluate
from match_tui.core.override import Override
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
    assert sorted(logs[-6:]) == sorted([[0, 1, 2, 3, 4], [0, 1], [3, 4]] * 2)


def test_a_critic_and_a_prior_see_each_observation_once():
    values, priors = [], []
    member = Member(critic=logging(values), follow_prior=logging(priors, [1, 1]))
    Team(mocks.Counter(3, False, True), [member, "random"], method="thompson").play()
    assert values == priors == [[], [0, 1, 2, 3]]  # the first instance is for the check


def test_a_q_critic_that_asks_for_the_next_action_doesnt_move_the_policy_on():
    logs = []
    member = Member(logging(logs), critic=lambda seen, action: 0)
    Team(mocks.Counter(), [member, "random"], method="thompson").play()
    assert logs == [[], [0, 1, 2]]


def test_a_critic_that_comes_into_use_late_has_seen_every_observation():
    logs = []
    settings = Outside(env=mocks.Counter(), seats=(Member(critic=logging(logs)),), method="none")
    episode = Episode(settings)
    episode.advance()
    episode.advance(Turn(method="thompson"))
    assert logs == [[], [0, 1, 2]]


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


def test_a_policy_sees_the_steps_in_which_its_seat_acts_at_random():
    mine = []
    members = Member(logging(mine)), Member(), Member()
    scenario = Outside(env=mocks.Relay(), seats=members).build()
    world, rng = scenario.world, default_rng(SeedSequence(0))
    state = world.reset(1, rng)
    for time in range(5):
        policy = scenario.agents[0].random_policy if time in (1, 2) else scenario.agents[0].policy
        actions = policy(world.observe(state)[0], world.playing(state), rng)
        state = world.step(state, actions, None, rng).state
    assert sorted(mine) == [[], [0, 1], [0, 1, 2, 3, 4], [3, 4]]


class Locked(Differences):
    """It can't be copied."""

    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class Remote(Locked):
    resets = step = 0

    def reset(self):
        self.angle, self.resets = None, self.resets + 1


@pytest.mark.parametrize("given", [Differences(), Differences().__call__])
def test_an_object_is_copied_for_each_episode(given):
    assert alone("CartPole-v1", given, 8, max_steps=99) == 99


def test_an_object_is_copied_whatever_its_parameters_are_called():
    class Policy(Differences):
        def __call__(self, seen, action=None):
            return super().__call__(seen)

    class Command(Differences):
        def __call__(self, own, theirs):
            return super().__call__(theirs)

    assert alone("CartPole-v1", Policy(), 8, max_steps=99) == 99
    team = ["random", Member(command=Command())]
    (result,) = evaluate("CartPole-v1", team, method="obey", episodes=8, max_steps=99)
    assert result.team_mean == 99


@pytest.mark.parametrize("form", [lambda kind: kind, lambda kind: kind()])
def test_instances_and_copies_draw_different_numbers(form):
    class Dice:
        def __init__(self):
            self.rng = default_rng(0)

        def __call__(self, seen):
            return self.rng.integers(3)

    (result,) = evaluate(mocks.Counter, form(Dice), method="none", episodes=200)
    assert result.scores.var() == pytest.approx(3 * 2 / 3, rel=0.25)


def test_an_object_that_watches_its_environment_is_not_copied():
    class Peeks:
        def __init__(self, env):
            self.env = env

        def __call__(self, seen):
            return self.env.time

    env = mocks.Counter()
    Team(env, Peeks(env), method="none").play()
    assert env.taken == [0, 1, 2]


@pytest.mark.parametrize("method", ["none", "obey"])
def test_an_object_with_reset_plays_one_episode_at_a_time(method):
    remote = Remote()
    (result,) = evaluate("CartPole-v1", remote, method=method, episodes=4, max_steps=99)
    assert (result.team_mean, remote.resets) == (99, 4)


def test_an_object_with_reset_never_serves_two_seats_or_two_episodes_at_once():
    with pytest.raises(UserError, match=r"seat 2.*only one seat"):
        Team(mocks.Relay, Remote())
    settings = Outside(env="CartPole-v1", seats=(Member(Remote()),), method="none")
    scenario = settings.build()
    first, second = Episode(settings, scenario), Episode(settings, scenario)
    with pytest.raises(UserError, match="reset for another episode"):
        first.advance(), second.advance(), first.advance(), first.advance()


def closure():
    own = Differences()
    return lambda seen: own(seen)


def with_a_global(seen):
    global angle
    change, angle = seen[2] - angle, seen[2]
    return int(seen[2] + 50 * change > 0)


angle = 0.0


def after_a_while():
    calls = 0

    def policy(seen):
        nonlocal calls
        calls += 1
        return int(calls > 100)

    return policy


def class_attribute():
    return type("Shares", (), {"own": Differences(), "__call__": lambda self, seen: self.own(seen)})


@pytest.mark.parametrize("env", ["CartPole-v1", gymnasium.make("CartPole-v1")])
@pytest.mark.parametrize(
    "make", [Locked, closure, lambda: with_a_global, after_a_while, class_attribute]
)
def test_a_shared_state_is_refused(make, env):
    with pytest.raises(UserError, match=r"keeps a state between calls.*Give a class"):
        Team(env, make(), method="none")


def test_counting_caching_and_drawing_are_no_memory():
    calls, cache, own = count(), {}, default_rng(0)

    def busy(seen):
        next(calls)
        return cache.setdefault(seen[0], 1) + int(own.integers(2))

    assert 30 < alone(lambda: mocks.Counter(30), busy, 8) < 60


class Dealer:
    rng = random.Random(0)


def test_a_generator_is_found_behind_a_class_and_within_a_comprehension():
    assert 3 < alone(mocks.Counter, lambda seen: max(Dealer.rng.randrange(3) for _ in "ab"), 20) < 6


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
