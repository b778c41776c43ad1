import json
import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces

from match_tui import Batched, Member, Team, UserError, evaluate
from tests.outside import mocks

AGENTS = """\
def left(observation):
    return 0

def breaks(observation):
    if observation[0] == 2:
        raise RuntimeError("the wheels came off")
    return 0
"""
COUNTER = "tests.outside.mocks:Counter"


def bytes_env():
    return mocks.Spaces(spaces.Discrete(2), spaces.Box(0, 255, (1,), np.uint8))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with a module of the user's in it."""
    (tmp_path / "my_agents.py").write_text(AGENTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("my_agents", None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["taxi-v3"], "did you mean Taxi-v4"),
        (["gridwrld", "--pits", "slip"], "did you mean gridworld"),
        (["mpe2:simple_spread_v3"], "mpe2:mpe/simple_spread-v4"),
        (["pettingzoo.mpe:simple_spread_v3"], "pip install mpe2"),
        (["rware-huge-v9"], "name that first: rware:rware-huge-v9"),
        (["no_such_package:Env-v0"], "`pip install` its package"),
        (["minigrid:MiniGrid-Empty-5x5-v0"], "pip install minigrid"),
        (["CartPole"], " CartPole-v1"),
        (["Taxi-v4", "--policy", "my_agnets:left"], "did you mean 'my_agents'?"),
        (["my_agents:left"], "my_agents:left raised TypeError"),
        (["builtins:dict"], "isn't a Gymnasium or PettingZoo environment"),
        (["Taxi-v4", "--pits", "slip"], "no option 'pits'"),
        (["Taxi-v4", "--arg", "colour=red"], "colour"),
        (["Taxi-v4", "--arg", "num_envs=0"], "from 1 to 1,000,000"),
        (["Taxi-v4", "--arg", "colour"], "KEY=VALUE"),
        (["Taxi-v4", "--method", "psychic"], "unknown method"),
        (["Taxi-v4", "--policy", "best"], "should be random, module:callable"),
        (["Taxi-v4", "--policy", "gone.zip"], "no file"),
        (["Taxi-v4", "--policy", "my_agents:lft"], "did you mean 'left'"),
        (["Taxi-v4", "--policy", "math:pi"], "can't be called"),
        (["mpe2:mpe/simple_spread-v4", *["--policy", "random"] * 2], "3 seats, but 2 policies"),
        (["Taxi-v4", *["--policy", "random"] * 65], "over the limit of 64"),
        (["gone.toml"], "can't read"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(cli, folder, arguments, cause):
    finished = cli("run", *arguments, "--episodes", 1)
    assert (finished.status, finished.out) == (2, "")
    assert cause in finished.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('env = "Taxi-v4"\nmax_stps = 3', "'max_stps'; did you mean 'max_steps'"),
        ('env = "Taxi-v4"\n[[seat]]\npolicy = "random"', "'seat'"),
        ('env = "Taxi-v4"\n[[seats]]\npolcy = "random"', "unknown field polcy"),
        ('env = "Taxi-v4"\n[[seats]]\ndiscount = nan', "discount"),
        ('evn = "Taxi-v4"', "its keys are: evn"),
        ("env = Taxi-v4", "line 1"),
    ],
)
def test_a_mistake_in_a_toml_file_is_named(cli, folder, text, cause):
    (folder / "team.toml").write_text(text)
    finished = cli("run", "team.toml")
    assert finished.status == 2
    assert "team.toml: " in finished.err and cause in finished.err


def test_a_missing_toml_file_is_not_called_invalid(folder):
    with pytest.raises(UserError, match=r"^can't read 'gone\.toml'"):
        Team("gone.toml")


def test_a_policy_that_raises_is_named_with_the_users_own_traceback(cli, folder):
    finished = cli("run", COUNTER, "--policy", "random", "--policy", "my_agents:breaks")
    first, *traceback = finished.err.splitlines()
    assert finished.status == 2
    assert first.endswith(
        "seat 2 (breaks), step 3: the policy raised RuntimeError: the wheels came off"
    )
    assert [line for line in traceback if "File" in line] == [
        f'  File "{folder / "my_agents.py"}", line 6, in breaks'
    ]


def test_the_traceback_comes_back_from_a_worker():
    with pytest.raises(
        UserError, match=r"(?s)step 2: the environment raised Zero.*mocks.py.*in pay"
    ):
        evaluate(mocks.Crashes, episodes=100, jobs=2)


@pytest.mark.parametrize(
    ("env", "member", "cause"),
    [
        (mocks.Counter, Member(lambda seen: 3), "step 1: the policy: the action 3 is illegal"),
        (mocks.Counter, Member(lambda seen: 0.5), "the action 0.5 is illegal"),
        (mocks.Counter, Member(lambda seen: None), "isn't made of numbers"),
        (mocks.Counter, Member(lambda seen: np.ones(3)), r"wrong shape, \(3,\), for Discrete\(3\)"),
        (mocks.Counter, Member(lambda seen: sys.exit(0)), "the policy raised SystemExit"),
        (mocks.Counter, Member(critic=lambda seen: None), "the critic: it returned None"),
        (bytes_env, Member(lambda seen: [300]), r"\[300\] is illegal"),
        (bytes_env, Member(lambda seen: [1.5]), r"\[1.5\] is illegal"),
        (mocks.Counter, Member(Batched(lambda seen: [0, 0])), "2 results for 1 observations"),
        (lambda: mocks.Masked([1, 0, 1]), Member(lambda seen: 1), "the action mask forbids it"),
        ("Pendulum-v1", Member(lambda seen: [np.nan]), r"\[nan\] is illegal"),
        ("Pendulum-v1", Member(lambda seen: [2.5]), r"\[2.5\] is illegal"),
        (
            mocks.Counter,
            Member(critic=lambda s: np.nan if s == 2 else 0),
            "step 2: the critic.*nan",
        ),
        (mocks.Counter, Member(critic=lambda seen, action: np.inf), "step 1: the critic.*inf"),
        (mocks.Counter, Member(critic=lambda seen: [1, 2]), "2 numbers, not 1"),
        (mocks.Counter, Member(follow_prior=lambda seen: [1, -1]), "must not be negative"),
        (mocks.Counter, Member(command_prior=lambda seen: [1]), "1 numbers, not 2"),
    ],
)
def test_what_a_function_returns_is_checked(env, member, cause):
    with pytest.raises(UserError, match=f"^seat 1 .*{cause}"):
        Team(env, [member, "random"], method="thompson").play()


def test_a_nan_reward_stops_before_it_enters_a_bandit():
    team = Team(mocks.PaysNan, method="thompson")
    with pytest.raises(UserError, match=r"step 2.*seat 1 got the reward nan"):
        team.play()
    assert np.isfinite(team.reset().agents[0].incoming.estimate).all()


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_prints_never_reach_the_json(jobs):
    command = ["run", "tests.outside.mocks:Noisy", "--episodes", "65", "--json", "--jobs", jobs]
    finished = subprocess.run(
        [sys.executable, "-m", "match_tui", *command], capture_output=True, text=True, check=True
    )
    assert json.loads(finished.stdout)["results"][0]["team_mean"] == 3
    assert all(f"from {way}" in finished.stderr for way in ("Python", "the descriptor", "C"))


@pytest.mark.parametrize("env", ["LunarLander-v3", "Box2D:b2World"])
def test_a_missing_box2d_is_named_with_the_commands_that_build_it(env, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("gymnasium.envs.box2d")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "Box2D", None)
    with pytest.raises(UserError, match="swig && pip install --no-build-isolation box2d-py"):
        Team(env)
