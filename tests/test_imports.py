"""The names that users import."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

import match_tui

# As the first release's manual gave them.
RELEASED = {
    "core.world": "World Transition Mail",
    "core.agent": "Agent",
    "core.critic": "ValueCritic QCritic Critic",
    "core.mind": "Mind",
    "core.sampler": "Feedback",
    "core.evidence": "Experience",
    "core.arrays": "Array Bools Floats",
    "scenarios.methods": "Brief advantage",
    "scenarios.base": "Settings option Scenario",
    "scenarios.critics": "Recipe Encoding",
    "records": "Stage Seat Move",
    "scenes": "Text Plane Shape Tiles",
    "traces": "Trace",
}


@pytest.mark.parametrize(("module", "names"), RELEASED.items())
def test_a_released_import_path_gives_what_the_package_does(module, names):
    for name in names.split():
        assert getattr(import_module(f"match_tui.{module}"), name) is getattr(match_tui, name)


def test_type_checkers_see_the_names_that_programs_get():
    nodes = ast.walk(ast.parse(Path(match_tui.__file__).read_text()))
    declared = [node.asname for node in nodes if isinstance(node, ast.alias) and node.asname]
    assert sorted(declared) == match_tui.__all__
    assert all(getattr(match_tui, name) for name in declared)
