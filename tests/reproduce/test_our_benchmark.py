"""The benchmark of `adaptive`: its advisers, its rivals and its tables."""

from dataclasses import fields

import numpy as np
import pytest
from numpy.random import default_rng

from match_tui import evaluate
from match_tui.core.adaptive.constants import Constants
from match_tui.core.mind import following
from match_tui.core.sampler import Feedback
from match_tui.experiments.reproduce import adaptive, reproduce
from match_tui.experiments.reproduce.adaptive.cases import Case, play, scores, table
from match_tui.experiments.reproduce.adaptive.rivals import MaxFollowing
from match_tui.experiments.reproduce.adaptive.tasks import TASKS
from match_tui.experiments.reproduce.adaptive.teams import FAMILIES, Team, generate
from match_tui.experiments.reproduce.adaptive.worlds import CONVENTIONS
from match_tui.experiments.reproduce.lab import Lab


def obey(leader):
    return lambda brief: following(leader, brief.seat, brief.seats)


def test_generated_teams_have_1_to_15_advisers_of_their_family():
    rng = default_rng(0)
    teams = [generate("vault", "weak", "treacherous", rng).kinds for _ in range(200)]
    assert {len(kinds) - 1 for kinds in teams} == set(range(1, 16))
    assert all(kinds[0] == "weak" and "treacherous" in kinds for kinds in teams)
    mixed = {kind for _ in range(20) for kind in generate("vault", "weak", "mixed", rng).kinds[1:]}
    assert mixed == set(FAMILIES)


def test_each_family_is_as_good_as_its_name_says():
    """The treasure is worth 10, less 24 steps at 0.1, and the coin 1."""
    kinds = "weak", "treacherous", "useless", "middling", "intermittent"
    found = play(Team(task="treasure", kinds=kinds), [*map(obey, range(5))], 8, 7)
    weak, treacherous, useless, middling, intermittent = found.mean(axis=(2, 3))
    assert treacherous == pytest.approx([7.6] * 5 + [1] * 2)
    assert weak.tolist() == [1] * 7 and useless.max() <= 1
    assert len(set(middling)) > 1 and intermittent.mean() != pytest.approx(1)


def test_in_every_state_exactly_one_of_two_specialists_is_right():
    team = Team(task="taxi", kinds=("specialised",) * 2)
    right = [
        [policy(state, None, None) == TASKS["taxi"].strong(state) for state in range(500)]
        for policy in map(team._policy, (0, 1))
    ]
    assert (np.sum(right, axis=0) == 1).all() and 0.3 < np.mean(right[0]) < 0.7


def test_a_table_has_the_mean_the_worst_team_and_the_loss_against_silence():
    """On this task the expert scores 7.6, and random play is the worst."""
    kinds = ("expert", "weak"), ("weak", "expert")
    case = Case("", [Team(task="treasure", kinds=k, no_practice=True) for k in kinds], 4, [(1, 10)])
    ours, silent = scores(Lab(), [case], ["adaptive", "none"])[0][0].mean(axis=2)
    (random,) = evaluate(TASKS["treasure"].env, "random", method="none", episodes=400)
    assert silent == pytest.approx([1, 1 - 6.6 / (7.6 - random.team_mean)], abs=0.1)
    ((_, episodes, mean, *rest),) = table(Lab(), "", [case]).rows
    assert (episodes, mean.value) == ("1-10", pytest.approx(ours.mean()))
    assert rest == pytest.approx([ours[1], ours[0] - 1, silent.mean()])


@pytest.mark.parametrize("rival", ["mamba", "maps"])
def test_a_rival_tries_each_policy_once_and_then_follows_the_best(rival):
    team = Team(task="treasure", kinds=("weak", "weak", "expert"))
    assert play(team, [rival], 2, 5).mean(axis=(0, 2, 3)) == pytest.approx([1, 1, 7.6, 7.6, 7.6])


@pytest.mark.parametrize("bonus", [0, 1])
def test_a_rivals_values_come_from_the_last_stretch_of_each_episode(bonus):
    rival = MaxFollowing(lambda cell: np.array([cell]), 2, bonus)
    belief = rival.start(2, 1)
    for arm, cell, reward, ended in (1, 0, 50, 0), (0, 0, 1, 0), (0, 1, 100, 1), (1, 1, 4, 1):
        rival.hear(belief, None, None, cell, None)
        rival.learn(belief, Feedback(np.arange(2)[:, None] == arm, np.array([[reward], [ended]])))
    values, visits = np.array([[1 + 0.99 * 100, 100], [4, 4]]), np.array([[1, 1], [0, 1]])
    assert belief.scores[..., 0] == pytest.approx(values + bonus * 48 / np.sqrt(visits + 1))


def test_the_published_worlds_conventions_work_beside_a_copy():
    pytest.importorskip("lbforaging")
    (team,) = next(case.teams for case in CONVENTIONS if case.name == "foragers that clash")
    silent, led = play(team, ["none", obey(0)], 8, 1).mean(axis=(1, 2, 3))
    assert silent < 0.2 < 0.4 < led


def test_the_ablation_changes_every_constant_both_ways(monkeypatch):
    def constants_as_scores(lab, cases, methods):
        used = [Constants(), *(method.keywords["constants"] for method in methods[1:])]
        return [np.reshape([each.allowance for each in used], (1, -1, 1, 1))] * len(cases)

    monkeypatch.setattr(adaptive, "scores", constants_as_scores)
    _, *rows = reproduce("ablation", Lab()).tables[0].rows
    assert [row[0].split()[0] for row in rows[::2]] == [field.name for field in fields(Constants)]
    changed = [row[1] / Constants.allowance for row in rows if row[1]]
    assert changed == pytest.approx([-0.75, 1])
