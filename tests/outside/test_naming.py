"""Scenarios, policies and files as users name them."""

import json
import sys

import msgspec
import pytest

from match_tui import Team, UserError
from match_tui.naming import import_named
from match_tui.scenarios import load_settings, restore_settings
from tests.outside.mocks import Counter

TEAM = """\
env = "tests.outside.mocks:Counter"
max-steps = 4

[args]
length = 9

[[seats]]
name = "timid"
policy = "beside:one"
reward-scale = 2
critic = "default"

[[seats]]
policy = "beside.py:two"
"""
WORLD = """\
from match_tui.scenarios.gridworld import Gridworld

class Corridor(Gridworld, frozen=True, kw_only=True, tag="corridor"):
    map: str = "S.E"
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A TOML file and its module in one folder, and the user in another."""
    (tmp_path / "study").mkdir()
    (tmp_path / "study/team.toml").write_text(TEAM)
    (tmp_path / "study/beside.py").write_text("one = lambda seen: 1\ntwo = lambda seen: 2\n")
    (tmp_path / "here.py").write_text("zero = lambda seen: 0\n" + WORLD)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for module in ("beside", "here"):
        sys.modules.pop(module, None)


def means(cli, *arguments):
    finished = cli("run", *arguments, "--method", "none,obey", "--episodes", 2, "--json")
    assert finished.status == 0, finished.err
    return [result["team_mean"] for result in json.loads(finished.out)["results"]]


def test_a_toml_file_names_things_from_its_folder_and_the_command_line_from_its_own(cli):
    assert means(cli, "study/team.toml") == [4, 8]
    assert means(cli, "study/team.toml", "--max-steps", 20, "--arg", "length=5") == [5, 10]
    assert means(cli, "study/team.toml", "--policy", "here:zero") == [0, 0]


def test_a_toml_file_saved_on_windows_reads_the_same(cli, project):
    (project / "study/TEAM.TOML").write_bytes(TEAM.replace("\n", "\r\n").encode("utf-8-sig"))
    assert means(cli, "study/TEAM.TOML") == [4, 8]


def test_a_toml_file_may_name_a_built_in_scenario(project):
    (project / "study/grid.toml").write_text('scenario = "gridworld"\nmap = "map.txt"\nseed = 3')
    (project / "study/map.txt").write_text("S.E")
    (project / "map.txt").write_text("S..E")
    settings = load_settings("study/grid.toml", {})
    assert (settings.name, settings.map, settings.seed) == ("gridworld", "S.E", 3)
    assert load_settings("study/grid.toml", {"map": "map.txt"}).map == "S..E"


@pytest.mark.parametrize("name", ["here:Corridor", "here.py:Corridor"])
def test_a_users_own_settings_are_a_scenario(name):
    assert load_settings(name, {"skills": "0,1"}).build().stage.tiles == ("S.E",)


def test_settings_are_plain_data_that_holds_in_any_folder(project, monkeypatch):
    settings = load_settings("study/team.toml", {})
    stored = json.loads(json.dumps(msgspec.to_builtins(settings)))
    monkeypatch.chdir("/")
    restored = restore_settings(stored)
    assert "beside" not in sys.modules
    assert restored == settings and restored.runs_code
    assert restored.files() == [project / "study/beside.py"]
    assert [seat.name for seat in restored.build().stage.seats] == ["timid", "two"]


@pytest.mark.parametrize("name", ["json.py:loads", "json:loads"])
def test_a_file_never_stands_for_another_module_of_its_name(project, name):
    (project / "json.py").write_text("loads = None")
    with pytest.raises(UserError, match="name of another module"):
        import_named(name)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"duration":4, "on": true}', {"duration": 4, "on": True}),
        ("{'at': (1, None)}", {"at": (1, None)}),
        ("{duration = 4}", {"duration": 4}),
        ("(1,0,0)", (1, 0, 0)),
        ("[True, False]", [True, False]),
        (".5", 0.5),
        ("None", None),
        ("8x8", "8x8"),
        ("1,2", "1,2"),
    ],
)
def test_an_argument_is_read_as_in_toml_json_or_python(text, value):
    given = []
    Team(lambda config: given.append(config) or Counter(), arg=f"config={text}")
    assert given[0] == value and type(given[0]) is type(value)


@pytest.mark.parametrize("text", ["{duration:4}", "[a, b]", "(1, 2", "[" * 9999])
def test_an_argument_in_brackets_is_never_passed_on_as_text(text):
    with pytest.raises(UserError, match="as in Python or JSON"):
        Team(Counter, arg=f"length={text}")


def moves(project, actions, env="tests.outside.mocks:Counter"):
    (project / "named.toml").write_text(f'env = "{env}"\n{actions}', encoding="utf-8")
    seats = load_settings("named.toml", {}).build().stage.seats
    return [[msgspec.structs.astuple(move) for move in seat.moves] for seat in seats]


def test_actions_are_named_and_bound_for_all_seats_or_for_one(project):
    named = 'actions = { wait = 0, "load up" = { action = 2, key = " Space" } }'
    listed = [("wait", 0, None), ("1", 1, None), ("load up", 2, "space")]
    assert moves(project, named) == moves(project, f"[[seats]]\n{named}\n[[seats]]") == [listed] * 2
    push = '[actions]\npush = { action = 1.5, key = "→" }'
    assert moves(project, push, "Pendulum-v1")[0] == [("push", (1.5,), "right")]


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ('a = { action = 0, key = "up" }\nb = { action = 1, key = "UP" }', "'up' is bound twice"),
        ("a = 1\nb = 1", "named twice: 'a' and 'b'"),
        ("a = 3", r"named 'a': the action 3 is illegal"),
        ('a = { action = 0, key = "ctrl+a" }', "or one character"),
        ('a = { key = "x" }', "write it as"),
    ],
)
def test_a_mistake_in_named_actions_is_named(project, actions, cause):
    with pytest.raises(UserError, match=cause):
        moves(project, f"[actions]\n{actions}")
