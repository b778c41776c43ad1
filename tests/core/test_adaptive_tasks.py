"""`adaptive` on Gymnasium's tasks, where it must practise, or do without a critic."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from msgspec import structs
from numpy.random import default_rng

import match_tui
from match_tui import Member, Team
from match_tui.critics.least_squares import DISCOUNT, Transitions, fit_value
from match_tui.experiments.reproduce.adaptive import teams
from match_tui.experiments.reproduce.adaptive.tasks import awkward, classic
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.practice import practice_note
from match_tui.scenarios.team import make_minds

TASKS = {task.name: task for task in (*classic.TASKS, *awkward.TUNING)}
POLE = TASKS["pole"]


def practised(settings):
    scenario = settings.build()
    make_minds(scenario, settings)
    return scenario, *scenario.rehearsed.values()


def test_the_weak_agent_finds_the_strong_one_and_the_strong_one_keeps_its_score():
    for policies, floor in [([POLE.weak, POLE.strong], 400), ([POLE.strong, POLE.weak], 495)]:
        (result,) = match_tui.evaluate(POLE.env, policies, episodes=16, shots=2)
        assert min(shot.team_mean for shot in result.by_shot) > floor


def test_costs_that_pay_later_are_found_with_and_without_practice(monkeypatch):
    monkeypatch.setattr(teams, "ALONE_TRIALS", 16)
    changes = [{}, {"critic": "none"}, {"method": "episodic"}, {"method": "oracle"}]
    played = teams.scores(Lab(), [TASKS["treasure"], TASKS["signal"]], changes, trials=24)
    ours, unpractised, rival, oracle = (teams.summary(each) for each in played)
    for expert, _, _, overall, late in (ours, unpractised):
        assert expert > 0.92 and late > 0.85 and overall > rival[3] + 0.03
    assert oracle[3] == pytest.approx(1, abs=0.05)


def test_a_pupil_with_no_signal_at_all_holds_the_voice_that_is_not_noise():
    car = TASKS["car"]
    (result,) = match_tui.evaluate(car.env, [car.weak, "random", car.strong], episodes=16)
    assert result.team_mean > -160  # its own score is −200, and the adviser's about −130


def test_an_expert_whose_every_step_may_be_its_last_risks_little():
    pond = TASKS["pond"]
    (result,) = match_tui.evaluate(pond.env, [pond.strong, pond.weak, "random"], episodes=200)
    assert result.team_mean > 0.6  # alone it reaches the goal in 74% of episodes


def test_luck_is_not_taken_for_room_to_improve():
    policies = [lambda seen: int(seen[0] < 17), lambda seen: 1, "random"]
    (result,) = match_tui.evaluate("Blackjack-v1", policies, episodes=500)
    assert result.team_mean > -0.25  # alone it scores −0.08, and always drawing −1


def test_a_weak_listener_with_its_advisers_exact_critic_comes_near_that_adviser():
    pond, table = TASKS["pond"], gymnasium.make("FrozenLake-v1").unwrapped.P
    values = np.zeros(16)
    for _ in range(500):
        outcomes = (table[state][pond.strong(state)] for state in range(16))
        values = [
            sum(p * (r + 0.99 * values[s] * (not end)) for p, s, r, end in o) for o in outcomes
        ]
    pupil = Member("random", critic=lambda state: values[state])
    (result,) = match_tui.evaluate(pond.env, [pupil, pond.strong], episodes=64, shots=5)
    assert result.team_mean > 0.6


def test_a_misleading_critic_does_not_ruin_an_expert():
    expert = Member(POLE.strong, critic=lambda seen: 100 * abs(seen[2]))
    (result,) = match_tui.evaluate(POLE.env, [expert, "random", "random"], episodes=8)
    assert result.team_mean == 500


def test_practice_measures_the_agent_and_never_calls_a_teammate():
    def teammate(seen):
        raise AssertionError

    treasure = TASKS["treasure"]
    settings = teams.team(treasure, treasure.strong, teammate)
    scenario, practice = practised(settings)
    assert (practice.mean, practice.best, practice.length) == pytest.approx((7.6, 7.6, 25))
    assert practice.random < 1 and practice.limit == np.inf
    assert practice_note(scenario, settings).startswith(f"Practice alone, {practice.steps:,} steps")


def test_practice_is_bounded_in_a_world_with_no_end():
    def endless():
        return gymnasium.make("Pendulum-v1").unwrapped

    settings = structs.replace(teams.team(POLE, lambda seen: [0.0]), env=endless)
    _, practice = practised(settings)
    assert practice.steps == 24_000 and not practice.whole


@pytest.mark.parametrize("options", [{"no_practice": True}, {"critic": "none"}, {"method": "ucb"}])
def test_practice_can_be_turned_off(options):
    assert practised(structs.replace(teams.team(POLE, POLE.weak), **options))[1:] == ()


def test_practice_waits_for_the_first_step_and_happens_once():
    made = []
    team = Team(lambda: made.append(1) or awkward.Treasure(), [lambda seen: 0, lambda seen: 1])
    before = len(made)
    team.step()
    during = len(made)
    team.play(episodes=3)
    assert before < 8 and 192 <= during - before < 200 and len(made) == during + 2


def test_a_lent_environment_is_never_practised_in():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(POLE.env))
    (last,) = Team(env, [POLE.strong, "random"]).play()
    assert list(env.length_queue) == [last.step] == [500]


def test_observations_that_no_critic_can_take_leave_the_returns():
    def wordy():
        space = gymnasium.spaces.Sequence(gymnasium.spaces.Discrete(2))
        return gymnasium.wrappers.TransformObservation(awkward.Treasure(), lambda _: (1,), space)

    (result,) = match_tui.evaluate(wordy, [lambda seen: 0, lambda seen: 1], episodes=8, shots=6)
    assert result.by_shot[-1].team_mean == pytest.approx(7.6)


def test_junk_in_an_observation_counts_as_zero_for_the_critic():
    def scores(junk):
        def spoilt():
            space = gymnasium.spaces.Box(-np.inf, np.inf, (5,))
            add = lambda seen: np.append(seen, junk if seen[0] > 0 else 1).astype("f")  # noqa: E731
            return gymnasium.wrappers.TransformObservation(gymnasium.make(POLE.env), add, space)

        policies = [POLE.weak, lambda seen: 0, lambda seen: POLE.strong(seen[:4])]
        return match_tui.evaluate(spoilt, policies, episodes=8, max_steps=200)[0].scores.tolist()

    assert scores(np.nan) == scores(np.inf) == scores(3e38) == scores(0)


def test_results_do_not_depend_on_the_rewards_units():
    signal = TASKS["signal"]
    policies = [signal.weak, "random", signal.strong]

    def score(scale):
        (result,) = match_tui.evaluate(
            signal.env, policies, episodes=8, shots=3, reward_scale=scale
        )
        return result.scores / scale

    assert score(1024) == pytest.approx(score(1)) == score(1 / 1024)


def test_the_fitted_value_is_that_of_the_on_policy_steps():
    """A chain of 5 cells pays 1 at its end. Off-policy steps, which pay 9, mustn't count."""
    cells = np.tile(np.arange(5), 200).reshape(200, 5).T.ravel()
    steps = Transitions(
        inputs=np.eye(6, dtype=np.float32),
        before=cells,
        after=cells + 1,
        rewards=(cells == 4) * 1.0,
        terminated=cells == 4,
        on_policy=default_rng(0).random(1000) < 0.8,
        episodes=np.tile(np.arange(200), 5),
    )
    steps = replace(steps, rewards=np.where(steps.on_policy, steps.rewards, 9))
    values = fit_value(steps, default_rng(0))(steps.inputs[:5])
    assert values == pytest.approx(DISCOUNT ** np.arange(4, -1, -1), abs=0.01)


def test_run_states_the_practice(cli):
    out = cli("run", "FrozenLake-v1", "--episodes", 4).out
    assert "Practice alone" in out and "--no-practice" in out
    assert "Practice" not in cli("run", "FrozenLake-v1", "--episodes", 4, "--no-practice").out
