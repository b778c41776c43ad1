import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from match_tui.envs.kitchen import INTERACT, ONION, SOUP, Kitchen
from match_tui.envs.kitchen_layout import LAYOUTS, Layout
from match_tui.envs.kitchen_observation import observation
from match_tui.envs.kitchen_parallel import KitchenEnv
from match_tui.policies.kitchen import HABITS, Cook
from tests.kitchen.support import BOTH, arrange


def play_beside_the_peer(name, policy, episodes):
    """Checks every step of a batch, and returns the rewards of each episode."""
    layout, Peer = Layout(name), pytest.importorskip("tests.kitchen.peer").Peer
    kitchen, peers = Kitchen(layout), [Peer(name) for _ in range(episodes)]
    shift, scores = kitchen.reset(episodes), np.zeros(episodes)
    for _ in range(400):
        actions = policy(shift)
        after = kitchen.step(shift, actions)
        shift, scores = after.state, scores + after.reward[0]
        views = np.array([observation(kitchen, shift, seat) for seat in range(2)])
        for n, peer in enumerate(peers):
            assert after.reward[:, n].tolist() == [peer.step(actions[:, n])] * 2
            places = [layout.floor[cell] for cell in shift.cells[:, n]]
            cooks = zip(places, shift.facing[:, n], shift.held[:, n], strict=True)
            assert list(cooks) == peer.cooks()
            contents = zip(layout.stations, shift.contents[:, n], strict=True)
            assert {place: content for place, content in contents if content} == peer.contents()
            assert np.array_equal(views[..., n], peer.observations())
    return scores


@pytest.mark.parametrize("name", LAYOUTS)
def test_skilled_play_and_random_play_equal_the_peers(name):
    rng, cook = np.random.default_rng(0), Cook(Kitchen(Layout(name)), HABITS["passer"], 0.9)

    def policy(shift):
        actions = cook(shift, BOTH, rng)
        actions[:, 1] = rng.choice(6, 2, p=[0.15] * 4 + [0.05, 0.35])
        return actions

    assert play_beside_the_peer(name, policy, 2)[0] >= 100


def test_the_first_cook_uses_a_station_first():
    """So one can lay an item down and the other take it in one step, but only in that order."""
    across = {"places": [(2, 1), (2, 3)], "facing": (2, 3)}
    both = np.full((2, 1), INTERACT)
    kitchen, shift = arrange("ring", held=(ONION, 0), **across)
    assert kitchen.step(shift, both).state.held.T.tolist() == [[0, ONION]]
    kitchen, shift = arrange("ring", held=(0, ONION), **across)
    assert kitchen.step(shift, both).state.held.T.tolist() == [[0, 0]]


def test_two_soups_in_one_step_pay_both_cooks_twice():
    kitchen, shift = arrange("asymmetric", [(1, 7), (2, 3)], facing=(2, 0), held=(SOUP, SOUP))
    after = kitchen.step(shift, np.full((2, 1), INTERACT))
    assert after.reward.T.tolist() == [[40, 40]]
    assert shift.held.T.tolist() == [[SOUP, SOUP]]  # the earlier state is left as it was


def test_the_parallel_env_gives_members_of_its_spaces_and_ends_by_truncation():
    env = KitchenEnv("cramped", max_steps=2)
    env.reset()
    env.step({"agent_1": 2, "agent_2": 4})
    assert env.render() == "XXPXX\nO  2O\nX 1 X\nXDXSX"
    with pytest.raises(ValueError, match="from 0 to 5, not 6"):
        env.step({"agent_1": 6, "agent_2": 4})
    seen, _, terminated, truncated, _ = env.step({"agent_1": 4, "agent_2": 4})
    assert all(env.observation_space(name).contains(view) for name, view in seen.items())
    assert seen["agent_1"][2, 2, 0] == seen["agent_2"][2, 2, 1] == 1
    assert all(truncated.values()) and not any(terminated.values()) and not env.agents


@pytest.mark.parametrize("name", LAYOUTS)
def test_pettingzoo_conformance(name):
    parallel_api_test(KitchenEnv(name, max_steps=30), 40)
    parallel_seed_test(lambda: KitchenEnv(name, max_steps=30), 20)
