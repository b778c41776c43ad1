import re
from html import unescape

import nbformat
from nbclient import NotebookClient

from match_tui import Member, Team
from tests.outside.mocks import Counter


def text_of(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def test_a_users_text_stays_text():
    html = Team(Counter, [Member(name="<b>[red]x"), "random"], method="obey").step()._repr_html_()
    assert "<b>" not in html and "<b>[red]x" in text_of(html)
    assert "Give pictures=True" in text_of(html)


def test_teams_steps_environments_and_results_draw_themselves_in_a_real_kernel():
    cells = [
        "import match_tui\nteam = match_tui.Team('gridworld', method='obey', max_steps=9)\nteam",
        "steps = list(team)\nsteps[2]",
        "env = match_tui.gym_env('kitchen', method='obey')\nenv.reset(seed=0)\nenv.step(0)\nenv",
        "results = match_tui.evaluate('generic', method='none,thompson', episodes=9)\nresults",
        "import pandas\nlist(pandas.DataFrame(results.columns()).method)",
        "match_tui.watch('gridworld')",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    NotebookClient(notebook, timeout=300, startup_timeout=300, allow_errors=True).execute()
    *shown, column, watched = (cell.outputs[-1] for cell in notebook.cells)
    team, step, env, table = (text_of(output.data["text/html"]) for output in shown)
    assert "Episode 1, step 0" in team and "Episode 1, step 3" in step
    for panels in (team, step):
        assert "Command graph" in panels and "░" in panels and "pictures=True" not in panels
    assert "onions" in env and "anticlockwise" in env
    assert "<table" in shown[-1].data["text/html"] and "thompson" in table
    assert column.data["text/plain"] == "['none', 'thompson']"
    assert watched.ename == "UserError" and "replay --follow" in watched.evalue
