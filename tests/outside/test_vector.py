"""Gymnasium's vector environments, against the same episodes in plain ones."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList

from match_tui import Batched, Member, Team, UserError, evaluate
from match_tui.play.episode import Episode
from match_tui.records import Opening
from match_tui.scenarios import load_settings
from tests.outside import mocks
from tests.outside.support import alone

LENGTHS = 2, 5, 3
Forked = partial(AsyncVectorEnv, context="fork")  # its workers begin with the same generators


def vector(make=mocks.Counter, mode=AutoresetMode.NEXT_STEP, kind=SyncVectorEnv):
    return kind([partial(make, length) for length in LENGTHS], autoreset_mode=mode)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_only_first_episodes_count_and_a_truncated_one_has_its_last_observation(mode):
    seen = []

    def value(times):
        seen.append(times[:, 0].tolist())
        return times[:, 0]

    def make():
        return vector(lambda length: mocks.Counter(length, False, True), mode)

    member = Member(lambda seen: 2, critic=Batched(value))
    (result,) = evaluate(make, member, method="thompson", episodes=3)
    assert (result.steps, result.team_mean) == (10, pytest.approx(20 / 3))
    assert seen[-6:] == [[0] * 3, [1] * 3, [2] * 3, [3] * 2, [4], [5]]


@pytest.mark.parametrize("episodes", [2, 7])
def test_any_number_of_episodes_is_played_by_a_fixed_number_of_sub_environments(episodes):
    lengths = (LENGTHS * 3)[:episodes]
    for env in (vector, vector()):
        assert alone(env, lambda seen: 1, episodes, jobs=1) == pytest.approx(np.mean(lengths))


def test_agents_practise_in_an_instance_as_in_one_that_is_made_for_them():
    policies = ["random", lambda seen: 2]
    lent, made = (
        evaluate(env, policies, episodes=3, practice_steps=300) for env in (vector(), vector)
    )
    assert lent == made != evaluate(vector, policies, episodes=3, no_practice=True)


def test_sub_environments_may_run_in_processes():
    assert alone(partial(vector, kind=AsyncVectorEnv), lambda seen: 1, 3) == pytest.approx(10 / 3)


class Turns(mocks.Counter):
    """One action is legal at a time, and it insists."""

    def legal(self):
        return np.arange(3) == self.time % 3

    def pay(self, action):
        assert action == (self.time - 1) % 3
        return 1.0


class InInfo(Turns):
    def info(self):
        return {"action_mask": self.legal().astype(np.int8)}


class ByMethod(Turns):
    action_masks = Turns.legal


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", [InInfo, ByMethod])
def test_masks_hold_also_for_those_that_have_finished(kind, mode):
    (result,) = evaluate(lambda: vector(kind, mode), method="obey", episodes=3)
    assert result.team_mean == pytest.approx(10 / 3)


@pytest.mark.parametrize(
    "actions",
    [
        spaces.Box(-1, 1, (2, 2)),
        spaces.MultiDiscrete([2, 3]),
        spaces.Dict(go=spaces.Discrete(2), push=spaces.Box(0, 1, (1,))),
    ],
    ids=str,
)
def test_spaces_with_parts_pass_both_ways(actions):
    observations = spaces.Dict(at=spaces.Box(0, 1, (2,)), held=spaces.Tuple([spaces.Discrete(2)]))

    def policy(seen):
        assert seen in observations
        return actions.sample()

    class Checked(mocks.Spaces):
        def pay(self, action):
            return super().pay(action).item()

    assert alone(lambda: SyncVectorEnv([lambda: Checked(observations, actions)] * 2), policy) == 3


def test_an_id_with_num_envs_is_the_environments_own_vector_form():
    made = load_settings("CartPole-v1", {"arg": "num_envs=300"}).build()
    assert made.shard_size == 300
    policy = Batched(lambda seen: seen[:, 2] > 0)
    plain = alone("CartPole-v1", policy, 300)
    assert alone("CartPole-v1", policy, 300, args={"num_envs": 300}) == pytest.approx(
        plain, rel=0.06
    )
    assert (
        Team("CartPole-v1", method="none", args={"num_envs": 300}, pictures=True).step().scene.width
        == 85
    )


def test_a_raised_time_limit_holds_in_a_vector_environment():
    args = {"num_envs": 2, "max_episode_steps": 520}
    assert alone("CartPole-v1", Batched(lambda seen: seen @ [1, 3, 30, 10] > 0), args=args) == 520


def test_the_sub_environments_own_time_limit_counts():
    def raised(env):
        return gymnasium.wrappers.TimeLimit(env.unwrapped, 520)

    env = gymnasium.make_vec("CartPole-v1", 2, "sync", wrappers=[raised])
    assert alone(env, Batched(lambda seen: seen @ [1, 3, 30, 10] > 0)) == 520


SHARED, LEGACY = np.random.default_rng(0), np.random.rand


class Draws(mocks.Counter):
    def __init__(self, source):
        super().__init__(1)
        self.source, self.own = source, np.random.default_rng(0)

    def pay(self, action):
        draws = {"global": LEGACY, "own": self.own.random, "module": SHARED.random}
        draws["space"] = lambda: self.observation_space.sample()[0]
        return draws[self.source]()


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("source", ["global", "own", "module", "space"])
def test_sub_environments_in_processes_draw_their_own_numbers(source):
    (result,) = evaluate(lambda: Forked([partial(Draws, source)] * 2), method="none", episodes=4)
    assert len(set(result.scores.ravel())) == 4


class DrawsOnce(mocks.Counter):
    def __init__(self):
        super().__init__(1)
        self.drawn = random.random() + LEGACY()

    def pay(self, action):
        return self.drawn


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_constructors_in_processes_draw_their_own_numbers_from_the_seed():
    first, again = (evaluate(lambda: Forked([DrawsOnce] * 2), episodes=4)[0] for _ in range(2))
    assert len(set(first.scores.ravel())) == 4 and first == again


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_the_workers_that_another_thread_starts_meanwhile_are_left_alone():
    drew_a_seed = []

    def users_own():
        before = random.getstate()
        Forked([partial(mocks.Counter, 1)]).close()
        drew_a_seed.append(random.getstate() != before)

    def make():
        with ThreadPoolExecutor() as threads:
            threads.submit(users_own).result()
        return vector()

    alone(make, "random")
    assert set(drew_a_seed) == {False}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_masks_are_found_in_a_list_of_infos(mode):
    assert alone(lambda: DictInfoToList(vector(InInfo, mode)), None, 3) == pytest.approx(10 / 3)


def test_a_counted_episode_opens_again():
    settings = load_settings("CartPole-v1", {"arg": "num_envs=6", "method": "thompson"})
    scores = []
    for column in range(6):
        episode = Episode(settings, opening=Opening(batch=6, column=column))
        while not episode.step.done:
            episode.advance()
        scores.append(episode.step.agents[0].score)
    (result,) = evaluate(settings, episodes=6)
    assert result.team_mean == pytest.approx(np.mean(scores)) and len(set(scores)) > 1


def test_a_same_step_reset_that_loses_the_last_observation_is_refused():
    class Forgets(gymnasium.vector.VectorWrapper):
        def step(self, actions):
            return *super().step(actions)[:4], {}

    with pytest.raises(UserError, match="final_obs"):
        alone(lambda: Forgets(vector(mode=AutoresetMode.SAME_STEP)), None)
