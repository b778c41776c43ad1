import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta

from match_tui.core.override import Override
from match_tui.experiments.shards import Shard, run_shard
from match_tui.play.alone import scores_alone
from match_tui.play.episode import Episode
from match_tui.play.hierarchy import Ranking, rank, standings
from match_tui.records import Opening, Step, Turn
from match_tui.scenarios import load_settings
from match_tui.scenarios.methods import METHODS


def grid(**options):
    return load_settings("gridworld", {"method": "thompson", "max_steps": 25, **options})


def play(episode):
    steps = [episode.step]
    while not steps[-1].done:
        steps.append(episode.advance())
    return steps


@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), method=st.sampled_from([*METHODS, "oracle"]))
def test_watching_an_episode_does_not_change_it(seed, method):
    chosen = grid(seed=seed, method=method)
    episode = Episode(chosen)
    while not episode.step.done:
        episode.prompt(0)
        episode.advance()
    unwatched = run_shard(Shard(chosen, 0, 1)).scores.ravel().tolist()
    assert [agent.score for agent in episode.step.agents] == unwatched


@settings(max_examples=5)
@given(seed=st.integers(0, 2**32))
def test_a_seed_repeats_and_another_differs(seed):
    steps = play(Episode(grid(seed=seed)))
    assert steps == play(Episode(grid(seed=seed)))
    assert steps != play(Episode(grid(seed=seed + 1)))


def test_any_episode_of_an_experiment_can_be_had_again():
    chosen = grid(skills="0.8,1", max_steps=60)
    scores = run_shard(Shard(chosen, index=3, episodes=50, shots=2)).scores
    opening = Opening(episode=1, shard=3, batch=50, column=41, rerun_shots=True)
    last = play(Episode(chosen, opening=opening))[-1]
    assert [agent.score for agent in last.agents] == scores[1, :, 41].tolist()


def test_the_next_episode_keeps_or_clears_the_bandits():
    episode = Episode(grid())
    opening, *_, last = play(episode)

    def estimates(step):
        return [agent.incoming.estimate for agent in step.agents]

    kept = msgspec.json.decode(msgspec.json.encode(episode.next_opening(True)), type=Opening)
    assert estimates(Episode(grid(), opening=kept).step) == estimates(last) != estimates(opening)
    assert estimates(Episode(grid(), opening=episode.next_opening(False)).step) == estimates(
        opening
    )


def test_records_survive_json():
    episode = Episode(grid())
    step = episode.advance(Turn({0: Override(action=1, follow=0, commands={1: 2})}, humans=(0,)))
    assert msgspec.json.decode(msgspec.json.encode(step), type=Step) == step


def test_recorded_trust_is_the_chance_of_following():
    listener = play(Episode(grid(experience_strength=2)))[-1].agents[0]
    own, *others = listener.incoming.estimate
    expected = [beta(alpha, own).sf(0.5) for alpha in others]
    assert listener.trust[1:] == pytest.approx(expected, abs=0.07)
    assert sum(listener.incoming.chance) == pytest.approx(1, abs=0.02)


def test_a_change_of_method_takes_effect_at_once():
    episode = Episode(grid(method="obey"))
    episode.advance()
    step = episode.advance(Turn(method="none"))
    assert step.method == "none"
    assert [agent.followed for agent in step.agents] == [0, 1, 2, 3]


def test_the_oracles_hierarchy_is_the_order_of_skill():
    step = Episode(grid(method="oracle", skills="0.5,1,0,0.7")).step
    assert step.hierarchy == ((1,), (3,), (0,), (2,))


def test_a_one_way_link_ranks_both_seats():
    heard = np.array([[True, True], [False, True]])
    assert standings(np.array([[0, 0.9], [0, 0]]), heard) == pytest.approx([-0.8, 0.8])


def test_an_agent_that_obeys_nobody_and_that_nobody_trusts_comes_last():
    trust = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0.0]])
    assert standings(trust, np.ones((3, 3), bool)) == pytest.approx([0, 0, -1 / 3])


def test_the_hierarchy_does_not_flicker_at_a_threshold():
    assert rank(np.array([0.0, 0.2])) == ((1,), (0,))
    assert rank(np.array([0.0, 0.2]), last=((0, 1),)) == ((0, 1),)
    assert rank(np.array([0.0, 0.1]), last=((1,), (0,))) == ((1,), (0,))
    assert rank(np.array([0.1, 0.0]), last=((1,), (0,))) == ((0, 1),)


def test_one_steps_swing_in_trust_does_not_overturn_the_hierarchy():
    ranking, heard = Ranking(), np.ones((2, 2), bool)
    second_leads = np.array([[0, 1.0], [0, 0]])
    ranks = [ranking.update(trust, heard) for trust in (second_leads, *[second_leads.T] * 3)]
    # The second seat's standing goes 1, 0.4, −0.02, −0.31.
    assert ranks == [((1,), (0,)), ((1,), (0,)), ((0, 1),), ((0,), (1,))]
    assert ranking.update(second_leads, heard, settled=True) == ((1,), (0,))


def test_scores_alone_follow_the_reward_scale():
    chosen = grid(max_steps=500, reward_scale=10)
    expected = [-258.97, -176.28, 9.30, 53.28]
    assert scores_alone(chosen, chosen.build()) == pytest.approx(expected, abs=0.01)
