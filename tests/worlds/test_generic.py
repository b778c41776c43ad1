import json

import numpy as np
import pytest

from match_tui.core.override import Override
from match_tui.envs.generic import ADVICE, OWN_WAY, parse_matrix
from match_tui.experiments.runner import run_trials
from match_tui.play.episode import Episode
from match_tui.records import Turn
from match_tui.scenarios import load_settings
from match_tui.scenarios.generic import Generic
from match_tui.scenarios.team import start_loop


def test_one_agent_speaks_and_a_followed_command_draws_around_its_entry():
    settings = Generic(method="obey", matrix=((0, 1, 2), (3, 0, 4), (5, 6, 0)), broadcast=True)
    loop = start_loop(settings.build(), settings, 9000)
    proposal = loop.propose()
    speaks = proposal.mail.sent.any(axis=1)
    rewards = np.array([step.reward for step in loop.resolve(proposal).steps])
    assert (speaks.sum(axis=0) == 1).all()
    assert speaks.mean(axis=1) == pytest.approx([1 / 3] * 3, abs=0.02)
    for speaker, row in enumerate(settings.matrix):
        drawn = rewards[:, speaks[speaker]]
        assert drawn.mean(axis=1) == pytest.approx(row, abs=0.02)
        assert drawn.std(axis=1) == pytest.approx(0.25 * np.sign(row), abs=0.02)


def test_scores_worked_out_by_hand():
    none, random, oracle = run_trials(
        [Generic(method=m) for m in ("none", "random", "oracle")], 2000
    )
    assert none.agent_means == (0, 0, 0)
    # Each of 100 steps picks a given pair with chance 1/9, and the listener follows half the time.
    assert random.agent_means == pytest.approx(np.array([1.2, -0.4, -1.2]) * 100 / 18, abs=0.25)
    # Agents 2 and 3 each speak a third of the time, and agent 1 has most to gain from both.
    assert oracle.agent_means == pytest.approx([40, 0, 0], abs=0.4)


def test_a_human_commands_on_its_turn_and_cannot_help_itself_to_advice():
    episode = Episode(Generic(method="obey", matrix=((0, 50), (-50, 0))))
    turns = 0
    while not episode.step.done:
        prompt = episode.prompt(0)
        assert prompt.legal == (OWN_WAY,)
        step = episode.advance(Turn({0: Override(follow=0, commands={1: ADVICE})}, (0,)))
        turns += bool(prompt.reachable)
        assert (step.agents[1].reward > 40) == bool(prompt.reachable)
    assert 30 < turns < 70
    assert step.agents[0].score == 0
    assert step.scene.advantages == ((0, 50), (-50, 0))


@pytest.mark.parametrize("agents", [2, 7, 64])
def test_a_matrix_of_any_size_runs(cli, tmp_path, agents):
    path = tmp_path / "matrix.csv"
    np.savetxt(path, 1 - np.eye(agents), delimiter=",")
    arguments = "--method", "oracle", "--episodes", 40, "--max-steps", 5, "--json"
    (result,) = json.loads(cli("run", "generic", "--matrix", path, *arguments).out)["results"]
    assert len(result["agent_means"]) == agents
    assert sum(result["agent_means"]) == pytest.approx(5, abs=0.4)


@pytest.mark.parametrize(
    "text",
    [
        "0 -0.5\n1.5 0\n",
        "\n 0, -.5 ,\r\n\r\n1.5,0,\r\n,,\r\n",
        "0\t-0,5\n1,5\t0",
        "0;-0,5\n1,5;0",
        "0,\t-0.5\n1.5,\t0",
        '"0","-0.5"\n"1.5","0"',
        "# speakers down, listeners across\n0 −5E-1  # agent 1\n+1.5 0",
        "[[0, -0.5], [1.5, 0]]",
        "[[0,-0.5],[1.5,0]]",
        "[\n [\n 0,\n -0.5\n ],\n [\n 1.5,\n 0\n ]\n]\n",
        "[[ 0.  -0.5]\n [ 1.5  0. ]]",
        "[0, -0.5;\n 1.5, 0]",
    ],
)
def test_a_matrix_reads_the_same_however_it_was_saved(text):
    assert parse_matrix(text, 64).tolist() == [[0, -0.5], [1.5, 0]]


def test_a_toml_file_may_hold_the_matrix_itself(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('scenario = "generic"\nmatrix = [[0, -0.5], [1.5, 0]]\n')
    assert load_settings(str(path), {}).build().world.matrix.tolist() == [[0, -0.5], [1.5, 0]]
