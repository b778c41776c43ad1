import re

import pytest


@pytest.mark.parametrize(("updates", "useless"), [(1, True), (150, False)])
def test_a_critic_that_is_worse_than_the_mean_is_called_useless(cli, tmp_path, updates, useless):
    options = "--episodes", 60, "--updates", updates, "--out", tmp_path / "critic.npz"
    printed = cli("train", "cartpole", *options).out
    error, of_the_mean = map(float, re.findall(r"(?:error|gives) ([\d.]+)", printed))
    assert (error > of_the_mean, "useless" in printed) == (useless, useless)
    assert ("Use it with" in printed) != useless
