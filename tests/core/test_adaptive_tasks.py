"""`adaptive` on Gymnasium's tasks, where it must practise, or do without a critic."""

import gymnasium
import numpy as np
import pytest

import match_tui
from match_tui import Member
from match_tui.experiments.reproduce.adaptive.cases import Case, play, scores
from match_tui.experiments.reproduce.adaptive.tasks import TASKS
from match_tui.experiments.reproduce.adaptive.teams import Team
from match_tui.experiments.reproduce.lab import Lab

EXPERT, PUPIL = ("expert", "weak", "random"), ("weak", "random", "expert")


@pytest.mark.parametrize(("kinds", "floor"), [(("weak", "expert"), 400), (("expert", "weak"), 495)])
def test_the_weak_agent_finds_the_strong_one_and_the_strong_one_keeps_its_score(kinds, floor):
    (by_shot,) = play(Team(task="pole", kinds=kinds, practice_steps=8000), ["adaptive"], 8, 2).mean(
        axis=(2, 3)
    )
    assert by_shot.min() > floor


@pytest.mark.parametrize(("steps", "late_floor", "floor"), [(3000, 0.85, 0.9), (0, 0.8, 0.8)])
def test_costs_that_pay_later_are_found_with_and_without_practice(steps, late_floor, floor):
    teams = [
        Team(task=task, kinds=kinds, practice_steps=steps)
        for kinds in (EXPERT, PUPIL)
        for task in ("treasure", "signal")
    ]
    case = Case("", teams, 12, [(1, 1), (6, 10), (1, 10)])
    first, late, overall = scores(Lab(), [case], ["adaptive"])[0][:, 0].mean(axis=2)
    assert first[:2].mean() > 0.92 and late.min() > late_floor and overall.mean() > floor


def test_the_oracle_scores_as_the_best_policy_does():
    teams = [Team(task=task, kinds=PUPIL) for task in ("treasure", "signal")]
    assert scores(Lab(), [Case("", teams, 12)], ["oracle"])[0].mean() == pytest.approx(1, abs=0.05)


def test_a_pupil_with_no_signal_at_all_follows_the_adviser_that_is_not_noise():
    score = play(Team(task="car", kinds=PUPIL), ["adaptive"], 16, 1).mean()
    assert score > -160  # its own score is −200, and the adviser's about −130


def test_an_expert_whose_every_step_may_be_its_last_risks_little():
    score = play(Team(task="pond", kinds=EXPERT, practice_steps=4000), ["adaptive"], 200, 1).mean()
    assert score > 0.6  # alone it reaches the goal in 74% of episodes


def test_luck_is_not_taken_for_room_to_improve():
    policies = [lambda seen: int(seen[0] < 17), lambda seen: 1, "random"]
    (result,) = match_tui.evaluate("Blackjack-v1", policies, episodes=500, practice_steps=2000)
    assert result.team_mean > -0.25  # alone it scores −0.08, and always drawing −1


def test_a_weak_listener_with_its_advisers_exact_critic_comes_near_that_adviser():
    pond, table = TASKS["pond"], gymnasium.make("FrozenLake-v1").unwrapped.P
    values = np.zeros(16)
    for _ in range(500):
        outcomes = (table[state][pond.strong(state)] for state in range(16))
        values = [
            sum(p * (r + 0.99 * values[s] * (not end)) for p, s, r, end in o) for o in outcomes
        ]
    team = [Member("random", critic=lambda state: values[state]), pond.strong]
    (result,) = match_tui.evaluate(pond.env, team, episodes=64, shots=5, practice_steps=6000)
    assert result.team_mean > 0.6


def test_a_misleading_critic_does_not_ruin_an_expert():
    pole = TASKS["pole"]
    team = [Member(pole.strong, critic=lambda seen: 100 * abs(seen[2])), "random", "random"]
    (result,) = match_tui.evaluate(pole.env, team, episodes=4, practice_steps=6000)
    assert result.team_mean == 500


def test_results_do_not_depend_on_the_rewards_units():
    def score(scale):
        team = Team(task="signal", kinds=PUPIL, reward_scale=scale, practice_steps=4000)
        return play(team, ["adaptive"], 8, 3) / scale

    assert score(1024) == pytest.approx(score(1)) == score(1 / 1024)
