import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from match_tui.envs.kitchen import Kitchen
from match_tui.envs.kitchen_layout import LAYOUTS, Layout
from match_tui.envs.kitchen_observation import observation
from match_tui.envs.kitchen_parallel import KitchenEnv


def play_beside_the_peer(name, policy, episodes):
    """Checks every step of a batch, and returns the rewards of each episode."""
    pytest.importorskip("overcooked")
    from tests.kitchen.peer import Peer

    layout = Layout(name)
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
def test_random_play_equals_the_peers(name):
    rng, odds = np.random.default_rng(0), [0.15] * 4 + [0.05, 0.35]
    play_beside_the_peer(name, lambda shift: rng.choice(6, shift.cells.shape, p=odds), 2)


@pytest.mark.parametrize("name", LAYOUTS)
def test_pettingzoo_conformance(name):
    parallel_api_test(KitchenEnv(name, max_steps=30), 40)
    parallel_seed_test(lambda: KitchenEnv(name, max_steps=30), 20)
