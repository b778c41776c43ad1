"""`jobs` never changes a result, and never turns an error into a traceback."""

import importlib
import sys

import pytest

from match_tui import evaluate
from match_tui.core.errors import UserError

MODULE = """
import multiprocessing
import os
import threading

import gymnasium
import numpy as np

ACTION = 0
RNG = np.random.default_rng(0)


class Paid(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(9)

    def __init__(self, scratch=None):
        self.scratch = scratch

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        if self.scratch is not None:
            self.scratch[0] = 1
        return 0, float(action), True, False, {}


def act(observation):
    return ACTION


def wander(observation):
    return int(RNG.integers(9))


def crash(observation):
    return os._exit(1) if multiprocessing.parent_process() else 0


def fail(observation):
    raise KeyError("mine")


def locked():
    lock = threading.Lock()
    return lambda observation: 3 * bool(lock)
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_jobs.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("own_jobs")
    del sys.modules["own_jobs"]


def means(env, policy, jobs=2):
    results = evaluate(env, policy, method="none,obey", episodes=5, jobs=jobs)
    return [result.team_mean for result in results]


def test_workers_play_the_code_that_this_process_has(own, tmp_path, caplog):
    assert means(own.Paid, own.act) == [0, 0]
    (tmp_path / "own_jobs.py").write_text(MODULE.replace("ACTION = 0", "ACTION = +1"))
    importlib.reload(own)
    assert means(own.Paid, own.act) == [1, 1]
    assert not caplog.text
    own.ACTION = 2
    assert means(own.Paid, own.act) == [2, 2]
    assert "Using one job" in caplog.text


def test_code_with_random_numbers_of_its_own_scores_as_with_one_job(own):
    two = means(own.Paid, own.wander)
    importlib.reload(own)
    assert two == means(own.Paid, own.wander, jobs=1)


def test_what_cannot_be_pickled_is_played_here(own, caplog):
    assert means(own.Paid, own.locked()) == [3, 3]
    assert "pickle" in caplog.text


def test_an_environment_may_write_to_a_large_array(own, caplog):
    scratch = own.np.zeros(300_000)
    assert means(lambda: own.Paid(scratch), lambda observation: 4) == [4, 4]
    assert not caplog.text


@pytest.mark.parametrize(("policy", "cause"), [("crash", "a worker died"), ("fail", "KeyError")])
def test_a_failure_in_a_worker_is_a_plain_message(own, policy, cause, caplog):
    with pytest.raises(UserError, match=cause):
        means(own.Paid, getattr(own, policy))


@pytest.mark.parametrize("jobs", [0, -2, 1025, 1.5, "2", None])
def test_a_bad_number_of_jobs_is_refused(jobs):
    with pytest.raises(UserError, match="jobs must be"):
        evaluate("generic", episodes=1, jobs=jobs)


def test_minus_one_is_all_cores(cli):
    command = "run", "generic", "--method", "none,ucb", "--episodes", 5, "--jobs"
    assert cli(*command, -1) == cli(*command, 1)
    assert cli(*command, 0).status == 2
