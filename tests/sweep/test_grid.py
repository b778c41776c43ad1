import pytest

from match_tui.core.errors import UserError
from match_tui.experiments.sweep.grid import read_grid

GRID = 'scenario = "gridworld"\n[grid]\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "sweep.toml").write_bytes(text.encode())
        return read_grid(tmp_path / "sweep.toml")

    return read


def test_a_grid_is_every_combination_with_methods_side_by_side(read):
    grid = read(
        'scenario = "gridworld"\nepisodes = 1e3\npits = "restart"\n[grid]\n'
        'method = ["none", "ucb"]\nseed = [3, 4]\nskills = [[0, 1], [1, 1, 0.5]]'
    )
    assert (grid.axes, grid.episodes, grid.shots) == (("skills", "method"), 1000, 1)
    assert [(p.labels, p.settings.skills, p.settings.method) for p in grid.points] == [
        (("0,1", "none"), (0, 1), "none"),
        (("0,1", "ucb"), (0, 1), "ucb"),
        (("1,1,0.5", "none"), (1, 1, 0.5), "none"),
        (("1,1,0.5", "ucb"), (1, 1, 0.5), "ucb"),
    ]
    assert {(p.seeds, p.settings.pits) for p in grid.points} == {((3, 4), "restart")}


def test_cross_play_sets_the_listener_and_the_speaker(read):
    grid = read('scenario = "cartpole"\nseed = 5\n[grid]\ncross_play = [1, 4]')
    pairs = [(point.settings.listener, point.settings.speaker) for point in grid.points]
    assert pairs == [(1, 1), (1, 4), (4, 1), (4, 4)]
    assert grid.points[0].seeds == (5,)


def test_cross_play_fills_the_seats_of_an_option(read):
    grid = read(GRID + "cross_play = { skills = [0, 1], seats = 3 }")
    teams = [point.settings.skills for point in grid.points]
    assert teams == [(0, 0, 0), (0, 1, 1), (1, 0, 0), (1, 1, 1)]


def test_an_entry_of_a_table_varies_beside_fixed_ones(read):
    grid = read(
        'scenario = "FrozenLake-v1"\nargs.map_name = "8x8"\n'
        "[grid]\nargs.is_slippery = [true, false]"
    )
    assert [point.labels for point in grid.points] == [("true",), ("false",)]
    assert grid.points[1].settings.args == {"map_name": "8x8", "is_slippery": False}


def test_a_file_from_windows_reads_as_a_clean_one(read):
    typed = '\ufeff\r\nScenario = "gridworld" \r\n\r\n[Grid]\r\nMax-Steps = [5, 9]\r\n'
    assert read(typed) == read(GRID + "max_steps = [5, 9]")


def numbers(count):
    return str(list(range(1, count + 1)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GRID + 'methods = ["none"]', "did you mean 'method'"),
        (GRID + "seeds = [1]", "did you mean 'seed'"),
        ("episods = 5\n" + GRID + "seed = [1]", "did you mean 'episodes'"),
        ('senario = "generic"\n[grid]\nseed = [1]', 'as in scenario = "'),
        ('scenario = "generic"\n[gird]\nseed = [1]', "did you mean 'grid'"),
        (GRID + "crossplay = [1]", "did you mean 'cross_play'"),
        ("[grid]\nseed = [1]", "must name one scenario"),
        ("", "must name one scenario"),
        (GRID, "empty"),
        (GRID + "method = []", "method has no values"),
        (GRID + 'method = "none"', "needs a list"),
        (GRID + "skills = [0, 1]", "each value is a whole list"),
        (GRID + "seed = [1, 1]", "twice"),
        (GRID + "seed = [-1]", "not -1"),
        (GRID + "seed = [nan]", "not nan"),
        (GRID + 'pits = ["slip", "deep"]', "deep"),
        (GRID + 'map = ["absent.txt"]', "absent.txt"),
        (GRID + "episodes = [1, 2]", "above"),
        (GRID + "cross_play = [1, 2]", "cross_play.policy"),
        (GRID + "cross_play.skills = [1]\nskills = [[1, 1]]", "cross_play sets skills"),
        ("seed = 1\n" + GRID + "seed = [2]", "both"),
        ('method = ["none", "ucb"]\n' + GRID + "seed = [2]", "under"),
        ("episodes = 0\n" + GRID + "seed = [1]", "episodes must be"),
        (GRID + "method = [none]", "line 3"),
        *((GRID + f"seed = {'[' * deep}{']' * deep}", "nested over") for deep in (300, 600)),
        (GRID + "args" + ".a" * 600 + " = [1]", "nested over"),
        (GRID + f"seed = [{'9' * 5000}]", "valid TOML"),
        (GRID + f"max_steps = {numbers(999)}\nprior_strength = {numbers(999)}", "998,001 cells"),
        (GRID + f"max_steps = {numbers(999)}\nseed = {numbers(999)}", "998,001 runs"),
        ("episodes = 1e8\n" + GRID + "seed = [1]", "episodes a cell"),
        ("episodes = 1e7\n" + GRID + f"max_steps = {numbers(999)}", "episodes in all"),
        (GRID + 'method = ["none", "thomson"]', "unknown method 'thomson'"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_is_refused_before_any_work(sweep, tmp_path, text, cause):
    finished = sweep(text)
    assert finished.status == 2
    assert cause in finished.err
    assert not (tmp_path / "out").exists()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.toml"):
        read_grid(tmp_path / "absent.toml")


@pytest.mark.parametrize(("second", "code"), [("clockwise:0.5", False), ("mine:act", True)])
def test_cross_play_of_cooks_alone_names_no_code(read, second, code):
    grid = read(f'scenario = "kitchen"\n[grid]\ncross_play = ["passer", "{second}"]')
    assert grid.points[1].settings.runs_code == code
