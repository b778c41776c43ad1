"""The known pitfalls of Gymnasium and PettingZoo, against the real packages where possible."""

import random
import zlib

import gymnasium
import msgspec
import numpy as np
import pettingzoo
import pytest
import torch
from gymnasium import spaces

from match_tui import Member, Team, UserError, evaluate
from match_tui.library.arguments import prepare
from match_tui.outside import world
from match_tui.play.episode import Episode
from match_tui.records import Turn
from match_tui.scenarios import load_settings
from match_tui.scenarios.practice import practice_of
from match_tui.scenes import Pixels
from tests.outside import mocks
from tests.outside.support import alone

SPREAD, TALK = "mpe2:mpe/simple_spread-v4", "mpe2:mpe/simple_speaker_listener-v4"


def always(action):
    return lambda observation: action


def commands(steps):
    return [command for step in steps for command in step.commands]


def test_an_agent_that_leaves_is_updated_once_more_and_never_commanded_again():
    kaz = "butterfly/knights_archers_zombies-v11"
    # Agents that only walk ahead run into zombies, one after the other.
    steps = list(Team(kaz, always(0), method="thompson", broadcast=True, seed=1))
    leaving = [next(s.step for s in steps if not s.agents[seat].playing) for seat in range(4)]
    seat = int(np.argmin(leaving))
    assert leaving[seat] < max(leaving)
    last, *later = steps[leaving[seat] - 1 :]
    assert last.agents[seat].incoming.rewards
    assert not any(step.agents[seat].incoming.rewards for step in later)
    assert seat not in {command.listener for command in commands(later)}


def test_agents_join_and_leave_and_other_keys_are_never_arms():
    env = mocks.Relay()
    team = Team(env, method="thompson", broadcast=True)
    steps = list(team)
    assert team.names == ("steady", "early", "late")
    both, alone, joined = {"steady", "early"}, {"steady"}, {"steady", "late"}
    assert [set(taken) for taken in env.taken] == [both, both, alone, joined, joined]
    assert [agent.score for agent in team.last.agents] == [5, 2, 3]  # `late` is paid as it joins
    assert [{c.listener for c in s.commands} for s in steps] == [{0, 1}] * 2 + [{0}] + [{0, 2}] * 2
    assert 2 not in {command.speaker for command in commands(steps[:3])}


@pytest.mark.parametrize(
    ("terminates", "truncates", "future"), [(True, False, 0), (False, True, 5), (True, True, 0)]
)
def test_only_termination_drops_the_next_value(terminates, truncates, future):
    member = Member(always(1), critic=always(10.0), discount=0.5)
    *_, last = Team(mocks.Counter(3, terminates, truncates), member, method="thompson")
    assert last.step == 3
    assert last.agents[0].terms["advantage"] == 1 + future - 10


def test_a_real_time_limit_is_a_truncation():
    member = Member(critic=always(10.0), discount=0.5)
    *_, last = Team("Pendulum-v1", member, method="thompson", args={"max_episode_steps": 4})
    assert (last.step, last.agents[0].terms["discounted next value"]) == (4, 5)


class Lives(gymnasium.Wrapper):
    """Plays on after each of the inner environment's episodes, which pay 1 in each of 4 steps."""

    def __init__(self, lives):
        super().__init__(gymnasium.make("CartPole-v1", max_episode_steps=4))
        self.lives = lives

    def reset(self, **options):
        self.left = self.lives
        return self.env.reset(**options)

    def step(self, action):
        seen, reward, _, truncated, info = self.env.step(action)
        self.left -= truncated
        if truncated and self.left:
            seen, info = self.env.reset()
        return seen, reward, False, not self.left, info


@pytest.mark.parametrize(
    "make", [lambda: Lives(3), lambda: gymnasium.vector.SyncVectorEnv([lambda: Lives(3)] * 2)]
)
def test_a_wrapper_may_play_on_past_the_inner_time_limit(make):
    assert alone(make, always(0)) == 12
    assert alone(make, always(0), max_steps=7) == 7


def test_a_wrapper_that_never_ends_is_capped(monkeypatch):
    monkeypatch.setattr(world, "STEP_CAP", 300)
    assert alone(lambda: Lives(np.inf), always(0), episodes=1) == 100 * 4


@pytest.mark.parametrize("lives", [1, 3])
def test_practice_measures_whole_episodes_whatever_limit_is_declared(lives):
    options = {"practice_steps": 300}
    (settings,), scenario = prepare(lambda: Lives(lives), [always(0), always(1)], [], options)
    assert set(practice_of(scenario, settings, 0, None).returns.own) == {4 * lives}


def test_the_time_left_is_by_the_declared_limit():
    settings = load_settings("CartPole-v1", {"method": "none"})
    assert Episode(settings).time_limit == 500
    assert Episode(msgspec.structs.replace(settings, max_steps=7)).time_limit == 7


def test_an_environment_with_no_time_limit_is_capped(monkeypatch):
    monkeypatch.setattr(world, "STEP_CAP", 300)
    (result,) = evaluate("CliffWalking-v1", always(0), method="none", episodes=1)
    assert (result.steps, result.team_mean) == (300, -300)
    assert (
        evaluate("CliffWalking-v1", always(0), method="obey", episodes=2, max_steps=7)[0].steps
        == 14
    )


def test_a_command_against_a_mask_in_the_info_is_never_carried_out():
    drop_off = 5  # legal only with the passenger aboard, and fined 10 where it isn't
    steps = list(Team("Taxi-v4", ["random", always(drop_off)], method="obey", max_steps=40))
    refused = [step for step in steps if step.commands[0].fate == "illegal"]
    assert len(refused) > 30
    assert all(step.agents[0].action != drop_off for step in refused)
    assert min(step.agents[0].reward for step in steps) == -1


def test_the_listeners_mask_in_its_observation_decides():
    env = mocks.Relay(masks={"early": [0, 1, 0]})
    steps = list(Team(env, [always(2), always(1), always(2)], method="obey", broadcast=True))
    assert [taken["early"] for taken in env.taken[:2]] == [1, 1]
    assert {(c.listener, c.fate) for c in commands(steps[:2])} == {(1, "illegal"), (0, "followed")}


def test_a_policy_may_ask_for_the_mask():
    env = mocks.Masked([0, 0, 1])
    Team(env, lambda observation, mask: mask.argmax()).play()
    assert env.taken == [2, 2, 2]


@pytest.mark.parametrize("policy", ["random", always(0)])
def test_an_all_zero_mask_is_not_action_zero(policy):
    env = mocks.Relay(masks={"early": [0, 0, 0]})
    Team(env, policy, method="obey").play()
    assert all("early" not in taken for taken in env.taken)
    for strict in (mocks.Masked([0, 0, 0]), mocks.Relay({"steady": [0, 0, 0]}, needs_all=True)):
        with pytest.raises(UserError, match=r"step 1.*seat 1 has no legal action"):
            Team(strict, policy).step()
        assert not strict.taken


def test_commands_pass_only_between_seats_with_the_same_spaces():
    assert not commands(Team(TALK, method="obey", broadcast=True))
    assert "1 can't command 2" in load_settings(TALK, {}).build().stage.notes[0]
    steps = Team("mpe2:mpe/simple_adversary-v3", method="obey", broadcast=True)
    assert {(c.speaker, c.listener) for c in commands(steps)} == {(1, 2), (2, 1)}


def test_a_command_function_reaches_a_seat_with_other_spaces():
    def point(goal, theirs, listener):
        assert (goal.shape, theirs.shape, listener) == ((3,), (11,), "listener_0")
        return 4

    steps = list(Team(TALK, [Member(command=point), "random"], method="obey", broadcast=True))
    assert [step.agents[1].action for step in steps] == [4] * 25


def test_tuple_actions_with_a_list_of_rewards_are_a_team():
    team = Team("rware:rware-tiny-2ag-v2", [always(1), always(2)], method="obey", broadcast=True)
    assert [agent.action for agent in team.step().agents] == [2, 1]
    (result,) = evaluate(mocks.Pair, lambda seen: seen, method="none", episodes=1)
    assert result.agent_means == (2, 2)  # 1 twice, and 2 once


def test_a_single_agent_has_any_number_of_advisers():
    policies = [always(0), always(1), always(2), always(0)]
    team = Team(lambda: mocks.Counter(length=20), policies, method="thompson")
    steps = list(team)
    assert {(c.speaker, c.listener) for c in commands(steps)} == {(1, 0), (2, 0), (3, 0)}
    assert len(evaluate(mocks.Counter, policies, episodes=1)[0].agent_means) == 1


def test_turn_based_environments_are_converted():
    rps = Team(
        lambda: pettingzoo.make("aec", "classic/rps-v2"), [always(0), always(1)], method="none"
    )
    assert [agent.reward for agent in rps.step().agents] == [-1, 1]  # paper wraps rock
    asked = []

    def first_free(seen, mask):
        asked.append(mask.sum())
        return mask.argmax()

    # The first player takes the squares 0, 2, 4 and 6, of which the last three are a diagonal.
    team = Team("classic/tictactoe-v3", first_free, method="none")
    asked.clear()
    assert [agent.score for agent in team.play()[0].agents] == [1, -1]
    assert asked == [9, 8, 7, 6, 5, 4, 3]


def test_a_team_that_supersuit_has_vectorised_is_refused_with_the_remedy():
    supersuit = pytest.importorskip("supersuit")
    with pytest.raises(UserError, match="what you pass to `pettingzoo_env_to_vec_env_v1`"):
        Team(
            lambda: supersuit.pettingzoo_env_to_vec_env_v1(
                pettingzoo.make("parallel", "classic/rps-v2")
            )
        )


@pytest.mark.parametrize(
    "observations",
    [
        spaces.Box(0, 255, (210, 160, 3), np.uint8),
        spaces.Text(5000, min_length=5000),
        spaces.Dict(at=spaces.Box(0, 1, (900,)), held=spaces.Tuple([spaces.Discrete(2)])),
    ],
)
def test_large_observations_make_small_records(observations):
    team = Team(mocks.Spaces(observations, spaces.Discrete(2)), method="thompson", pictures=True)
    assert len(msgspec.json.encode(team.step())) < 4000
    assert "did" in team.last.scene.lines[0]


@pytest.mark.parametrize(
    "actions",
    [
        spaces.Discrete(3, start=-1),
        spaces.Discrete(5000),
        spaces.Box(-0.1, 0.3, (2, 2)),
        spaces.Box(-np.inf, np.inf, ()),
        spaces.Box(0, 3, (2,), np.int32),
        spaces.MultiDiscrete([2, 3], start=[5, 0]),
        spaces.MultiBinary(9),
        spaces.Text(4),
        spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (2,))]),
        spaces.Dict(go=spaces.Discrete(2), say=spaces.MultiBinary(2)),
    ],
    ids=str,
)
def test_every_kind_of_action_reaches_the_environment_and_survives_a_trace(actions):
    actions.seed(0)
    env = mocks.Spaces(spaces.Discrete(2), actions)
    team = Team(env, ["random", lambda seen: actions.sample()], method="obey")
    step = team.step()
    recorded = msgspec.json.decode(msgspec.json.encode(step.agents[0].own))
    assert team.step({0: recorded}).agents[0].action == step.agents[0].own


@pytest.mark.parametrize(
    "name",
    [
        "Blackjack-v1",
        "FrozenLake-v1",
        "MountainCarContinuous-v0",
        "rware:rware-tiny-2ag-v2",
        "butterfly/cooperative_pong-v6",
        "sisl/pursuit-v6",
        SPREAD,
    ],
)
def test_watching_repeats_and_gives_the_score_that_was_counted(name):
    options = {"method": "thompson", "max_steps": 6, "seed": 0}
    watched = Team(name, pictures=True, **options)
    first = [watched.step()]
    (result,) = evaluate(name, episodes=1, **options)  # closes instances while one is watched
    assert first + list(watched) == list(Team(name, pictures=True, **options))
    scores = tuple(agent.score for agent in watched.last.agents)
    assert result.agent_means == scores[: len(result.agent_means)]


def test_going_back_uses_a_fresh_instance_and_hashes_show_divergence():
    def digests(name):
        settings = load_settings(name, {"max_steps": 3})
        scenario = settings.build()
        episodes = [Episode(settings, scenario) for _ in range(2)]
        return [[episode.advance(Turn()).digest for _ in range(3)] for episode in episodes]

    first, again = digests("CartPole-v1")
    assert first == again and len(set(first)) == 3
    first, again = digests("tests.outside.mocks:Unseedable")
    assert first != again


def test_each_episode_has_an_instance_of_its_own_which_is_closed():
    made = []

    def make():
        made.append(mocks.Counter())
        return made[-1]

    evaluate(make, method="none,thompson", episodes=3, shots=2)
    # Five are for the check at the start, and one for each method's episode that is played again.
    assert [env.resets for env in made[5:]] == [1] * 14
    assert all(env.closed for env in made)


def test_a_lake_with_no_map_has_another_in_each_episode():
    scenario = load_settings("FrozenLake-v1", {"arg": "map_name=None"}).build()
    lakes = scenario.world.reset(3, np.random.default_rng(0)).simulator.envs
    assert len({lake.unwrapped.desc.tobytes() for lake in lakes}) == 3


def test_code_that_uses_global_streams_repeats_and_leaves_them_alone():
    def policy(observation):
        return (random.randrange(3) + int(torch.randint(3, ())) + np.random.randint(3)) % 3  # noqa: NPY002

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    def play(seed):
        return list(Team(lambda: mocks.Sloppy(20), policy, method="thompson", seed=seed))

    before = states()
    first = play(0)
    assert states() == before
    random.random(), np.random.rand(), torch.rand(1)  # noqa: NPY002
    assert play(0) == first != play(1)
    assert len({step.agents[0].own for step in first}) == 3


def test_an_instances_own_spaces_are_seeded():
    def play():
        env = mocks.Spaces(spaces.Box(0, 1, (2,)), spaces.Discrete(1000))
        return list(Team(env, lambda seen: env.action_space.sample(), seed=0))

    assert play() == play()


def test_a_reused_buffer_and_a_policy_that_writes_to_it_change_nothing():
    def vandal(observation):
        observation[:] = 99
        return 0

    member = Member(vandal, critic=lambda seen, action: seen[0], discount=1)
    steps = Team(mocks.OneBuffer(), member, method="thompson")
    assert [step.agents[0].terms["expected value"] for step in steps] == [0, 1, 2]


def test_mpe2_gets_the_same_actions_as_from_a_bare_loop():
    """It changes array actions in place, so a policy's own array must never reach it."""
    action, made = np.array(3), []

    def make():
        made.append(pettingzoo.make("parallel", "mpe/simple_reference-v3"))
        reset = made[-1].reset
        made[-1].reset = lambda seed: reset(seed=7)
        return made[-1]

    pytest.importorskip("mpe2")
    (result,) = evaluate(make, always(action), method="obey", episodes=1)
    bare = make()
    bare.reset(seed=None)
    rewards = [list(bare.step(dict.fromkeys(bare.agents, 3))[1].values()) for _ in range(25)]
    assert action == 3
    assert result.agent_means == pytest.approx(np.sum(rewards, axis=0))


@pytest.mark.parametrize(
    ("picture", "lines"),
    [
        ("buffer", ("in a", "buffer")),
        ("\x1b[41mX\x1b[0m [b]\x1b]0;title\x1b\\\x00", ("X [b] ",)),
        (None, ("Seat 1 (random) observes:", "  (0)")),
    ],
)
def test_text_pictures_become_plain_lines(picture, lines):
    assert Team(mocks.Drawn(picture), pictures=True).last.scene.lines == lines


def test_a_renderer_that_fails_is_never_tried_again():
    attempts = []

    class Headless(mocks.Drawn):
        def render(self):
            attempts.append(self)
            raise RuntimeError("no display")

    for _ in range(2):
        (last,) = Team(Headless(None), pictures=True).play()
        assert last.scene.lines[1] == "  (3)"
    assert len(attempts) == 1


def test_the_taxi_shows_though_only_a_colour_marks_it():
    env = gymnasium.make("Taxi-v4")
    scene = Team(env, pictures=True).last.scene
    row, column, *_ = env.unwrapped.decode(env.unwrapped.s)
    assert [(h.row, h.start) for h in scene.highlights if h.filled] == [(row + 1, 2 * column + 1)]


def test_pixels_are_the_environments_own_in_small():
    scene = Team("CartPole-v1", pictures=True).last.scene
    assert isinstance(scene, Pixels) and (scene.width, scene.height) == (85, 57)
    image = np.frombuffer(zlib.decompress(scene.data), np.uint8).reshape(57, 85, 3)
    assert (image[0] == 255).all() and (image[43, 42] < 60).all()  # the sky, and the black cart
