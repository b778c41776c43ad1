"""Results as a notebook shows them, and as pandas takes them."""

import pickle
import re
from xml.etree import ElementTree

import pandas as pd
import pytest

from match_tui import SweepResults, UserError, evaluate


def rows_of(html):
    page = ElementTree.fromstring(f"<div>{html}</div>")
    return [[cell.text for cell in row] for row in page.iter("tr")]


def test_results_show_as_a_table_and_give_tidy_columns():
    results = evaluate("gridworld", method="none,thompson", episodes=6, shots=2, max_steps=9)
    heading, first, *others = rows_of(results._repr_html_())
    assert heading[:4] == ["method", "team", "95% interval", "agent 1"]
    assert float(first[1]) == pytest.approx(results[0].scores.mean(), abs=0.005)
    assert len(others) == 5 and rows_of(results[1]._repr_html_())[1][0] == "thompson"

    methods, curves, episodes = (
        pd.DataFrame(results.columns(name)) for name in ("methods", "curves", "episodes")
    )
    assert (
        episodes.query("method == 'thompson' and trial == 4 and shot == 2").agent_3.item()
        == (results[1].scores[3, 1, 2])
    )
    assert list(methods["mean"]) == pytest.approx(list(episodes.groupby("method").team.mean()))
    by_shot = episodes.groupby(["method", "shot"]).agent_2.mean()
    assert list(curves.agent_2) == pytest.approx(list(by_shot))
    assert pickle.loads(pickle.dumps(results)).columns() == results.columns()
    with pytest.raises(UserError, match="choose from methods, curves, episodes"):
        results.columns("cells")


def test_constant_scores_are_counted():
    results = evaluate("CartPole-v1", "random", method="none", episodes=4, max_steps=3)
    assert rows_of(results._repr_html_())[1][:3] == ["none", "3.00", "all 4 scored 3.00"]


def test_a_sweep_shows_its_labels_as_text_and_gives_the_columns_of_its_files(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setattr("match_tui.experiments.report.page.can_plot", lambda: False)
    for name, tiles in ("<b>&.txt", "S..E"), ("<i>.txt", "S#E"):
        (tmp_path / name).write_text(tiles)
    (tmp_path / "sweep.toml").write_text(
        'scenario = "gridworld"\nepisodes = 3\nshots = 2\nmax_steps = 9\n[grid]\n'
        'map = ["<b>&.txt", "<i>.txt"]\nmethod = ["none", "thompson"]\nseed = [0, 1]'
    )
    out = tmp_path / "<u>"
    assert cli("sweep", tmp_path / "sweep.toml", "--out", out).status == 1
    results = SweepResults.open(out)
    assert rows_of(results._repr_html_())[1][:3] == ["1", "<b>&.txt", "none"]
    assert not re.search("<[biu]>", results._repr_html_())
    for table in "cells", "differences", "curves", "runs", "episodes":
        ours, file = pd.DataFrame(results.columns(table)), pd.read_csv(out / f"{table}.csv")
        pd.testing.assert_frame_equal(ours.astype(file.dtypes), file)
