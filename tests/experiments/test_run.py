import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from match_tui.experiments.results import Tally
from match_tui.experiments.shards import ShardResult, run_shard, split
from match_tui.scenarios import load_settings


@pytest.fixture
def run(cli):
    def results(*arguments):
        finished = cli("run", "gridworld", "--json", *arguments)
        assert finished.status == 0, finished.err
        return json.loads(finished.out)["results"]

    return results


def test_the_json_keeps_its_contract(cli):
    options = "--method none,ucb --episodes 30 --shots 2 --max-steps 5 --seed 7 --json"
    report = json.loads(cli("run", "gridworld", *options.split()).out)
    assert (report["scenario"], report["seed"]) == ("gridworld", 7)
    assert [result["method"] for result in report["results"]] == ["none", "ucb"]
    for result in report["results"]:
        # Nobody reaches the exit in five steps.
        assert (result["episodes"], result["steps"]) == (30, 30 * 2 * 5)
        assert result["team_mean"] == pytest.approx(np.mean(result["agent_means"]))
        assert result["team_mean"] == pytest.approx(np.mean(result["team_ci95"]))
        by_shot = [shot["agent_means"] for shot in result["by_shot"]]
        assert result["agent_means"] == pytest.approx(np.mean(by_shot, axis=0))


def test_the_table_shows_the_numbers_of_the_json(cli, run):
    options = "--method", "oracle", "--episodes", "50"
    (result,) = run(*options)
    row = next(
        line for line in cli("run", "gridworld", *options).out.splitlines() if "oracle" in line
    )
    numbers = [result["team_mean"], *result["team_ci95"], *result["agent_means"]]
    assert row.replace(" to ", " ").split() == ["oracle", *(f"{number:.2f}" for number in numbers)]


def test_results_do_not_depend_on_the_number_of_workers(run):
    options = "--method", "thompson,random", "--episodes", "17000", "--max-steps", "8"
    assert run(*options, "--jobs", "2") == run(*options, "--jobs", "1")


def test_shards_have_seeds_of_their_own():
    settings = load_settings("gridworld", {"method": "none", "max_steps": 30})
    first, second, rest = split(settings, size=10, episodes=25)
    assert rest.episodes == 5
    assert not np.array_equal(run_shard(first).scores, run_shard(second).scores)
    assert np.array_equal(run_shard(replace(second, index=0)).scores, run_shard(first).scores)


def test_kept_bandits_raise_later_shots(run):
    (result,) = run("--method", "thompson", "--episodes", "600", "--shots", "3")
    first, _, third = result["by_shot"]
    assert third["team_ci95"][0] > first["team_ci95"][1]


def test_a_seat_without_match_scores_as_if_alone_while_the_others_learn(run):
    alone, mixed = run("--method", "none,thompson/none/thompson/thompson", "--episodes", "600")
    assert mixed["agent_ci95"][1][0] < -17.628 < mixed["agent_ci95"][1][1]
    assert mixed["agent_ci95"][0][0] > alone["agent_ci95"][0][1]


def test_the_reward_scale_multiplies_rewards_critics_and_scores_alike(run):
    # A smaller e undoes the scale for listeners, and a broadcast leaves speakers no choice.
    options = "--method", "ucb", "--episodes", "50", "--broadcast"
    (usual,) = run(*options, "--experience-strength", "4")
    (scaled,) = run(*options, "--experience-strength", "0.5", "--reward-scale", "8")
    assert scaled["team_mean"] == pytest.approx(8 * usual["team_mean"])


@pytest.mark.parametrize("sizes", [(7,), (3, 1, 20), (900, 900)])
def test_means_and_intervals_agree_with_scipy(sizes):
    scores = np.random.default_rng(0).normal(1e9, 2, (2, 3, sum(sizes)))
    tally = Tally()
    for part in np.split(scores, np.cumsum(sizes)[:-1], axis=-1):
        tally.add(ShardResult(part, steps=1))
    result = tally.result("any")
    team, agent = scores.mean(axis=(0, 1)), scores[1, 2]
    for ours, sample in [(result.team_ci95, team), (result.by_shot[1].agent_ci95[2], agent)]:
        theirs = stats.ttest_1samp(sample, 0).confidence_interval()
        assert np.subtract(ours, theirs) == pytest.approx([0, 0], abs=1e-4)


def test_one_episode_has_no_interval(run):
    assert run("--episodes", "1")[0]["team_ci95"] is None


@pytest.mark.parametrize(("word", "hint"), [("gridwrld", "gridworld?"), ("Taxi-v4", "`watch`")])
def test_an_unknown_command_gets_a_hint(cli, word, hint):
    finished = cli(word)
    assert finished.status == 2
    assert hint in finished.err
