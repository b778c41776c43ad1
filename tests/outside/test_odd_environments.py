"""Environments that bend the interfaces, and moves that people make in odd spaces."""

import random
from collections import deque
from functools import cache
from itertools import chain, repeat
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import NormalizeObservation, NormalizeReward
from pettingzoo import ParallelEnv

from match_tui import Member, Team, UserError, evaluate
from match_tui.core.override import Override
from match_tui.moves import arrow_moves
from match_tui.outside.batches import leaves
from match_tui.play.episode import Episode
from match_tui.records import Turn
from match_tui.scenarios.outside import Outside
from tests.outside import mocks
from tests.outside.support import alone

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


class Walk(mocks.Counter):
    """Seeds a generator of its own once, and ignores the seed of `reset`."""

    def __init__(self, draw):
        super().__init__(length=1)
        self.parts = [SimpleNamespace(draw=draw())]

    def pay(self, action):
        return float(self.parts[0].draw.random())


class SeedsEverything(mocks.Counter):
    def __init__(self):
        super().__init__(length=1)
        random.seed(0)

    def observe(self):
        self.drawn = self.drawn if self.time else random.random()
        return super().observe()

    def pay(self, action):
        return self.drawn


@pytest.mark.parametrize(
    "make",
    [
        lambda: Walk(lambda: np.random.default_rng(0)),
        lambda: Walk(lambda: np.random.RandomState(0)),
        lambda: Walk(random.Random),
        lambda: SyncVectorEnv([lambda: Walk(lambda: np.random.default_rng(0))] * 50),
        SeedsEverything,
    ],
)
def test_an_environment_that_seeds_itself_still_gives_different_episodes(make):
    first, again = (evaluate(make, method="none", episodes=200)[0] for _ in range(2))
    low, high = first.team_ci95
    assert first == again
    assert high - low == pytest.approx(2 * 1.97 * (1 / 12 / 200) ** 0.5, rel=0.2)


def test_an_environment_that_goes_through_its_levels_plays_them_in_turn():
    class Levels(mocks.Counter):
        def observe(self):
            return np.array([self.resets], np.float32)

    (result,) = evaluate(Levels, lambda seen: seen[0] % 3, method="none", episodes=4)
    assert result.scores.ravel().tolist() == [3, 6, 0, 3]


def test_running_statistics_go_on_from_one_episode_to_the_next():
    class Coin(mocks.Counter):
        """Pays for saying which side is up."""

        def reset(self, seed=None, options=None):
            self.side = seed % 2
            return super().reset(seed)

        def observe(self):
            return np.array([5 + self.side], np.float32)

        def pay(self, action):
            return float(action == self.side)

    def make():
        return NormalizeObservation(Coin(length=1))

    assert alone(make, lambda seen: int(seen[0] > 0), 100) > 0.95


def test_running_statistics_of_the_rewards_go_on_too():
    def make():
        return NormalizeReward(mocks.Counter())

    env, total = make(), 0.0
    for _ in range(10):
        env.reset()
        total += sum(env.step(1)[1] for _ in range(3))
    assert alone(make, lambda seen: 1, 10) == pytest.approx(total / 10)


def test_the_check_at_the_start_sends_a_few_of_the_policys_own_actions():
    made = []
    Outside(
        env=lambda: made.append(mocks.Counter(99)) or made[-1], seats=(Member(lambda seen: 2),)
    ).build()
    assert [action for env in made for action in env.taken] == [2] * 12
    assert len(made) == 5 and all(env.closed for env in made)


@pytest.mark.parametrize(
    "actions",
    [
        spaces.Discrete(128, start=128, dtype=np.uint8),
        spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2), spaces.Box(0, 1, ())]),
        spaces.MultiDiscrete([[2, 3], [4, 2]], dtype=np.int8),
    ],
    ids=str,
)
def test_an_action_has_the_type_that_sampling_gives(actions):
    def kinds(action):
        return [(type(leaf), leaf.dtype, leaf.shape) for leaf in leaves(action)]

    env = mocks.Spaces(spaces.Discrete(2), actions)
    Team(env).play()
    assert [kinds(action) for action in env.taken[-3:]] == [kinds(actions.sample())] * 3


def ones(*flags):
    return np.array(flags, np.int8)


@pytest.mark.parametrize(
    ("actions", "mask"),
    [
        (spaces.MultiDiscrete([2, 3], start=[4, 1]), (ones(0, 0), ones(0, 1, 0))),
        (spaces.MultiDiscrete([[2], [2]]), ((ones(0, 1),), (ones(1, 0),))),
        (spaces.Discrete(128, start=128, dtype=np.uint8), ones(*[0] * 127, 1)),
        (spaces.MultiBinary(2), ones(1, 0)),
        (
            spaces.Dict(a=spaces.Discrete(2), b=spaces.Tuple([spaces.Discrete(2, start=3)] * 2)),
            {"b": (ones(0, 0), ones(0, 1)), "a": ones(0, 1)},
        ),
    ],
    ids=str,
)
def test_a_mask_means_what_it_does_to_gymnasium(actions, mask):
    env = Answers(0, 1, False, {"action_mask": mask}, actions, spaces.Discrete(2))
    Team(
        env, ["random", lambda seen, mask: actions.sample(mask)], method="random", max_steps=9
    ).play()
    np.testing.assert_equal(env.taken[-9:], [actions.sample(mask)] * 9)


def test_a_mask_from_a_method_guides_policies_but_binds_only_commands():
    class Doors(mocks.Counter):
        def action_masks(self):
            return [False, False, True]

    assert (
        alone(Doors, "random")
        == alone(Doors, lambda seen, action_masks: action_masks.index(True))
        == 6
    )
    assert alone(Doors, lambda seen: 1) == 3
    assert (
        Team(Doors, ["random", lambda seen: 1], method="obey").step().commands[0].fate == "illegal"
    )


def test_dict_actions_are_matched_by_key():
    class Orders(mocks.Relay):
        def action_space(self, agent):
            parts = [("move", spaces.Discrete(3)), ("say", spaces.Discrete(3))]
            return spaces.Dict(parts if agent == "steady" else parts[::-1])

        def _observe(self, agents):
            return dict.fromkeys(agents, 0)

    env, policies = Orders(), [lambda seen, n=n: {"move": n, "say": 0} for n in (1, 2, 2)]
    Team(env, policies, method="obey", broadcast=True).step()
    assert env.taken == [{"steady": {"move": 2, "say": 0}, "early": {"move": 1, "say": 0}}]


def test_a_shared_reward_makes_a_team_when_each_part_has_a_policy():
    shared, each = {"reward": 5}, [lambda seen: 1, lambda seen: 2]
    env = Answers(**shared)
    assert [a.score for a in Team(env, each, method="none").step().agents] == [5, 5]
    assert env.taken == [(1, 2)]
    assert Team(Answers, args=shared, agents="each").names == ("agent 1", "agent 2")
    assert "--agents each" in Outside(env=Answers, args=shared).build().stage.notes[0]
    whole = Team(Answers, [lambda seen: (1, 2)] * 2, args=shared, agents="one")
    assert whole.step().agents[0].action == (1, 2)


def test_a_policy_of_the_wrong_shape_for_such_a_team_is_told_of_the_other_reading():
    unlike = spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)])
    blind = {"reward": 5, "seen": 0, "space": spaces.Discrete(2), "actions": unlike}
    with pytest.raises(UserError, match="--agents each"):
        Team(Answers, [lambda seen: 1] * 2, args=blind, no_practice=True).step()
    assert (
        Team(Answers, [lambda seen: 1] * 2, args=blind, agents="each", no_practice=True).step().step
        == 1
    )
    with pytest.raises(UserError, match="--agents one"):
        Team(Answers, [lambda seen: (1, 2)] * 2, args={"reward": 5}, no_practice=True).step()


def test_an_environment_may_declare_no_observation_spaces():
    class Undeclared(mocks.Relay):
        observation_space = ParallelEnv.observation_space

        def _observe(self, agents):
            return {agent: np.ones(2, np.float32) for agent in agents}

    network = torch.nn.Linear(2, 3)
    best = int(network(torch.ones(2)).argmax())
    step = Team(Undeclared, network, method="obey", broadcast=True).step()
    assert [(c.action, c.fate) for c in step.commands] == [(best, "followed")] * 2


def test_a_listener_judges_by_its_own_observation_alone():
    scenario = Outside(env=mocks.Pair, seats=(Member(critic=lambda seen: seen),)).build()
    world = scenario.world
    view = world.observe(world.reset(1, np.random.default_rng(0)))[1]
    own = world.own_view(view, 1)
    assert [step.observations.values.items for step in own.steps.values()] == [[2]]
    assert scenario.agents[1].critic(own) == scenario.agents[1].critic(view) == 2
    assert scenario.recipe.encodings[1].view(own)[:, 0].tolist() == [0, 0, 1, 0, 0, 0, 0, 0, 0]


def test_nobody_practises_on_a_lent_instance():
    env = mocks.Counter()
    Team(env).play()
    assert len(env.taken) == 3


def one_simulator(base):
    """A class whose instances all keep their time in one place."""
    clock = [0]
    time = property(lambda self: clock[0], lambda self, time: clock.__setitem__(0, time))
    return type("Shared", (base,), {"time": time})


class Steers(mocks.Counter):
    action_space = spaces.Tuple([spaces.Box(0, 1, (2,)), spaces.Discrete(2)])

    def pay(self, action):
        return 1.0


@pytest.mark.parametrize("base", [mocks.Counter, Steers, mocks.Relay])
def test_instances_that_share_a_simulator_play_one_at_a_time(base):
    make, options = one_simulator(base), {"method": "none", "episodes": 4}
    steps = {evaluate(env, **options)[0].steps for env in (make, cache(make), base)}
    assert len(steps) == 1
    assert "one after the other" in Outside(env=make).build().stage.notes[0]


class Collects(mocks.Counter):
    """Its instances share a list by mistake, which only its last reward shows."""

    def __init__(self, bag):
        super().__init__(length=40)
        self.bag = bag

    def reset(self, seed=None, options=None):
        self.bag.clear()
        return super().reset(seed)

    def pay(self, action):
        self.bag.append(action)
        return len(self.bag) * (self.time == self.length)


def test_sharing_that_shows_only_at_the_end_is_refused():
    bag = []
    with pytest.raises(UserError, match=r"share a simulator or a variable.*functools\.cache"):
        alone(lambda: Collects(bag), "random")
    assert alone(cache(lambda: Collects(bag)), "random") == 40
    assert alone(lambda: Collects([]), "random") == 40


def test_independent_instances_cost_one_more_episode():
    def steps(episodes):
        made = []
        alone(lambda: made.append(Collects([])) or made[-1], "random", episodes)
        return sum(len(env.taken) for env in made)

    assert steps(3) - steps(1) == 3 * 40


def test_instances_may_share_a_space_that_they_sample_or_ignore_their_seed():
    class Samples(mocks.Counter):
        def pay(self, action):
            return float(self.action_space.sample())

    class Unseeded(mocks.Counter):
        def pay(self, action):
            return float(next(luck))

    luck = chain([0] * 3, repeat(1))  # the first try differs from all others
    for env in (Samples, Unseeded):
        assert not Outside(env=env).build().lent
        assert alone(env, "random", 8) > 0
    assert next(luck) == 1


def test_an_environment_that_can_be_open_only_once_plays_one_episode_at_a_time():
    made = []

    def make():
        if not all(env.closed for env in made):
            raise OSError("the port is in use")
        made.append(mocks.Counter())
        return made[-1]

    with pytest.raises(UserError, match=r"(?s)port is in use.*functools\.cache"):
        evaluate(make)
    (result,) = evaluate(cache(make), lambda seen: 2, episodes=4)
    assert (result.team_mean, len(made), made[-1].taken) == (6, 2, [2] * 12)


def test_an_episode_ends_when_its_lent_instance_begins_another():
    settings = Outside(env=cache(mocks.Counter))
    scenario = settings.build()
    first, second = Episode(settings, scenario), Episode(settings, scenario)
    assert second.advance().step == 1
    with pytest.raises(UserError, match="begun another episode"):
        first.advance()
