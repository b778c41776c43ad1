"""Practice: what it measures and fits, and that it is safe and short."""

import itertools

import gymnasium
import numpy as np
import pytest
from numpy.random import default_rng

import match_tui
from match_tui import Team
from match_tui.core.adaptive.least_squares import (
    DISCOUNT,
    Basis,
    Transitions,
    discounted_sums,
    fit_advantages,
    fit_value,
)
from match_tui.experiments.reproduce.adaptive.worlds import CheckedGrid
from match_tui.library.arguments import prepare
from match_tui.scenarios import practice
from match_tui.scenarios.team import fix_practice, make_minds, practice_note, start_loop


class Walk(gymnasium.Env):
    """Action 1 goes on, and action 0 stays. The fifth cell pays 1 and ends the episode."""

    observation_space, action_space = gymnasium.spaces.Discrete(6), gymnasium.spaces.Discrete(2)
    actions, open_now, most_open = (), 0, 0

    def __init__(self):
        Walk.open_now += 1
        Walk.most_open = max(Walk.most_open, Walk.open_now)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {}

    def step(self, action):
        Walk.actions = {*Walk.actions, int(action)}
        self.cell += int(action)
        return self.cell, float(self.cell == 5), self.cell == 5, False, {}

    def close(self):
        Walk.open_now -= 1


gymnasium.register("PracticeWalk-v0", Walk, max_episode_steps=8)


def forward(cell):
    return 1


def practised(env, policies, **options):
    (settings,), scenario = prepare(env, policies, [], options)
    make_minds(scenario, settings)
    found = [*scenario.played_before.practices.values()]
    return found, practice_note(scenario, settings)


def test_practice_measures_the_agent_and_never_calls_a_teammate():
    calls = []
    options = {"practice_steps": 2000}
    policies = [forward, lambda cell: calls.append(cell) or 0]
    (settings,), scenario = prepare("PracticeWalk-v0", policies, [], options)
    calls.clear()
    found = make_minds(scenario, settings)[0].incoming.planner.practice
    assert not calls and found.returns.own.mean() == 1 and 1500 < found.steps < 2400
    # Five or more of eight fair coins come up heads in 93 of 256 cases.
    assert found.returns.random.mean() == pytest.approx(93 / 256, abs=0.25)
    assert practice_note(scenario, settings).startswith(
        f"Agents practised alone, for {found.steps:,}"
    )


def test_a_critic_from_practice_picks_good_advice_in_the_first_episode():
    policies = [lambda cell: int(cell < 3), lambda cell: int(cell >= 3)]  # each knows one half
    (result,) = match_tui.evaluate("PracticeWalk-v0", policies, episodes=8, practice_steps=2000)
    assert result.team_mean == 1


def test_an_environment_given_as_code_gets_only_actions_that_a_policy_took():
    Walk.actions = ()
    found, note = practised(Walk, [forward, forward])
    assert not found and Walk.actions == {1} and "--practice-steps 20000 would help" in note
    assert practised(Walk, [forward, forward], practice_steps=600)[0] and Walk.actions == {0, 1}


def test_practice_keeps_few_instances_open():
    Walk.most_open = before = Walk.open_now
    practised("PracticeWalk-v0", [forward, forward], practice_steps=3000)
    assert Walk.most_open - before <= 2 * practice.INSTANCES


@pytest.mark.parametrize(("seconds", "steps"), [(0.04, 100), (0.5, 0), (1e-5, 20_000)])
def test_a_slow_team_gets_fewer_steps_and_the_settings_say_how_many(monkeypatch, seconds, steps):
    """A step takes `seconds` by this clock, and practice twice as long as its steps."""
    monkeypatch.setattr(practice, "perf_counter", itertools.count(0, seconds).__next__)
    (settings,), scenario = prepare("PracticeWalk-v0", [forward, forward], [], {})
    assert fix_practice(scenario, settings).practice_steps == steps
    told = f"--practice-steps {steps} repeats that" if steps else "too slow"
    assert told in practice_note(scenario, settings)


def test_the_stated_steps_repeat_a_run_that_was_cut_short(monkeypatch):
    def scores(**options):
        team = [lambda seen: int(seen[2] > 0), lambda seen: int(seen[3] > 0)]
        return match_tui.evaluate("CartPole-v1", team, episodes=4, **options)[0].scores.tolist()

    stated, other = scores(practice_steps=1000), scores(no_practice=True)
    monkeypatch.setattr(practice, "perf_counter", itertools.count(0, 0.004).__next__)
    assert scores() == stated != other


def test_practice_is_bounded_in_a_world_with_no_end():
    def endless():
        return gymnasium.make("Pendulum-v1").unwrapped

    (found,), _ = practised(endless, lambda seen: [0.0], practice_steps=1200)
    assert found.steps <= 1200 * 1.15 and found.returns is None


@pytest.mark.parametrize(
    "options", [{"no_practice": True}, {"practice_steps": 0}, {"critic": "none"}, {"method": "ucb"}]
)
def test_practice_can_be_turned_off(options):
    (settings,), scenario = prepare(
        "PracticeWalk-v0", forward, [options.pop("method", "adaptive")], options
    )
    make_minds(scenario, settings)
    assert not scenario.played_before.practices and not practice_note(scenario, settings)


def test_practice_waits_for_the_first_step_and_happens_once():
    calls = []
    team = Team("PracticeWalk-v0", lambda cell: calls.append(cell) or 1, practice_steps=1000)
    before = len(calls)
    team.step()
    during = len(calls)
    team.play(episodes=3)
    assert during - before > 700 > before and len(calls) < during + 60


def test_a_lent_environment_is_never_practised_in():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("PracticeWalk-v0"))
    Team(env, [forward, "random"], practice_steps=1000).play()
    assert list(env.length_queue) == [5]


def test_observations_that_no_critic_can_take_leave_the_returns():
    def wordy():
        space = gymnasium.spaces.Sequence(gymnasium.spaces.Discrete(2))
        return gymnasium.wrappers.TransformObservation(Walk(), lambda _: (1,), space)

    options = {"episodes": 4, "shots": 4, "max_steps": 8, "practice_steps": 600}
    (result,) = match_tui.evaluate(wordy, [lambda seen: 0, forward], **options)
    assert result.scores[:, 1:].max(axis=1).min() == 1


def test_junk_in_an_observation_counts_as_zero_for_the_critic():
    def scores(junk):
        def spoilt():
            space = gymnasium.spaces.Box(-np.inf, np.inf, (5,))
            add = lambda seen: np.array([*seen, junk if seen[0] > 0 else 1], "f")  # noqa: E731
            return gymnasium.wrappers.TransformObservation(
                gymnasium.make("CartPole-v1"), add, space
            )

        policies = [lambda seen: int(seen[2] > 0), lambda seen: int(seen[2] + seen[3] > 0)]
        options = {"episodes": 4, "max_steps": 60, "practice_steps": 1000}
        return match_tui.evaluate(spoilt, policies, **options)[0].scores.tolist()

    assert scores(np.nan) == scores(3e38) == scores(0)


def test_a_critic_that_is_only_checked_still_lifts_the_grid():
    settings = CheckedGrid(
        map="S..o\n.o..\n...E", skills=(0.0, 1.0), max_steps=40, practice_steps=3000
    )
    loop = start_loop(scenario := settings.build(), settings, 200)
    loop.run()
    weak, strong = scenario.alone()
    assert loop.scores[0].mean() > weak + 0.8 * (strong - weak)


def test_the_oracle_is_the_best_of_silence_and_of_each_leader():
    for policies, best in [([forward, lambda cell: 0], 1), ([lambda cell: 0, forward], 1)]:
        (result,) = match_tui.evaluate("PracticeWalk-v0", policies, method="oracle", episodes=2)
        assert result.team_mean == best
    options = {
        "layout": "ring",
        "cooks": "second-serves,clockwise",
        "episodes": 4,
        "max_steps": 100,
    }
    silent, oracle = match_tui.evaluate("kitchen", method="none,oracle", **options)
    assert oracle.team_mean >= silent.team_mean


def chain(rng, own_share):
    """Episodes of `Walk` as rows. The policy's own action goes on, and the other offer stays."""
    rows = []
    for episode in range(200):
        cell = 0
        while cell < 5:
            stays = int(rng.random() > own_share)
            rows.append((episode, cell, stays, cell == 4 and not stays))
            cell += 1 - stays
        rows.append((episode, 5, -1, False))
    episodes, cells, taken, ends = map(np.array, zip(*rows, strict=True))
    offers = np.tile(np.eye(2, dtype="f"), (len(rows), 1, 1))
    return Transitions(episodes, np.eye(6, dtype="f")[cells], offers, taken, ends * 1.0, ends)


def test_the_fitted_critics_are_those_of_a_chain():
    steps = chain(default_rng(0), own_share=0.7)
    basis = Basis.around(steps.inputs, 192, default_rng(0))
    features, cells = basis(steps.inputs), basis(np.eye(6, dtype="f")[:5])
    exact = DISCOUNT ** np.arange(4, -1, -1)
    assert cells @ fit_value(features, steps) == pytest.approx(exact, abs=0.01)
    going_on, staying = (cells @ fit_advantages(features, steps)).T
    assert going_on - staying == pytest.approx((1 - DISCOUNT) * exact, abs=0.008)


def test_discounted_sums_stop_where_the_discount_is_zero():
    sums = discounted_sums(np.array([1.0, 2, 4, 8, 16]), np.array([0.5, 0.5, 0, 0.25, 0]))
    assert sums.tolist() == [3, 4, 4, 12, 16]


def test_run_states_the_practice(cli):
    out = " ".join(
        cli("run", "FrozenLake-v1", "--episodes", 4, "--practice-steps", 1500).out.split()
    )
    assert "--practice-steps 1500 repeats that" in out and "--no-practice" in out
    assert "practis" not in cli("run", "FrozenLake-v1", "--episodes", 4, "--no-practice").out
