import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from match_tui.critics import rollouts
from match_tui.critics.file import read_critic_file
from match_tui.critics.fit import Perceptron
from match_tui.scenarios import training
from match_tui.scenarios.cartpole import Cartpole
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.reference import Reference
from match_tui.scenarios.team import choose_critics
from match_tui.scenarios.training import train

QUICK = "--episodes", 10, "--updates", 5

# On the map "SE" a move to the right gets out with 0.8, up or down with 0.1, and left never.
# Each step that doesn't costs 0.05.
GETS_OUT = np.array([0.1, 0.8, 0.1, 0.0])


def exact_value(chance, discount):
    return (10 * chance - 0.05 * (1 - chance)) / (1 - discount * (1 - chance))


def critics_for(tmp_path, settings, **choices):
    trained = train(Gridworld(**settings), discount=0.7, episodes=6000, updates=250, **choices)
    trained.save(tmp_path / "critic.npz")
    scenario = Gridworld(**settings).build()
    return choose_critics(scenario, str(tmp_path / "critic.npz")), trained


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def test_torch_and_numpy_give_the_same_outputs():
    torch.manual_seed(0)
    features = torch.randn(200, 5) * torch.tensor([1, 100, 0.01, 1, 0]) + 3
    model = Perceptron(features, 40 * torch.randn(200) - 7)
    theirs = model(features).detach().numpy()
    assert theirs.std() > 1
    assert model.to_numpy()(features.numpy().T) == pytest.approx(theirs, abs=0.005)


@pytest.mark.parametrize("more", [{}, {"max_steps": 2, "reward_scale": 1000}])
def test_v_nears_the_exact_value_whatever_the_time_limit_or_the_units(tmp_path, more):
    critics, trained = critics_for(tmp_path, {"map": "SE", "skills": (0, 1)} | more)
    start = np.zeros((2, 1), int)
    for critic, chance in zip(critics, (GETS_OUT.mean(), 0.8), strict=True):
        assert critic.discount == 0.7
        assert critic(start) == pytest.approx(exact_value(chance, 0.7), abs=0.2)
    # With one cell to stand on, nothing can beat guessing the mean.
    assert all(a.error == pytest.approx(a.constant_error, rel=0.02) for a in trained.accuracies)


def test_q_nears_the_exact_value_of_actions_that_only_exploring_tries(tmp_path):
    (critic, _), trained = critics_for(
        tmp_path, {"map": "SE", "skills": (1, 1)}, kind="q", explore=0.5
    )
    future = exact_value(0.5 * 0.8 + 0.5 * GETS_OUT.mean(), 0.7)
    exact = 10 * GETS_OUT + (1 - GETS_OUT) * (0.7 * future - 0.05)
    assert critic(np.zeros((2, 1), int), np.arange(4)[:, None]).ravel() == pytest.approx(
        exact, abs=0.25
    )
    assert trained.accuracies[0].error < 0.8 * trained.accuracies[0].constant_error


def test_past_the_memory_limit_a_share_of_steps_is_kept_with_their_whole_returns(monkeypatch):
    settings = Cartpole(method="none", listener=2)
    scenario = settings.build()
    recipe = replace(scenario.recipe, episodes=20)

    def samples():
        (player,) = training.collect(scenario, settings, recipe, 0.3, lambda amount: None)
        kept = player.samples
        return dict(zip(map(bytes, kept.features.T.copy()), kept.returns, strict=True))

    whole = samples()
    monkeypatch.setattr(rollouts, "MAX_NUMBERS", 2000)
    part = samples()
    assert 150 < len(part) <= 400 < len(whole)
    assert part.items() <= whole.items()


@pytest.mark.parametrize(
    "arguments", ["cartpole", "cartpole --kind v", "reference", "reference --kind Q"]
)
def test_the_command_writes_a_file_that_run_takes(cli, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    world = arguments.split()[0]
    finished = cli("train", *arguments.split(), *QUICK)
    assert "held-out error" in finished.out
    assert f"--critic {world}-critic.npz" in finished.out

    def score(*critic):
        options = "--method", "thompson", "--episodes", 20, "--max-steps", 50, "--json"
        return json.loads(cli("run", world, *options, *critic).out)["results"][0]["team_mean"]

    assert score("--critic", f"{world}-critic.npz") != score()


def test_a_seed_repeats():
    first, again, other = (
        train(Cartpole(seed=seed), episodes=10, updates=5).accuracies for seed in (1, 1, 2)
    )
    assert first == again != other


def test_an_interrupted_train_leaves_the_old_weights_whole(cli, tmp_path, monkeypatch):
    path = tmp_path / "critic.npz"
    cli("train", "cartpole", "--out", path, *QUICK)
    before = path.read_bytes()

    def interrupted(file, stream):
        stream.write(b"half a file")
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "write_critic_file", interrupted)
    assert cli("train", "cartpole", "--out", path, *QUICK).status != 0
    assert path.read_bytes() == before
    assert list(tmp_path.glob("*.npz")) == [path]
    assert read_critic_file(path).kind == "q"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("generic", "generic has no critic to learn"),
        ("cartpole --episodes 2", "episodes must be from 5"),
        ("cartpole --discount 1", "discount must be"),
        ("cartpole --discount nan", "discount must be"),
        ("cartpole --explore 2", "explore must be"),
        ("cartpole --updates 0", "updates must be"),
        ("cartpole --method best", "unknown method 'best'"),
        ("cartpole --noise 1", "no option 'noise'"),
        ("cartpole --out taken/critic.npz", "can't write to 'taken'"),
    ],
)
def test_bad_input(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").touch()
    finished = cli("train", *arguments.split())
    assert finished.status == 2
    assert cause in finished.err


def test_pooled_players_each_keep_their_own_cut():
    settings = Reference(method="prior", max_steps=3)
    scenario = settings.build()
    recipe = replace(scenario.recipe, episodes=5)
    players = training.collect(scenario, settings, recipe, 0, lambda amount: None)
    pooled = rollouts.Rollouts.pooled(players)
    own_cuts = np.hstack([player.cuts[:, player.samples.episodes] for player in players])
    assert np.array_equal(pooled.cuts[:, pooled.samples.episodes], own_cuts)
    assert np.unique(pooled.samples.remainder) == pytest.approx([0.9**3, 0.9**2, 0.9])
