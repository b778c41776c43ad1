import json
from pathlib import Path

import numpy as np
import pytest

from match_tui import Bandits, Team, UserError, Variant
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
    mind = METHODS[method](Brief(1, 4, None, Strengths()))
    beliefs, offered = mind.start(4, 1), np.array([[1], [1], [0], [1]], bool)
    for _ in range(30):
        (speaker,), _ = mind.choose_speaker(beliefs, np.full((4, 1), 0.25), offered, rng)
        assert bandits.choose_speaker([0, 3]) == speaker


def test_observe_learns_what_a_team_learns_from_the_same_steps():
    policies = [lambda seen: int(seen[0]) % 3, lambda seen: 2, lambda seen: 0]
    team, bandits = Team(Counter(30), policies, method="adaptive"), Bandits(0, 3, "adaptive")
    for record in team:
        agent = record.agents[0]
        bandits.choose_speaker([1, 2])
        bandits._choice = agent.followed, (0, 1, 2)
        bandits.observe(agent.reward, {0: np.array([agent.own]), 1: [2], 2: [0]})
    assert bandits.trust() == pytest.approx(agent.trust, abs=0.005)
    assert incoming(bandits) == np.ravel(team._episode.next_opening(True).beliefs[0]).tolist()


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
