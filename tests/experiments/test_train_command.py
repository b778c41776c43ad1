import re

import pytest


@pytest.mark.parametrize(("updates", "useless"), [(1, True), (150, False)])
def test_a_critic_that_is_worse_than_the_mean_is_called_useless(cli, tmp_path, updates, useless):
    options = "--episodes", 60, "--updates", updates, "--out", tmp_path / "critic.npz"
    printed = cli("train", "cartpole", *options).out
    error, of_the_mean = map(float, re.findall(r"(?:error|gives) ([\d.]+)", printed))
    assert (error > of_the_mean, "useless" in printed) == (useless, useless)
    assert ("Use it with" in printed) != useless


def test_only_the_same_command_replaces_a_critic_and_nothing_else(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, critic = tmp_path / "agents.py", tmp_path / "cartpole-critic.npz"
    command = "train", "cartpole", "--episodes", 5, "--updates", 1
    source.write_text("mine")
    assert (cli(*command, "--out", source).status, source.read_text()) == (2, "mine")
    assert [cli(*command, "--listener", 1).status for _ in range(2)] == [0, 0]
    first = critic.read_bytes()
    assert "different command" in cli(*command, "--listener", 2).err
    assert critic.read_bytes() == first
