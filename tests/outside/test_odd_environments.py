"""Environments that bend the interfaces, and moves that people make in odd spaces."""

from collections import deque

import msgspec
import numpy as np
import pytest
import torch
from gymnasium import spaces

from match_tui import Member, Team, UserError, evaluate
from match_tui.core.override import Override
from match_tui.play.episode import Episode
from match_tui.play.moves import arrow_moves
from match_tui.records import Turn
from match_tui.scenarios.outside import Outside
from tests.outside import mocks

TWO = spaces.Tuple([spaces.Discrete(3)] * 2)
MASKS = np.array([[0, 1, 0], [0, 0, 1]])


class Answers(mocks.Counter):
    """Gives the same answer to every step, and takes a pair of actions unless told otherwise."""

    def __init__(self, seen=(0, 0), reward=(1, 2), ended=False, info=None, actions=TWO, space=TWO):
        super().__init__()
        self.answer = seen, reward, ended, False, info
        self.action_space, self.observation_space = actions, space

    def reset(self, seed=None, options=None):
        return self.answer[0], self.answer[-1]

    def step(self, action):
        self.taken.append(action)
        return self.answer


@pytest.mark.parametrize(
    ("answer", "scores"),
    [
        ({"reward": np.array([[1.0], [2.0]])}, (3, 6)),
        ({"reward": {1: 2}}, (0, 6)),
        ({"info": [{}, {}]}, (3, 6)),
        ({"reward": 5, "ended": [False, False]}, (15, 15)),
        ({"reward": 5}, (15,)),
    ],
)
def test_a_team_in_one_environment_is_known_by_its_rewards_or_its_endings(answer, scores):
    (result,) = evaluate(Answers, args=answer, episodes=2, max_steps=3)
    assert result.agent_means == scores


@pytest.mark.parametrize(
    "answer",
    [
        {"info": {"action_mask": MASKS}},
        {"info": [{"action_mask": mask} for mask in MASKS]},
        {"seen": tuple({"action_mask": mask} for mask in MASKS)},
        {"seen": {"action_mask": MASKS}, "space": spaces.Dict(action_mask=spaces.MultiBinary(6))},
    ],
)
def test_each_agent_of_such_a_team_keeps_to_its_own_mask(answer):
    env = Answers(**answer)
    Team(env, max_steps=9).play()
    assert set(env.taken[-9:]) == {(1, 2)}


@pytest.mark.parametrize("seen", [object(), deque([[1], [2, 3]]), None])
def test_an_observation_may_be_anything(seen):
    env = Answers(seen, 1, actions=spaces.Discrete(2), space=spaces.Space())
    assert Team(env, pictures=True, max_steps=3).play()[0].agents[0].score == 3


def test_a_tensor_that_the_environment_writes_to_is_copied():
    env = mocks.OneBuffer()
    env.buffer = torch.zeros(1)
    team = Team(env, Member(critic=lambda seen, move: seen[0]), method="thompson")
    assert [step.agents[0].terms["expected value"] for step in team] == [0, 1, 2]


class SometimesMasked(mocks.Counter):
    """Observes whether it forbids the action 2, and pays for the best that is allowed."""

    def observe(self):
        self.masked = self.np_random.random() < 0.5
        return np.array([self.masked], np.float32)

    def info(self):
        return {"action_mask": [1, 1, 0]} if self.masked else {}

    def step(self, action):
        best = action == 2 - self.masked
        return self.observe(), float(best), False, False, self.info()


def test_a_batch_may_mix_steps_with_and_without_a_mask():
    network = torch.nn.Linear(1, 3)
    network.load_state_dict({"weight": torch.zeros(3, 1), "bias": torch.tensor([0.0, 1, 2])})
    (result,) = evaluate(SometimesMasked, network, episodes=16, max_steps=5)
    assert result.team_mean == 5


class OldStep(mocks.Counter):
    def step(self, action):
        return self.observe(), 0.0, False, {}


class OldReset(mocks.Counter):
    def reset(self, seed=None, options=None):
        return np.zeros(2)  # which would unpack as an observation and an info


class Gatecrasher(mocks.Relay):
    possible_agents = ("steady", "early")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (OldStep, "step 1: .*`step` must return"),
        (OldReset, "step 0: .*`reset` must return"),
        (Gatecrasher, "step 3: .*'late' isn't in `possible_agents`"),
        (lambda: Answers(reward=None), "the reward None isn't one number"),
        (lambda: Answers(reward={"speed": 1}), "isn't one number"),
        (lambda: Answers(actions=spaces.MultiDiscrete([3, 3])), "needs a Tuple or Dict of actions"),
    ],
)
def test_what_an_environment_returns_is_checked(env, cause):
    with pytest.raises(UserError, match=cause):
        Team(env, max_steps=5).play()


def test_a_module_in_pettingzoos_style_is_an_environment():
    assert Team("mpe2:simple_spread_v4", args={"N": 2}).names == ("agent_0", "agent_1")


MIXED = spaces.Dict(kind=spaces.Discrete(3, start=-1), push=spaces.Box(-1, 1, (2,)))


@pytest.mark.parametrize(
    ("actions", "bounds", "typed", "taken"),
    [
        (spaces.Discrete(300), ((0,), (299,)), (5.0,), 5),
        (spaces.MultiDiscrete([50, 50]), ((0, 0), (49, 49)), (49.0, 24.5), [49, 24]),
        (spaces.Box(0, 9, (1,), int), ((0,), (9,)), (2.7,), [3]),
        (spaces.Box(-3e38, 3e38, (1,)), ((-1,), (1,)), (0.5,), [0.5]),
        (MIXED, ((-1, -1, -1), (1, 1, 1)), (-1.0, 0.5, 1.0), {"kind": -1, "push": [0.5, 1]}),
    ],
)
def test_a_person_types_numbers_for_any_numeric_space(actions, bounds, typed, taken):
    env = mocks.Spaces(spaces.Discrete(2), actions)
    episode = Episode(Outside(env=env))
    assert episode.scenario.stage.seats[0].bounds == bounds
    episode.advance(Turn({0: Override(typed, follow=0)}))
    np.testing.assert_equal(env.taken[-1], taken)
    episode.advance(Turn({0: Override(follow=1), 1: Override(commands={0: typed})}))
    np.testing.assert_equal(env.taken[-1], taken)
    for move in arrow_moves(episode.scenario.stage.seats[0]).values():
        Episode(Outside(env=env)).advance(Turn({0: Override(move.action, follow=0)}))
        assert env.taken[-1] in actions


def test_your_code_gives_a_move_as_a_policy_would():
    env, move = mocks.Spaces(spaces.Discrete(2), MIXED), {"push": np.array([0.5, 1]), "kind": 1}
    step = Team(env).step({0: move})
    np.testing.assert_equal(env.taken[-1], move)
    assert b'"action":[1,[0.5,1.0]]' in msgspec.json.encode(step.turn)
