import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.random import default_rng

from match_tui import (
    Agent,
    Bandits,
    Feedback,
    Scenario,
    Seat,
    Settings,
    Stage,
    Team,
    Text,
    Transition,
    UserError,
    Variant,
    World,
)
from match_tui.scenarios.base import Strengths
from match_tui.scenarios.methods import METHODS, Brief
from tests.library.own import Totals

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
    mind = METHODS[method](Brief(1, 4, None, Strengths()))
    beliefs, offered = mind.start(4, 1), np.array([[1], [1], [0], [1]], bool)
    for _ in range(30):
        (speaker,), _ = mind.choose_speaker(beliefs, np.full((4, 1), 0.25), offered, rng)
        assert bandits.choose_speaker([0, 3]) == speaker


class Tolls(World):
    """Seat 0 plays, and the others advise. A seat's action is its number, with a fixed pay."""

    seats, advisers, max_steps = 3, 2, 8

    def reset(self, episodes, rng):
        return np.zeros(episodes)

    def playing(self, time):
        return np.arange(3)[:, None] + time * 0 == 0

    def observe(self, time):
        return [time] * 3

    def step(self, time, actions, mail, rng):
        reward = np.array([1.0, 0.9, 3.0])[actions] + time % 3
        return Transition(time + 1, reward, np.zeros(actions.shape, bool))


class Tolled(Settings, frozen=True, kw_only=True, tag="tolled"):
    def build(self):
        policies = [lambda view, wanted, rng, n=n: np.full(wanted.shape, n) for n in range(3)]
        stage = Stage("tolled", (Seat("own"), Seat("", adviser=True), Seat("", adviser=True)))
        return Scenario(Tolls(), [Agent("", each) for each in policies], stage, lambda _: Text(()))


@pytest.mark.parametrize("method", ["adaptive", "episodic"])
def test_it_chooses_and_learns_as_a_team_does_in_the_same_steps(method):
    team, bandits, followed = Team(Tolled, method=method), Bandits(0, 3, method), set()
    for _ in range(5):
        for record in team:
            agent, speakers = record.agents[0], [c.speaker for c in record.commands]
            assert bandits.choose_speaker(speakers) == agent.followed
            bandits.observe(agent.reward, [0, 1, 2], done=record.done)
            assert bandits.trust() == pytest.approx(agent.trust, abs=0.005)
            followed.add(agent.followed)
        team.reset()
    assert followed == {0, 1, 2}


def test_thompson_gathers_the_credit_that_it_does_in_a_team():
    team, bandits = Team(Tolled, method="thompson"), Bandits(0, 3, "thompson")
    for record in team:
        agent, speakers = record.agents[0], [c.speaker for c in record.commands]
        while bandits.choose_speaker(speakers) != agent.followed:
            pass  # it draws from a stream of its own
        bandits.observe(agent.reward, [0, 1, 2], done=record.done)
    alpha = 1 / 3 + 0.1 * np.array(incoming(bandits))
    assert alpha == pytest.approx(agent.incoming.estimate, rel=1e-3)


def test_each_steps_own_value_counts_since_a_critic_may_still_be_training():
    """The last V(s′) is always 0. By the V(s) given, steps that seat 2 advised went well."""
    bandits = Bandits(0, 3, discount=1)
    for time in range(60):
        bandits.choose_speaker([1, 2])
        bandits.observe(0.0, [0, 1 - time % 2, time % 2], values=(time % 2 - 0.5, 0), done=False)
    assert bandits.trust()[1] < 0.4 < 0.6 < bandits.trust()[2]

    paper = Bandits(0, 3, "thompson", discount=1, prior_strength=1e9)
    for values in [(1.0, 5.0), (2.0, 3.0)]:
        paper.choose_speaker([1], prior=[0, 1, 0])
        paper.observe(0.0, values=values, done=False)
    assert incoming(paper) == [0, (5 - 1) + (3 - 2), 0]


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
            while single.choose_speaker(np.flatnonzero(offers[env])) != speakers[env]:
                pass  # near ties are broken at random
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
    for _ in range(1500):
        advice = seen[:, 2] > 0, rng.integers(2, size=16), seen[:, 2] + seen[:, 3] > 0
        actions, speakers = np.stack(advice, axis=1), bandits.choose_speaker()
        playing = ~done
        seen, reward, terminated, truncated, _ = envs.step(actions[range(16), speakers])
        bandits.observe(reward, actions, done=(done := terminated | truncated), playing=playing)
    assert (bandits.trust()[:, 2] > 0.9).all()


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
    ("sample", "trust"),
    [
        ("advantages", [0.629, 0, 1, 0.745]),
        ("rewards", [[1e-5, 0, 0.9998, 0.336], [0.997, 0, 0, 1]]),
        ("values", [[0, 0, 1, 0.022], [0.9996, 0, 0, 1]]),
    ],
)
def test_the_second_releases_adaptive_bandits_keep_their_ranking(sample, trust):
    """`trust` is what that release gave. Seat 1 is the agent's own, which is worth one half."""
    bandits = Bandits.restore(SAMPLE.with_name(f"bandits-format-2-{sample}.json").read_text())
    then, now = np.array(trust), np.array(bandits.trust())
    then[..., 1] = now[..., 1] = 0.5
    assert then.argsort().tolist() == now.argsort().tolist()
    assert np.array_equal(bandits.choose_speaker(), then.argmax(axis=-1))
    assert np.array_equal(Bandits.restore(bandits.save()).trust(), bandits.trust())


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
