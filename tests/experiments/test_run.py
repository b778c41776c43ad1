import json
import pickle
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from match_tui import evaluate
from match_tui.core.errors import UserError
from match_tui.experiments.shards import Shard, run_shard
from match_tui.scenarios import load_settings
from match_tui.scenarios.gridworld import Gridworld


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
        assert result["team_ci95"][0] < result["team_mean"] < result["team_ci95"][1]
        scores = {"team_mean", "team_ci95", "agent_means", "agent_ci95", "agent_std"}
        assert set(result) == {"method", "episodes", "steps", "by_shot", *scores}
        assert set(result["by_shot"][0]) == scores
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


def test_a_repeated_method_is_added_to_the_list(run):
    results = run("--method", "none", "--method", "ucb,obey", "--episodes", 2, "--max-steps", 2)
    assert [result["method"] for result in results] == ["none", "ucb", "obey"]


def test_a_second_critic_does_not_silently_replace_the_first(cli):
    finished = cli("run", "gridworld", "--critic", "own", "--critic", "optimal")
    assert finished.status == 2 and "--critic can be given only once" in finished.err


def test_results_do_not_depend_on_the_number_of_workers(run):
    options = "--method", "thompson,random", "--episodes", "17000", "--max-steps", "3"
    assert run(*options, "--jobs", "2") == run(*options, "--jobs", "1")


def test_shards_have_seeds_of_their_own():
    settings = load_settings("gridworld", {"method": "none", "max_steps": 30})
    first, second = Shard(settings, 0, 10), Shard(settings, 1, 10)
    assert not np.array_equal(run_shard(first).scores, run_shard(second).scores)
    assert np.array_equal(run_shard(replace(second, index=0)).scores, run_shard(first).scores)


def test_kept_bandits_raise_later_shots(run):
    (result,) = run("--method", "thompson", "--episodes", "600", "--shots", "3", "--max-steps", 100)
    first, _, third = result["by_shot"]
    assert third["team_ci95"][0] > first["team_ci95"][1]


def test_a_seat_without_match_scores_as_if_alone_while_the_others_learn(run):
    alone, mixed = run("--method", "none,thompson/none/thompson/thompson", "--episodes", "600")
    assert mixed["agent_ci95"][1][0] < -17.628 < mixed["agent_ci95"][1][1]
    assert mixed["agent_ci95"][0][0] > alone["agent_ci95"][0][1]


def test_the_reward_scale_multiplies_rewards_critics_and_scores_alike(run):
    # A smaller e undoes the scale for listeners, and a broadcast leaves speakers no choice.
    options = "--method", "ucb", "--episodes", "50", "--broadcast", "--max-steps", 60
    (usual,) = run(*options, "--experience-strength", "4")
    (scaled,) = run(*options, "--experience-strength", "0.5", "--reward-scale", "8")
    assert scaled["team_mean"] == pytest.approx(8 * usual["team_mean"])


def test_one_episode_has_no_interval(run):
    assert run("--episodes", "1", "--max-steps", "9")[0]["team_ci95"] is None


@pytest.mark.parametrize(("word", "hint"), [("gridwrld", "gridworld?"), ("Taxi-v4", "`watch`")])
def test_an_unknown_command_gets_a_hint(cli, word, hint):
    finished = cli(word)
    assert finished.status == 2
    assert hint in finished.err


def test_equal_scores_get_no_interval_but_the_reason(cli):
    printed = cli("run", "cartpole", "--method", "obey", "--episodes", 20, "--max-steps", 9).out
    assert " ".join(printed.splitlines()[3].split()) == "obey 9.00 all 20 scored 9.00 9.00"
    assert "may have been missed" in " ".join(printed.split())


def test_a_narrow_table_keeps_its_labels_and_numbers_whole(cli, run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    options = "--method=thompson", "--episodes=9", "--skills=0,.2,.4,.7,1", "--reward-scale=1e-4"
    options += ("--max-steps=60",)
    (result,), lines = run(*options), cli("run", "gridworld", *options).out.splitlines()
    words = [word for line in lines if line.startswith("thompson") for word in line.split()[1:]]
    numbers = [result["team_mean"], *result["team_ci95"], *result["agent_means"]]
    assert [float(word) for word in words if word != "to"] == pytest.approx(numbers, abs=5e-6)
    assert max(map(len, lines)) <= 80


def test_the_notes_of_the_stage_follow_the_table(cli, monkeypatch):
    def build(settings, build=Gridworld.build):
        scenario = build(settings)
        return replace(scenario, stage=msgspec.structs.replace(scenario.stage, notes=("[b]Note",)))

    monkeypatch.setattr(Gridworld, "build", build)
    assert cli("run", "gridworld", "--method", "none", "--episodes", 1).out.endswith("[b]Note\n")


def test_a_result_has_the_scores_of_each_episode(monkeypatch):
    options = {"method": "random", "max_steps": 12, "shots": 2}
    (result,) = evaluate("cartpole", episodes=4100, **options)  # two shards
    last = run_shard(
        Shard(load_settings("cartpole", {"method": "random", "max_steps": 12}), 1, 4, 2)
    )
    assert result.scores.shape == (4100, 2, 1)
    assert np.array_equal(result.scores[4096:, :, 0], last.scores[:, 0].T)
    assert result.scores[:, 1].mean() == pytest.approx(result.by_shot[1].team_mean)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).scores, result.scores)
    assert "scores" not in msgspec.json.encode(result).decode()

    monkeypatch.setattr("match_tui.experiments.results.MAX_KEPT", 9)
    with pytest.raises(UserError, match="at most 9"):
        evaluate("cartpole", episodes=5, **options)[0].scores.mean()


def test_a_scenario_file_nested_too_deep_is_refused(cli, tmp_path):
    (tmp_path / "deep.toml").write_text("a = " + "{a = " * 600 + "1" + "}" * 600)
    finished = cli("run", tmp_path / "deep.toml")
    assert (finished.status, "nested over the limit" in finished.err) == (2, True)


class Capital(Gridworld, frozen=True, kw_only=True, tag="capital"):
    N: int = 1


def test_an_option_with_a_capital_letter_can_be_set_in_a_file(tmp_path):
    (tmp_path / "own.toml").write_text(f'scenario = "{__name__}:Capital"\nN = 4')
    assert load_settings("own.toml", {}, tmp_path).N == 4


def test_a_sweep_file_is_sent_to_the_sweep_command(tmp_path):
    (tmp_path / "sweep.toml").write_text('scenario = "gridworld"\n[grid]\nseed = [0, 1]')
    with pytest.raises(UserError, match="match-tui sweep"):
        load_settings("sweep.toml", {}, tmp_path)
