"""The example sampler and world of docs/extending.md, against values worked out without them."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import match_tui
from match_tui.core.sampler import Feedback
from match_tui.moves import key_moves

EXAMPLES = Path(__file__).parents[1] / "examples"
CORRIDOR = f"{EXAMPLES / 'corridor.py'}:Corridor"
SOFTMAX = f"{EXAMPLES / 'softmax_sampler.py'}:softmax"
Softmax = runpy.run_path(str(EXAMPLES / "softmax_sampler.py"))["Softmax"]
Corridor = runpy.run_path(str(EXAMPLES / "corridor.py"))["Corridor"]


def steps_alone(sense: float, length: int) -> tuple[float, float]:
    """The mean and deviation of a lone walker's steps, from its chain of distances to the door."""
    chain = np.zeros((length + 1, length + 1))
    for distance in range(1, length + 1):
        chain[distance, distance - 1] += sense
        chain[distance, min(distance + 1, length)] += 1 - sense
    steps = np.arange(5 * length)
    inside = np.array([np.linalg.matrix_power(chain, step)[length, 1:].sum() for step in steps])
    mean = inside.sum()
    return mean, np.sqrt((2 * steps + 1) @ inside - mean**2)


def test_softmax_chooses_by_boltzmanns_law() -> None:
    sampler, episodes = Softmax(2.0, np.log(3)), 40_000
    belief = sampler.start(3, episodes)
    belief.means[:] = [[0], [1], [2]]
    prior = np.array([[0.5], [0.25], [0.25]])
    draws = sampler.draw(belief, prior, np.ones((3, episodes), bool), np.random.default_rng(0))
    # prior² · 3^mean is 4 : 3 : 9.
    shares = np.bincount(draws.argmax(axis=0)) / episodes
    assert shares == pytest.approx([4 / 16, 3 / 16, 9 / 16], abs=0.01)


def test_softmax_keeps_the_mean_of_each_arm_in_each_episode() -> None:
    sampler = Softmax(1.0, 1.0)
    belief = sampler.start(3, 2)
    for arms, values in [([0, 1], [1, 10]), ([0, 0], [2, -4]), ([0, 1], [6, 20])]:
        sampler.learn(belief, Feedback(np.arange(3)[:, None] == arms, np.array(values, float)))
    assert belief.means.tolist() == [[3, -4], [0, 15], [0, 0]]


def test_lone_walkers_score_as_their_markov_chains_do() -> None:
    episodes = 4000
    (result,) = match_tui.evaluate(CORRIDOR, method="none", length=4, episodes=episodes)
    for score, sense in zip(result.agent_means, [0.3, 0.5, 0.7, 0.95], strict=True):
        mean, deviation = steps_alone(sense, 4)
        assert score == pytest.approx(-mean, abs=4 * deviation / np.sqrt(episodes))


def test_advice_helps_the_team_but_cannot_beat_the_guide() -> None:
    alone = [steps_alone(sense, 12)[0] for sense in [0.3, 0.5, 0.7, 0.95]]
    for result in match_tui.evaluate(
        CORRIDOR, method="softmax,adaptive", add_method=[SOFTMAX], episodes=200
    ):
        assert min(alone) < -result.team_mean < 0.8 * np.mean(alone)


def test_the_critic_option_is_answered() -> None:
    (blind,) = match_tui.evaluate(CORRIDOR, critic="none", episodes=100)
    (judging,) = match_tui.evaluate(CORRIDOR, episodes=100)
    assert blind.team_mean < judging.team_mean - 10
    with pytest.raises(match_tui.UserError, match=r"missing\.npz"):
        match_tui.evaluate(CORRIDOR, critic="missing.npz", episodes=1)


def test_arrows_move_walkers_up_to_the_walls_and_never_out_of_the_door() -> None:
    scenario = Corridor(length=3).build()
    arrows = {move.key: move.action for move in scenario.stage.seats[0].moves}
    actions = np.array([[arrows[key]] for key in ["left", "right", "left", "right"]])
    places = np.array([[-3], [-3], [1], [0]])
    after = scenario.world.step(places, actions, None, np.random.default_rng(0))
    drawn = [s.points[0][0] for s in scenario.scene(after.state[:, 0]).shapes if s.form == "marker"]
    assert drawn == [-3, -2, 0, 0]
    assert after.terminated[:3, 0].tolist() == [False, False, True]


def test_a_seats_moves_may_be_given_as_a_list() -> None:
    heads = match_tui.Move("heads", 0, "left")
    assert key_moves(match_tui.Seat("guesser", [heads])) == {"left": heads}


def test_workers_load_both_files_and_repeat_the_librarys_numbers() -> None:
    # Over 8,192 episodes make two shards, so that each worker gets one.
    options = ["--method", "softmax", "--length", "1", "--episodes", "8200", "--jobs", "2"]
    command = [sys.executable, "-m", "match_tui", "run", CORRIDOR, "--add-method", SOFTMAX]
    printed = subprocess.run([*command, *options, "--json"], capture_output=True, check=True)
    (result,) = match_tui.evaluate(
        CORRIDOR, method="softmax", add_method=[SOFTMAX], length=1, episodes=8200
    )
    assert json.loads(printed.stdout)["results"][0]["agent_means"] == list(result.agent_means)


MOVE = "return np.where(doorwards == (places < 0), RIGHT, LEFT)"
REWARD = "np.full(state.shape, -1.0)"
DRAW = "self._logits(belief, prior) + rng.gumbel(size=belief.means.shape)"
MISTAKES = [
    ("corridor", MOVE, MOVE + "[0]", "seat 1's policy: its result must be [seats, episodes]"),
    ("corridor", "(self.seats, episodes))", "(episodes, self.seats))", "end in the 7 episodes"),
    ("corridor", REWARD, REWARD + "[0]", "the reward must be [seats, episodes], here [4, 7]"),
    ("corridor", REWARD, REWARD + " * np.nan", "the reward holds nan"),
    ("corridor", "return Transition(", "return (", "must return a Transition"),
    ("corridor", "-2.0 *", "np.nan *", "seat 1's critic or evidence: the advantage holds nan"),
    ("corridor", "Scenario(hall, agents,", "Scenario(hall, agents[:3],", "4 seats, with 3 agents"),
    ("corridor", "< sense", "< sense / nothing", "raised NameError"),
    ("softmax_sampler", DRAW, f"({DRAW}).argmax(axis=0)", "must be [arms, episodes]"),
    ("softmax_sampler", DRAW, DRAW + " * np.nan", "draw: it gave nan"),
    ("softmax_sampler", "def estimate", "def guess", "needs the method estimate"),
]


@pytest.mark.parametrize("number", range(len(MISTAKES)))
def test_a_mistake_in_an_extension_is_named(cli, tmp_path, number):
    example, right, wrong, cause = MISTAKES[number]
    source = (EXAMPLES / f"{example}.py").read_text()
    assert right in source
    file = tmp_path / f"mistake_{number}.py"
    file.write_text(source.replace(right, wrong))
    method = "gridworld", "--add-method", f"{file}:softmax", "--method", "softmax"
    finished = cli(
        "run", *([f"{file}:Corridor"] if example == "corridor" else method), "--episodes=7"
    )
    assert finished.status == 2
    assert cause in finished.err


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        (REWARD, REWARD + "[0]", "the reward must be"),
        (REWARD, REWARD + " * np.random.default_rng().random()", "one seed gave two results"),
        ("return Plane(", "return dict(a=1) or Plane(", "the scene"),
    ],
)
def test_check_world_passes_the_example_and_names_a_mistake(tmp_path, right, wrong, cause):
    match_tui.check_world(Corridor, length=5)
    source = (EXAMPLES / "corridor.py").read_text()
    assert right in source
    (file := tmp_path / f"{tmp_path.name}.py").write_text(source.replace(right, wrong))
    with pytest.raises(match_tui.UserError, match=cause):
        match_tui.check_world(f"{file}:Corridor")


def test_the_critic_option_and_the_library_work_on_a_world_of_ones_own():
    def score(env, **options):
        return match_tui.evaluate(env, episodes=200, **options)[0].team_mean

    assert score(Corridor(length=5)) == score(Corridor, length=5)
    assert score(Corridor(length=5), critic="none") < score(Corridor(length=5)) - 1
    with pytest.raises(match_tui.UserError, match="nowhere"):
        score(Corridor, critic="nowhere.npz")
