"""The `.layout` files of overcooked_ai, and its names for the classic layouts."""

from importlib import metadata

import pytest

from match_tui.core.errors import UserError
from match_tui.envs.kitchen_layout import ALIASES, Layout
from match_tui.scenarios import load_settings
from match_tui.scenarios.kitchen import BENCHMARK_NAMES

FILE = '''{
    "grid": """XXPXX
               O  2O
               X1  X
               XDXSX""",
    "start_all_orders": [{"ingredients": ["onion", "onion", "onion"]}],
    "rew_shaping_params": None,
}'''


def with_entry(entry):
    return FILE.replace('"rew_', f'{entry}, "rew_')


def load(tmp_path, text):
    (tmp_path / "mine.layout").write_bytes(text.encode())
    return load_settings("kitchen", {"layout": "mine.layout"}, tmp_path).build().world.layout


def plan(layout):
    return layout.rows, [layout.floor[cell] for cell in layout.starts]


@pytest.mark.parametrize(
    "text",
    [
        FILE,
        "\ufeff\n  " + FILE.replace("\n", " \r\n"),
        "# my room\n" + FILE,
        with_entry('"cook_time": 20, "delivery_reward": 20.0, "start_order_list": None'),
        '{"grid": "XXPXX\\nO  2O\\nX1  X\\nXDXSX"}',
    ],
)
def test_a_file_with_our_rules_plays(tmp_path, text):
    assert plan(load(tmp_path, text)) == (("XXPXX", "O   O", "X   X", "XDXSX"), [(2, 1), (1, 3)])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE.replace("2O", "2T"), "has tomatoes"),
        (FILE.replace("2O", " O"), "has 2 cooks, and the layout is for 1"),
        (FILE.replace("1 ", "13"), "is for 3"),
        (FILE.replace('"onion", ', "", 1), "sets start_all_orders"),
        (with_entry('"recipe_times": [5]'), "sets recipe_times"),
        (with_entry('"onion_value": 21'), "sets onion_value"),
        (with_entry('"cook_time": float("inf")'), "sets cook_time"),
        (with_entry('"start_state": {"players": []}'), "sets start_state"),
        (FILE.replace("grid", "map"), 'no "grid"'),
        (FILE[:-1], "isn't a valid Python dictionary"),
        ("{" * 5000, "isn't a valid Python dictionary"),
        (f"[{FILE}]", "one Python dictionary"),
    ],
    ids=lambda value: value[-30:],
)
def test_any_other_file_is_refused_for_the_true_reason(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        load(tmp_path, text)


def test_a_file_is_never_run(tmp_path):
    trace = tmp_path / "ran"
    load(tmp_path, FILE.replace("None", f"open({str(trace)!r}, 'w')"))
    assert not trace.exists()


@pytest.mark.parametrize(
    "name",
    [
        "cramped_room",
        "asymmetric_advantages",
        "coordination_ring",
        "forced_coordination",
        "counter_circuit_o_1order",
    ],
)
def test_the_benchmarks_names_give_the_kitchens_of_its_files(name):
    pytest.importorskip("tests.kitchen.peer")
    [file] = (f.locate() for f in metadata.files("overcooked") if f.name == f"{name}.layout")
    theirs = Layout(file.read_text())
    assert plan(load_settings("kitchen", {"layout": name}).build().world.layout) == plan(theirs)


def test_the_command_line_knows_every_name():
    assert tuple(ALIASES) == BENCHMARK_NAMES
    assert plan(Layout("counter_circuit")) == plan(Layout("circuit"))
