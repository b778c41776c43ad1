"""`parallel_env` and `gym_env`, held against the environments inside them, and against `Team`."""

import gymnasium
import mpe2  # noqa: F401  (registers its environments)
import numpy as np
import pettingzoo
import pytest
import supersuit
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from pettingzoo.test import parallel_api_test, parallel_seed_test
from stable_baselines3.common.env_checker import check_env as check_for_sb3
from threadpoolctl import ThreadpoolController

from match_tui import Member, Team, UserError, gym_env, parallel_env
from match_tui.envs.kitchen_parallel import KitchenEnv
from match_tui.play.episode import Episode
from match_tui.play.recorder import Recorder
from match_tui.scenarios import practice
from match_tui.traces import Trace
from tests.outside.mocks import Counter, Pair, Relay, Spaces

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the checkers' advice on spaces

SPREAD = "mpe/simple_spread-v4"
WORLDS = ["gridworld", "cartpole", "reference", "generic", "kitchen", SPREAD, "Pendulum-v1"]
ONE_AND_TWO = [lambda seen: 1, lambda seen: 2]


def same(ours, theirs):
    np.testing.assert_equal(ours, theirs)


def without_match(info):
    return {key: value for key, value in info.items() if key not in ("match", "_match")}


@pytest.mark.parametrize("extras", [False, True])
@pytest.mark.parametrize("world", [*WORLDS, "examples/corridor.py:Corridor"])
def test_the_fields_checkers_pass(world, extras):
    options = {"max_steps": 6, "no_practice": True, "inbox": extras, "commands": extras}
    parallel_api_test(parallel_env(world, **options), 10)
    parallel_seed_test(lambda: parallel_env(world, **options), 10)
    check_env(env := gym_env(world, **options))
    if not isinstance(env.action_space, spaces.Tuple):  # which it doesn't support
        check_for_sb3(env, warn=False)
    envs = gym_env(world, num_envs=3, **options)
    assert envs.reset()[0] in envs.observation_space
    assert all(envs.step(envs.action_space.sample())[0] in envs.observation_space for _ in range(8))


def test_a_seed_in_a_toml_file_holds(tmp_path):
    (file := tmp_path / "team.toml").write_text('env = "CartPole-v1"\nmethod = "none"\nseed = 3')
    same(gym_env(file).reset()[0], gym_env("CartPole-v1", method="none", seed=3).reset()[0])


@pytest.mark.parametrize(
    ("name", "make"),
    [
        (SPREAD, lambda: pettingzoo.make("parallel", SPREAD)),
        (Relay, Relay),
        ("kitchen", lambda: KitchenEnv(max_steps=60)),
    ],
)
def test_a_parallel_environments_own_answers_come_through(name, make):
    ours, bare = parallel_env(name, method="obey", max_steps=60), make()
    got, wanted = ours.reset(seed=3), bare.reset(seed=3)
    assert ours.possible_agents == list(bare.possible_agents)
    while True:
        assert all(got[n].keys() >= part.keys() for n, part in enumerate(wanted))
        for ours_part, part in zip(got[:-1], wanted[:-1], strict=True):
            same({key: ours_part[key] for key in part}, part)
        same({key: without_match(got[-1][key]) for key in wanted[-1]}, wanted[-1])
        if not (acting := ours.agents):
            break
        got = ours.step({})
        wanted = bare.step({agent: got[-1][agent]["match"]["action"] for agent in acting})


@pytest.mark.parametrize("name", ["Taxi-v4", "Blackjack-v1"])
def test_a_gymnasium_environments_own_answers_come_through(name):
    ours, bare = gym_env(name, method="obey"), gymnasium.make(name)
    got, wanted = ours.reset(seed=5), bare.reset(seed=5)
    for action in [1, 0] * 3:
        same((*got[:-1], without_match(got[-1])), wanted)
        if len(got) == 5 and got[2]:
            break
        got, wanted = ours.step(action), bare.step(action)


def test_an_ending_may_be_both_kinds_and_options_reach_the_one_instance():
    made = []

    class Told(Counter):
        def reset(self, seed=None, options=None):
            made.append((self, options))
            return super().reset(seed)

    env = gym_env(lambda: Told(1, True, True), method="obey")
    made.clear()
    env.reset(options={"level": 2, "keep_bandits": False})
    assert env.step(0)[2:4] == (True, True)
    env.reset()
    (first, options), (second, none) = made
    assert (first, options, none) == (second, {"level": 2}, None)
    env.close()
    assert first.closed


def test_a_team_in_one_gymnasium_environment_has_an_agent_for_each_part():
    env = parallel_env(Pair, method="none")
    assert env.reset()[0] == {"a": 1, "b": 2}
    assert env.step({"a": 2, "b": 1})[1:3] == ({"a": 2, "b": 1}, {"a": False, "b": True})
    assert env.agents == ["a"]


@pytest.mark.parametrize(("world", "agent"), [("gridworld", "agent_1"), (SPREAD, "agent_0")])
def test_it_plays_as_a_team_does(world, agent):
    options = {"max_steps": 8, "no_practice": True}
    team, env = Team(world, **options), parallel_env(world, **options)
    for seed in (4, None):
        team.reset(seed=seed)
        _, infos = env.reset(seed=seed)
        names = env.possible_agents
        while env.agents:
            offered = {
                (names.index(speaker), names.index(listener), command)
                for listener, info in infos.items()
                for speaker, command in info["match"]["commands"].items()
            }
            actions = {agent: 1} if team.last.step % 2 else {}
            step, (*_, infos) = team.step(actions), env.step(actions)
            assert offered == {(c.speaker, c.listener, c.action) for c in step.commands}
            for record, name in zip(step.agents, names, strict=True):
                told = infos[name]["match"]
                assert (told["action"], told["followed"]) == (record.action, names[record.followed])
                for other, trust in told["trust"].items():
                    assert trust == pytest.approx(record.trust[names.index(other)], abs=0.006)
        assert team.done


def test_bandits_last_until_they_are_cleared_or_a_seed_is_given():
    env = parallel_env(lambda: Counter(30), ONE_AND_TWO, method="thompson")

    def trust(**arguments):
        opening = env.reset(**arguments)[1]["agent"]["match"]["trust"]["adviser_1"]
        while env.agents:
            env.step({})
        return opening

    fresh = trust(seed=0)
    assert trust() != fresh == trust(options={"keep_bandits": False}) == trust(seed=1)


def test_an_early_reset_ends_a_trial_and_its_partial_return_is_ignored():
    team = Team(lambda: Counter(30), ONE_AND_TWO, method="adaptive", critic="none")

    def play(steps):
        """The last action, and what the returns so far say of the adviser."""
        taken = [team.step().agents[0].action for _ in range(steps)]
        return taken[-1], team.reset().agents[0].incoming.parts["returns"][1]

    def play_until_a_trial():
        for _ in range(10):
            if team.step().agents[0].action == 2:
                return
            assert play(29) == (1, 0)
        pytest.fail("the adviser was never tried")

    play_until_a_trial()
    # Counted, the 20 points of ten advised steps would be a loss against the agent's own 30.
    assert [play(9), play(10), play(10)] == [(2, 0), (1, 0), (1, 0)]
    play_until_a_trial()
    assert play(29)[1] > 0


def test_blas_has_one_thread_only_while_the_team_plays():
    def threads():
        return {pool["num_threads"] for pool in pools.select(user_api="blas").info()}

    pools, seen = ThreadpoolController(), []
    policies = ["random", lambda _: seen.append(max(threads())) or 0]
    env = gym_env(Counter, policies, num_envs=2, method="obey")
    seen.clear()
    with pools.limit(limits=2, user_api="blas"):
        env.reset()
        env.step([0, 0])
        assert set(seen) == {1} and threads() == {2}


def test_copies_with_no_seed_play_differently():
    first, second = (gym_env("cartpole").reset()[0] for _ in range(2))
    assert (first != second).any()


def test_copies_practise_for_as_long_as_each_other_whatever_the_clock_says(monkeypatch):
    seconds = iter([0.05, 0.01])
    monkeypatch.setattr(practice, "_seconds_a_step", lambda *_: next(seconds))
    envs = [parallel_env("CartPole-v1", record=True, pictures=False) for _ in range(2)]
    for env in envs:
        env.reset()
        with Trace.open(env.trace_path) as trace:
            assert trace.header.settings["practice_steps"] == 100


def test_a_driven_seats_policy_is_never_called_and_no_record_is_built(monkeypatch):
    monkeypatch.setattr(Recorder, "_position", None)
    calls = []
    policies = [lambda seen: calls.append(1) or 0, "random", "random"]
    env = gym_env(SPREAD, policies, "agent_0", broadcast=True, practice_steps=100)
    calls.clear()  # of the check at the start
    env.reset()
    assert env.step(1)[-1]["match"]["action"] == 1
    assert not calls


def test_a_driven_seat_sees_its_inbox_obeys_and_commands():
    policies = ["random", lambda seen: 2, lambda seen: 4]
    options = {"method": "obey", "broadcast": True, "inbox": True, "commands": True}
    env = parallel_env(SPREAD, policies, driven=["agent_0"], **options)
    inbox = env.reset()[0]["agent_0"]["inbox"]
    same(inbox.reshape(3, 6), [[0] * 6, [1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 0, 1]])
    followed = [env.step({"agent_0": (n, 0, 0)})[-1]["agent_0"]["match"] for n in (4, 2, 1)]
    assert [each["followed"] for each in followed] == ["agent_2", "agent_1", "agent_0"]


def test_each_sub_environment_sends_its_own_command():
    envs = gym_env("kitchen", num_envs=3, commands=True, method="obey", layout="cramped")
    envs.reset()
    # Channels 6 to 9 say where the teammate faces. Seat 0 is the driven seat itself: silence.
    after, *_ = envs.step(np.array([[4, 1, 1], [4, 1, 2], [4, 0, 1]]))
    silent = gym_env("kitchen", method="none", layout="cramped")
    silent.reset()
    facing = [seen[..., 6:10].sum(axis=(0, 1)).argmax() for seen in (*after, silent.step(4)[0])]
    assert facing[:2] == [1, 2] and facing[2] == facing[3] != 1


class Varied(Counter):
    """The action 2 ends an episode. Its info counts the episodes of the instance."""

    def step(self, action):
        seen, reward, *_, info = super().step(action)
        return seen, reward, action == 2, False, info

    def info(self):
        return {"resets": self.resets}


def test_sub_environments_reset_as_those_of_gymnasium_do():
    ours = gym_env(Varied, num_envs=4, method="obey", max_steps=3)
    bare = gymnasium.vector.SyncVectorEnv([lambda: gymnasium.wrappers.TimeLimit(Varied(), 3)] * 4)
    got, wanted = ours.reset(seed=0), bare.reset(seed=0)
    for actions in np.random.default_rng(0).integers(3, size=(40, 4)):
        ended = len(got) == 5 and got[2]  # TimeLimit truncates even a step that terminates
        wanted = (*wanted[:3], wanted[3] & ~ended, wanted[4]) if len(got) == 5 else wanted
        same((*got[:-1], without_match(got[-1])), wanted)
        got, wanted = ours.step(actions), bare.step(actions)


def test_sub_environments_are_seeded_as_those_of_gymnasium_are():
    ours = gym_env("CartPole-v1", num_envs=3, method="obey")
    same(ours.reset(seed=7)[0], gymnasium.make_vec("CartPole-v1", 3, "sync").reset(seed=7)[0])


def test_a_built_in_worlds_episodes_end_and_begin_apart():
    envs = DictInfoToList(RecordEpisodeStatistics(gym_env("cartpole", num_envs=2, max_steps=25)))
    seen, lengths = envs.reset(seed=0)[0], [[], []]
    for _ in range(60):
        # The first always pushes left, and topples in about nine steps. The second balances.
        seen, *_, infos = envs.step(np.array([0, seen[1, 2] + seen[1, 3] > 0]))
        for own, info in zip(lengths, infos, strict=True):
            own += [info["episode"]["l"]] if "episode" in info else []
    assert lengths[1] == [25, 25] and len(lengths[0]) >= 5 and set(lengths[0]) <= {8, 9, 10, 11}


def test_each_sub_environment_keeps_its_own_bandits():
    coach = Member(lambda seen: 1)
    envs = gym_env(Varied, ["random", coach], num_envs=2, inbox=True, method="thompson")
    envs.reset(seed=0)
    for step in range(60):  # only the first obeys, and only the second ends its episodes
        *_, infos = envs.step(np.array([1, 2 * (step % 5 == 0)]))
    obeying, other = infos["match"]["trust"]["adviser_1"]
    assert obeying > 0.8 and other < 0.6


def test_a_policys_memory_begins_anew_with_its_sub_environment():
    class Counts:
        time = -1

        def __call__(self, seen):
            self.time += 1
            return int(self.time == seen[0])

    envs = gym_env(Varied, ["random", Counts], num_envs=3, method="thompson")
    envs.reset(seed=0)
    for actions in np.random.default_rng(0).integers(3, size=(20, 3)):
        _, _, terminated, _, infos = envs.step(actions)
        commands = infos["match"]["commands"]
        same(commands.get("adviser_1", np.zeros(3)), ~terminated)


def test_an_episode_ends_for_the_team_when_it_ends_for_the_seat(tmp_path):
    (tmp_path / "map.txt").write_text("SE\n")
    env = gym_env("gridworld", map=tmp_path / "map.txt", skills="1,0", method="none", record=True)
    env.reset(seed=0)
    while not env.step(1)[2]:
        pass
    with Trace.open(env.trace_path) as trace:
        assert trace[-1].done and trace[-1].agents[1].playing


@pytest.mark.parametrize("world", ["reference", "kitchen", SPREAD])
def test_every_nth_episode_is_recorded_and_the_debugger_can_play_it_again(world):
    options = {"practice_steps": 60, "max_steps": 3, "commands": True, "pictures": False}
    env = gym_env(world, record=True, record_every=2, **options)
    for seed in (5, None, None, None, 9):
        env.reset(seed=seed)
        for _ in range(3):
            env.step(env.action_space.sample())
    with Trace.open(env.trace_path) as trace:
        assert [step.episode for step in trace] == [0] * 4 + [2] * 4 + [4] * 4
        for index, step in enumerate(trace):
            if step.opening:
                episode = Episode(env._driver.settings, env._driver.scenario, step.opening)
            assert trace.holds(index, episode.advance(step.turn) if step.step else episode.step)


def test_a_vector_environment_records_its_first_sub_environment():
    envs = gym_env(Varied, num_envs=2, method="obey", record=True)
    envs.reset()
    for first in (0, 2, 0, 1):
        envs.step(np.array([first, 0]))
    envs.close()
    with Trace.open(envs.trace_path) as trace:
        told = [(step.episode, step.step, step.agents[0].score) for step in trace]
    assert told == [(0, 0, 0), (0, 1, 0), (0, 2, 2), (1, 0, 0), (1, 1, 1)]


def test_compound_actions_pass_through_the_inbox_and_the_trace():
    actions = spaces.Dict(move=spaces.MultiDiscrete([2, 3]), push=spaces.Box(-1, 1, (2, 2)))
    env = gym_env(lambda: Spaces(actions, actions), method="obey", inbox=True, record=True)
    seen, info = env.reset()
    command = info["match"]["commands"]["adviser_1"]
    assert set(seen) == {"move", "push", "inbox"}
    same(seen["inbox"][10:], [1, *spaces.flatten(actions, command)])
    told = env.step(command)[-1]["match"]
    same((told["followed"], told["action"]), ("adviser_1", command))


def test_supersuit_wraps_it_and_copies_it():
    env = supersuit.frame_stack_v1(parallel_env(SPREAD, method="thompson", max_steps=3), 2)
    padded = supersuit.black_death_v3(env)
    padded.reset()
    assert [padded.step(dict.fromkeys(padded.agents, 0))[2]["agent_0"] for _ in range(4)][-1]
    env = supersuit.pettingzoo_env_to_vec_env_v1(env)
    envs = supersuit.concat_vec_envs_v1(env, 2, base_class="stable_baselines3")
    assert envs.reset().shape == (6, 36)
    dones = [envs.step(np.ones(6, int))[2].all() for _ in range(6)]
    assert dones == [False, False, True] * 2


def test_render_and_state_are_the_environments_own():
    env = parallel_env(SPREAD, method="none", render_mode="rgb_array")
    bare = pettingzoo.make("parallel", SPREAD, render_mode="rgb_array")
    env.reset(seed=1), bare.reset(seed=1)
    same((env.render(), env.state()), (bare.render(), bare.state()))
    assert env.state_space == bare.state_space
    built_in = gym_env("kitchen", method="none", render_mode="ansi")
    built_in.reset()
    assert "onions" in built_in.render()


def begun(make, *arguments, **options):
    env = make(*arguments, method="none", **options)
    env.reset()
    return env


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: gym_env("gridworld").step(0), "call reset"),
        (lambda: [env.step(0) for env in [begun(gym_env, Counter)] * 4], "call reset"),
        (lambda: begun(gym_env, "gridworld").step(4), "agent_1: the action 4 is illegal"),
        (lambda: begun(gym_env, "gridworld", commands=True).step(1), "action, listener, command"),
        (lambda: begun(gym_env, "gridworld", commands=True).step((1, 4, 1)), "from 0 to 3"),
        (lambda: begun(gym_env, "gridworld", num_envs=2).step(np.ones(3, int)), "3 actions for 2"),
        (lambda: begun(parallel_env, "gridworld").step({"agent_0": 1}), "no agent 'agent_0'"),
        (lambda: begun(parallel_env, "gridworld", driven=[1]).step({}), "agent_2 is driven"),
        (lambda: begun(gym_env, Relay, seat="late"), "doesn't play from the first step"),
        (lambda: gym_env("gridworld").reset(seed=-1), "seed must be a whole number"),
        (lambda: gym_env("gridworld", seat=4), "isn't one seat"),
        (lambda: gym_env("cartpole", seat=1), "is an adviser"),
        (lambda: gym_env("gridworld", num_envs=0), "num_envs must be"),
        (lambda: gym_env("gridworld", record_every=0), "record_every must be"),
        (lambda: gym_env("gridworld", render_mode="human"), "'ansi'"),
        (lambda: gym_env("mpe/simple_speaker_listener-v4", commands=True), "same action space"),
        (lambda: gym_env(gymnasium.make_vec("CartPole-v1", 2)), "num_envs="),
        (lambda: begun(gym_env, Counter(), num_envs=2), "one instance"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(UserError, match=cause):
        misuse()
