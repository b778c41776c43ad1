import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.random import default_rng

from match_tui import Bandits, Feedback, Team, UserError, Variant
from match_tui.core.arrays import to_lists
from match_tui.scenarios.base import Strengths
from match_tui.scenarios.methods import METHODS, Brief
from tests.library.own import Totals
from tests.outside.mocks import Counter

SAMPLE = Path(__file__).with_name("bandits-format-1.json")


def incoming(bandits):
    return np.ravel(json.loads(bandits.save())["beliefs"][0]).tolist()


def step(bandits, rng, update="learn"):
    """Seat 2 gives the best advice, and seat 1 the worst."""
    speaker = bandits.choose_speaker([1, 2])
    getattr(bandits, update)([0.0, -1.0, 1.0][speaker] + rng.normal())
    return speaker


@pytest.mark.parametrize("update", ["learn", "observe"])
@pytest.mark.parametrize("method", ["adaptive", "thompson", "egreedy", "ucb"])
def test_a_listener_comes_to_follow_the_best_advice(method, update):
    late = []
    for seed in range(8):
        bandits, rng = Bandits(0, 3, method, seed=seed), np.random.default_rng(seed)
        late += [step(bandits, rng, update) for _ in range(150)][-30:]
    assert late.count(2) > 0.7 * len(late)


@pytest.mark.parametrize("method", ["adaptive", "thompson"])
def test_a_speaker_comes_to_command_whoever_follows(method):
    bandits, listeners = Bandits(0, 3, method, experience_strength=1), []
    for _ in range(100):
        listeners.append(bandits.choose_listener())
        if listeners[-1] is not None:
            bandits.learn_reply(listeners[-1], followed=listeners[-1] == 1)
    assert listeners[-30:].count(1) > 20
    assert {bandits.choose_listener(reachable=[2]) for _ in range(50)} <= {2, None}


def test_thompson_updates_are_the_papers():
    bandits = Bandits(0, 3, "thompson", prior_strength=1e9)
    for advantage in (2.0, -3.0):
        assert bandits.choose_speaker([1], prior=[0, 1, 0]) == 1
        bandits.learn(advantage)
    assert incoming(bandits) == [1.5, 2.0, 1.5]
    assert bandits.choose_speaker([]) == 0
    bandits.learn(9.0)  # with no command, nothing is learned
    assert incoming(bandits) == [1.5, 2.0, 1.5]


@pytest.mark.parametrize("method", METHODS)
def test_it_chooses_as_the_loops_own_mind_does(method):
    bandits, rng = Bandits(1, 4, method, seed=5), np.random.default_rng([5, 1])
    mind = METHODS[method](Brief(1, 4, None, Strengths(), proven=False))
    beliefs, offered = mind.start(4, 1), np.array([[1], [1], [0], [1]], bool)
    for _ in range(30):
        (speaker,), _ = mind.choose_speaker(beliefs, np.full((4, 1), 0.25), offered, rng)
        assert bandits.choose_speaker([0, 3]) == speaker


@pytest.mark.parametrize("method", ["thompson", "ucb", "exp4", "episodic"])
def test_observe_learns_what_a_team_learns_from_the_same_steps(method):
    policies = [lambda seen: int(seen[0]) % 3, lambda seen: 2, lambda seen: 0]
    team, bandits = Team(Counter(30), policies, method=method), Bandits(0, 3, method)
    for record in team:
        agent = record.agents[0]
        bandits.choose_speaker([1, 2])
        bandits._choice[0][0] = agent.followed
        bandits.observe(agent.reward, {0: np.array([agent.own]), 1: [2], 2: [0]}, done=record.done)
    ours, theirs = json.loads(bandits.save())["beliefs"], to_lists(team._driver.loop.batch.beliefs)
    assert np.any(ours[0]) and ours[0] == theirs[0]


class Clipped:
    def start(self, view, arms, episodes):
        return None

    def judge(self, memory, step):
        return Feedback(step.chosen, step.reward.clip(-1, 1)), {}


@pytest.mark.parametrize("update", ["learn", "observe"])
def test_both_updates_go_through_the_methods_evidence(update):
    bandits = Bandits(0, 3, Variant("clipped", Totals(), Clipped()))
    speaker = bandits.choose_speaker([1, 2])
    getattr(bandits, update)(100)
    assert incoming(bandits) == [float(arm == speaker) for arm in range(3)]


def test_adaptive_takes_evidence_of_your_own_at_its_word():
    bandits, rng = Bandits(0, 3, Variant("mine", None, Clipped(), "adaptive")), default_rng(0)
    for _ in range(60):
        speaker = bandits.choose_speaker([1, 2])
        bandits.observe([0, -1, 1][speaker] + rng.normal(0, 0.3), done=False)
    assert bandits.trust()[2] > 0.9


@pytest.mark.parametrize("flag", ["done", "terminated"])
def test_with_episodes_and_no_critic_it_plays_alone_first_and_then_finds_a_cost_that_pays(flag):
    """Seat 1 pays at once. Seat 2 costs, and pays most at the end."""
    bandits, episodes = Bandits(0, 3), []
    for _ in range(6):
        episodes.append(set())
        for time in range(20):
            episodes[-1].add(speaker := bandits.choose_speaker([1, 2]))
            bandits.observe([0, 0.5, -1 + 60 * (time == 19)][speaker], **{flag: time == 19})
    assert episodes == [{0}, {1}, {2}, {2}, {2}, {2}]


@pytest.mark.parametrize("method", ["episodic", "adaptive"])
@pytest.mark.parametrize("critic", [False, True])
def test_a_batch_learns_what_each_environment_would_alone(method, critic):
    rng, envs = default_rng(0), 5
    batch, singles = Bandits(1, 3, method, envs=envs), [Bandits(1, 3, method) for _ in range(envs)]
    for _ in range(60):
        offers, actions = rng.random((envs, 3)) < 0.8, rng.integers(2, size=(envs, 3, 2))
        reward, before, after = rng.normal(size=(3, envs))
        done, playing = rng.random(envs) < 0.1, rng.random(envs) < 0.9
        speakers = batch.choose_speaker(offers)
        assert (offers[range(envs), speakers] | (speakers == 1)).all()
        values = (before, after) if critic else None
        batch.observe(reward, actions, done=done, values=values, playing=playing)
        for env, single in enumerate(singles):
            single.choose_speaker(np.flatnonzero(offers[env]))
            single._choice[0][0] = speakers[env]
            values = (before[env], after[env]) if critic else None
            told = dict(enumerate(actions[env]))
            single.observe(reward[env], told, done=done[env], values=values, playing=playing[env])
    assert len(np.unique(batch.trust())) > 1
    assert batch.trust() == pytest.approx(np.array([single.trust() for single in singles]))
    restored = Bandits.restore(batch.save())
    assert restored.choose_speaker().tolist() == batch.choose_speaker().tolist()


def test_a_batch_finds_the_strong_adviser_in_a_vector_environment():
    envs, bandits = gymnasium.make_vec("CartPole-v1", 16), Bandits(0, 3, envs=16)
    (seen, _), done, rng = envs.reset(seed=0), np.zeros(16, bool), default_rng(0)
    for _ in range(900):
        advice = seen[:, 2] > 0, rng.integers(2, size=16), seen[:, 2] + seen[:, 3] > 0
        actions, speakers = np.stack(advice, axis=1), bandits.choose_speaker()
        playing = ~done
        seen, reward, terminated, truncated, _ = envs.step(actions[range(16), speakers])
        bandits.observe(reward, actions, done=(done := terminated | truncated), playing=playing)
    assert speakers.tolist() == [2] * 16


def test_a_batch_of_speakers_learns_from_replies():
    bandits, keen = Bandits(0, 3, envs=4), np.array([1, 2, 2, 1])
    for _ in range(10):
        listeners = bandits.choose_listener()
        bandits.learn_reply(listeners, listeners == keen)
    assert listeners.tolist() == keen.tolist()
    assert bandits.choose_listener(np.zeros((4, 3), bool)).tolist() == [0] * 4


@pytest.mark.parametrize("method", ["adaptive", "thompson", "ucb", Variant("totals", Totals())])
def test_restored_bandits_go_on_exactly_as_the_saved_ones(method):
    bandits, rng = Bandits(0, 3, method, experience_strength=2), np.random.default_rng(0)
    for _ in range(9):
        step(bandits, rng, "observe")
    bandits.choose_speaker(np.array([1, 2]))
    restored = Bandits.restore(bandits.save(), None if isinstance(method, str) else method)
    for each in (bandits, restored):
        each.observe(1.0)
        rng = np.random.default_rng(1)
        for _ in range(20):
            step(each, rng, "observe")
    assert restored.save() == bandits.save()


def test_bandits_saved_by_the_first_release_open():
    assert incoming(Bandits.restore(SAMPLE.read_text())) == [1.5, 2.0, 1.5]


def test_the_first_releases_adaptive_bandits_keep_their_ranking():
    """That release estimated −4.65, −0.44, 0.65 and −2.11 for whom to follow."""
    text = SAMPLE.with_name("bandits-format-1-adaptive.json").read_text()
    trust = Bandits.restore(text).trust()
    assert trust[0] < trust[3] < 0.5 < trust[2]
    assert Bandits.restore(text).choose_speaker([0, 2, 3]) == 2
    assert Bandits.restore(text).choose_speaker([0, 3]) == 1
    # And 0.51, 0, −0.01 and −0.5 for whom to command.
    assert [Bandits.restore(text).choose_listener(arms) for arms in (None, [2, 3])] == [0, 2]
    bandits = Bandits.restore(text)
    bandits.observe(1.0)  # the choice that it had yet to learn from
    assert Bandits.restore(bandits.save()).trust() == bandits.trust() != trust


@pytest.mark.parametrize(
    ("old", "new"),
    [("2.0", "null"), ('"format":1', '"format":2'), ('"seats":3', '"seats":4'), ("}", "")],
)
def test_a_damaged_state_is_refused(old, new):
    with pytest.raises(UserError, match="can't restore"):
        Bandits.restore(SAMPLE.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda bandits: bandits.learn(float("nan")), "the advantage is nan"),
        (lambda bandits: bandits.observe(float("inf")), "the reward is inf"),
        (lambda bandits: bandits.observe(1.0, {0: "left"}), r"each of the seats \[0, 1\]"),
        (lambda bandits: bandits.choose_speaker([3]), "seats run from 0 to 2"),
        (lambda bandits: bandits.choose_speaker([1], [1, float("nan"), 1]), "a prior needs"),
        (lambda bandits: bandits.learn_reply(-1, True), "seats run from 0 to 2"),
        (lambda bandits: Bandits(0, 3).learn(1.0), "call choose_speaker first"),
        (lambda bandits: Bandits(0, 3, envs=0), "envs must be from 1"),
        (lambda bandits: Bandits(0, 3, envs=2).choose_speaker(np.ones((3, 2))), r"be \[2, 3\]"),
        (lambda bandits: bandits.observe([1, 2]), "must be 1 numbers, not 2"),
        (lambda bandits: bandits.observe(1, values=(0, np.nan)), "the value is nan"),
        (lambda bandits: bandits.observe(1, values=np.zeros(3)), "must be a pair"),
        (lambda bandits: Bandits(3, 3), "no seat 3 among 3"),
        (lambda bandits: Bandits(0, 3, "best"), "unknown method"),
        (lambda bandits: Bandits(0, 3, prior_strength=float("nan")), "prior-strength"),
    ],
)
def test_misuse_is_named_and_changes_no_belief(misuse, cause):
    bandits = Bandits(0, 3, "thompson")
    bandits.choose_speaker([1])
    with pytest.raises(UserError, match=cause):
        misuse(bandits)
    assert incoming(bandits) == [0, 0, 0]
