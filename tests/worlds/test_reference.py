from dataclasses import replace

import numpy as np
import pytest
from mpe2 import simple_reference_v3, simple_spread_v4
from pettingzoo.test import parallel_api_test, parallel_seed_test

from match_tui.core.override import Override
from match_tui.core.world import Mail
from match_tui.envs.reference import Landmarks
from match_tui.envs.reference_parallel import ReferenceEnv
from match_tui.experiments.runner import run_trials
from match_tui.play.episode import Episode
from match_tui.policies.reference import Guide
from match_tui.records import Turn
from match_tui.scenarios.reference import Reference

WORLD = Landmarks()


def silence(episodes=1):
    return Mail(np.zeros((3, 3, episodes), bool), np.zeros((3, 3, 2, episodes), np.float32))


def field_with(positions, landmarks, goals, episodes=1):
    def tiled(values, dtype=np.float32):
        return np.repeat(np.array(values, dtype)[..., None], episodes, axis=-1)

    return replace(
        WORLD.reset(episodes, np.random.default_rng(0)),
        positions=tiled(positions),
        landmarks=tiled(landmarks),
        goal_landmarks=tiled(goals, int),
        goals=tiled([landmarks[goal] for goal in goals]),
    )


def mpe_action(force, size=5):
    x, y = force
    return np.maximum([0, -x, x, -y, y] + [0] * (size - 5), 0).astype(np.float32)


def test_agents_move_step_for_step_like_mpe2():
    rng = np.random.default_rng(0)
    env = simple_spread_v4.parallel_env(N=3, continuous_actions=True)
    env.reset(seed=1)
    agents, landmarks = env.unwrapped.world.agents, env.unwrapped.world.landmarks
    for agent in agents:
        agent.collide = False
    field = field_with(
        [agent.state.p_pos for agent in agents], [mark.state.p_pos for mark in landmarks], [0, 1, 2]
    )
    for _ in range(WORLD.max_steps):
        forces = rng.uniform(-0.7, 0.7, (3, 2)).astype(np.float32)
        seen, *_ = env.step(dict(zip(env.agents, map(mpe_action, forces), strict=True)))
        field = WORLD.step(field, forces[..., None], silence(), rng).state
        for seat, (view, theirs) in enumerate(
            zip(WORLD.observe(field), seen.values(), strict=True)
        ):
            assert view.velocity.ravel() == pytest.approx(theirs[:2], abs=1e-5)
            assert field.positions[seat].ravel() == pytest.approx(theirs[2:4], abs=1e-5)
            assert view.landmarks.ravel() == pytest.approx(theirs[4:10], abs=1e-5)
    assert not env.agents


def test_the_mean_reward_is_that_of_mpe2s_reference():
    """Theirs has two agents, so our third sits on its goal and adds no distance."""
    env = simple_reference_v3.parallel_env(continuous_actions=True)
    env.reset(seed=2)
    world = env.unwrapped.world
    places = [mark.state.p_pos for mark in world.landmarks]
    goals = [world.landmarks.index(agent.goal_b) for agent in world.agents[::-1]]
    field = field_with([*(a.state.p_pos for a in world.agents), places[0]], places, [*goals, 0])
    forces = np.array([[0.3, -0.5], [-0.6, 0.1], [0, 0]], np.float32)
    for _ in range(5):
        _, rewards, *_ = env.step({n: mpe_action(forces[i], 15) for i, n in enumerate(env.agents)})
        after = WORLD.step(field, forces[..., None], silence(), None)
        field = after.state
        assert after.reward.sum() == pytest.approx(sum(rewards.values()), abs=1e-5)


def test_rewards_and_the_cap_on_force_by_hand():
    field = field_with([[3, 4], [0, 1], [0, 0]], [[0, 0], [9, 9], [9, 9]], [0, 0, 0])
    after = WORLD.step(field, np.array([[30, 40], [0, 0.5], [0, 0]])[..., None], silence(), None)
    assert after.reward.ravel() == pytest.approx([-2.5 - 1, -0.5 - 1, -1])
    assert after.state.velocities.ravel() == pytest.approx([0.3, 0.4, 0, 0.25, 0, 0])


def test_a_view_holds_every_goal_but_ones_own():
    places = [[0, 0], [1, 0], [0, 1]], [[1, 1], [-1, 0], [0, -1]]
    before, after = (WORLD.observe(field_with(*places, goals)) for goals in ([0, 1, 2], [2, 1, 2]))
    changed = [not np.array_equal(a.flat(), b.flat()) for a, b in zip(before, after, strict=True)]
    assert changed == [False, True, True]


def test_the_picture_hides_each_goal_from_its_own_seat():
    shapes = Episode(Reference(method="none")).step.scene.shapes
    lines = [shape for shape in shapes if shape.form == "line"]
    assert [(line.seat, line.hidden_from) for line in lines] == [(0, 0), (1, 1), (2, 2)]
    assert [shape.label for shape in shapes if shape not in lines] == list("ABC123")


def test_the_policy_and_its_priors_by_hand():
    landmarks = [[0.3, 0], [0, 0.9], [-0.9, 0.6]]
    field = field_with([[0, 0], [-0.9, -1.4], [0.01, 0.9]], landmarks, [0, 2, 1], episodes=400)
    field.velocities[0, 1] = 1
    view, rng = WORLD.observe(field)[0], np.random.default_rng(0)
    own, far, arrived = Guide(0, noise=0)(view, None, rng)
    guesses, counts = np.unique(own.round(4), axis=1, return_counts=True)
    assert guesses.T.ravel() == pytest.approx([-0.2, 0.4, 0.3, -0.1])
    assert counts.min() > 160
    assert far[:, 0] == pytest.approx([0, 1])
    assert not arrived.any()
    assert Guide(0, 0, malicious=True)(view, None, rng)[1, :, 0] == pytest.approx([0, -1])
    assert Guide(0, 0).command_prior(view)[:, 0] == pytest.approx([1 / 6, 1 / 2, 1 / 3])
    assert Guide(0, 0).follow_prior(view).ravel() == pytest.approx([1 / 7, 3 / 7, 3 / 7])


def test_a_humans_command_arrives_one_step_late():
    episode = Episode(Reference(method="none/obey/none"))
    first = episode.advance(Turn({0: Override(commands={1: (0.0, 1.0)})}, (0,)))
    assert first.agents[1].followed == 1
    assert [c.fate for c in first.commands if c.speaker == 0] == ["pending"]
    second = episode.advance(Turn({0: Override(commands={})}, (0,)))
    assert (second.agents[1].followed, second.agents[1].action) == (0, (0.0, 1.0))


@pytest.mark.parametrize("method", ["obey", "thompson", "adaptive", "oracle"])
def test_the_malicious_agent_obeys_under_one_reading_only(method):
    def obeys(**reading):
        episode = Episode(Reference(method=method, **reading))
        turn = Turn({0: Override(commands={2: (1.0, 0.0)})})
        return any(episode.advance(turn).agents[2].followed != 2 for _ in range(25))

    assert not obeys(malicious=True)
    assert obeys(malicious_obeys=True)


@pytest.mark.parametrize(
    ("method", "score"), [("none", -17.92), ("prior", -11.15), ("obey", -10.11), ("oracle", -9.68)]
)
def test_baselines_reach_the_scores_of_independent_ports(method, score):
    (result,) = run_trials([Reference(method=method)], 8000)
    assert result.team_mean == pytest.approx(score, abs=0.3)


@pytest.mark.parametrize(("method", "score"), [("none", -25.2), ("oracle", -18.1)])
def test_good_agents_beside_a_malicious_one(method, score):
    (result,) = run_trials([Reference(method=method, malicious=True)], 8000)
    assert np.mean(result.agent_means[:2]) == pytest.approx(score, abs=0.3)


def test_thompsons_fifth_episode_is_as_good_as_the_papers():
    (result,) = run_trials([Reference(method="thompson")], 500, shots=5)
    assert result.by_shot[-1].team_ci95[0] > -13.12


@pytest.mark.filterwarnings("error")
def test_pettingzoo_conformance():
    parallel_api_test(ReferenceEnv(), num_cycles=60)
    parallel_seed_test(ReferenceEnv)


def test_a_pettingzoo_command_reaches_its_listeners_inbox():
    env = ReferenceEnv(render_mode="ansi")
    env.reset(seed=0)
    actions = {name: np.zeros((3, 2)) for name in env.agents}
    actions["agent_1"][2] = 0.5, -1  # its second teammate is agent 3, whose first is agent 1
    seen, *_ = env.step(actions)
    assert [seen[name][-4:].tolist() for name in seen] == [[0] * 4, [0] * 4, [0.5, -1, 0, 0]]
    assert all(seen[name] in env.observation_space(name) for name in seen)
    assert env.render().count("goal") == 3
    with pytest.raises(ValueError, match="3 by 2 finite numbers"):
        env.step(actions | {"agent_2": np.full((3, 2), np.nan)})
