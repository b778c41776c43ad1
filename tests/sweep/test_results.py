import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from match_tui import SweepResults
from match_tui.core.errors import UserError
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.sweep.episodes import CellSettings, replay
from match_tui.experiments.sweep.folder import SweepFolder
from match_tui.experiments.sweep.report import abridge
from match_tui.scenarios import restore_settings
from tests.sweep.support import contents, report_of, tables

SAMPLE = Path(__file__).with_name("sample-1")
RELEASED = {
    "0.1.0": Path(__file__).with_name("sample-1-adaptive"),
    "0.2.0": Path(__file__).with_name("sample-1-adaptive-0.2.0"),
}
OPTIONS = {"episodes": 4200, "shots": 2, "max_steps": 12, "listener": 1}  # two shards a run
SWEEP = (
    'scenario = "cartpole"\n'
    + "".join(f"{name} = {value}\n" for name, value in OPTIONS.items())
    + '[grid]\nmethod = ["none", "thompson"]\nseed = [1, 2]\n'
)


def test_a_run_has_the_numbers_of_the_run_command(sweep, cli, tmp_path):
    assert sweep(SWEEP).status == 0
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
    ran = cli("run", "cartpole", "--method=none,thompson", "--seed=2", "--json", *flags)
    runs = pd.read_csv(tmp_path / "out/runs.csv").query("seed == 2")
    for row, result in zip(runs.itertuples(), json.loads(ran.out)["results"], strict=True):
        assert (row.method, row.trials, row.steps) == (result["method"], 4200, result["steps"])
        assert [row.mean, row.agent_1] == [result["team_mean"], *result["agent_means"]]
        assert [row.mean_low, row.mean_high] == result["team_ci95"]


def test_every_table_follows_from_the_episodes(sweep, tmp_path):
    sweep(SWEEP.replace("max_steps = 12", "max_steps = 20"))
    episodes, cells, curves, differences = (
        pd.read_csv(tmp_path / f"out/{name}.csv")
        for name in ("episodes", "cells", "curves", "differences")
    )
    assert len(episodes) == 2 * 2 * 4200 * 2
    trials = episodes.pivot_table("team", ["seed", "trial"], "method")
    assert len(trials) == 2 * 4200
    for row in cells.itertuples():
        own = episodes.team[episodes.cell == row.cell]
        assert (row.worst, row.median, row.best) == (
            own.min(),
            own.quantile(0.5, "lower"),
            own.max(),
        )
        assert row.mean == pytest.approx(own.mean())
        assert row.iqm == pytest.approx(stats.trim_mean(trials[row.method], 0.25))
    assert np.allclose(curves["mean"], episodes.groupby(["cell", "shot"]).team.mean())
    [row] = differences.itertuples()
    low, high = stats.ttest_rel(trials.thompson, trials.none).confidence_interval()
    assert (row.method, row.baseline) == ("thompson", "none")
    assert (row.mean_low, row.mean_high) == pytest.approx((low, high), abs=0.1 * (high - low))
    assert row.iqm == pytest.approx(cells.iqm[1] - cells.iqm[0])


def test_a_difference_is_of_cells_that_differ_only_in_method(sweep, tmp_path):
    sweep(
        'scenario = "generic"\nepisodes = 12\n'
        '[grid]\nmethod = ["random", "oracle"]\nmax_steps = [3, 9, 27]'
    )
    means = pd.read_csv(tmp_path / "out/episodes.csv").pivot_table("team", "max_steps", "method")
    differences = pd.read_csv(tmp_path / "out/differences.csv")
    assert differences.cell.tolist() == [2, 4, 6]
    assert np.allclose(differences["mean"], means.oracle - means.random)


def test_the_worker_count_changes_no_byte(sweep, tmp_path):
    sweep(SWEEP, "--jobs", 1, out="one")
    sweep(SWEEP, "--jobs", 2, out="two")
    assert tables(tmp_path / "one") == tables(tmp_path / "two")


def test_cross_play_of_policies_with_curves_and_figures(sweep, toy, tmp_path):
    finished = sweep(
        f'scenario = "{toy}:Toy"\nepisodes = 8\nshots = 2\nmethod = "obey"\n'
        f'[grid]\ncross_play.policy = ["{toy}:bad", "{toy}:good"]'
    )
    # An obedient listener scores 3 with a good speaker and 0 with a bad one.
    cells = pd.read_csv(tmp_path / "out/cells.csv")
    assert cells["mean"].round().tolist() == [0, 3, 0, 3]
    assert "rows: listener; columns: speaker" in finished.out
    assert "Learning curves" in finished.out
    for name in ("mean", "iqm", "cross-play-1", "curves-1"):
        assert (tmp_path / f"out/figures/sweep-{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (tmp_path / f"out/figures/sweep-{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
        assert f"sweep-{name}.png" in (tmp_path / "out/report.md").read_text()


def test_cross_play_of_cooks_is_summed_up_beside_self_play(sweep, tmp_path):
    finished = sweep(
        'scenario = "kitchen"\nmethod = "none"\nepisodes = 20\nmax_steps = 100\n'
        '[grid]\ncross_play = ["clockwise:0.9", "anticlockwise:0.9"]'
    )
    episodes = pd.read_csv(tmp_path / "out/episodes.csv")
    trials = episodes.groupby([episodes.seat_1 == episodes.seat_2, "trial"]).team.mean()
    [crossed] = report_of(tmp_path / "out").summary.crossed
    assert crossed.self_play == Estimate.of(trials[True])
    assert crossed.cross_play == Estimate.of(trials[False])
    assert crossed.cross_play.value < crossed.self_play.value / 2
    assert "rows: seat_1; columns: seat_2" in finished.out and "listener" not in finished.out
    assert f"{crossed.self_play.value:.2f}" in finished.out.partition("Self-play and cross")[2]


def test_long_paths_are_shown_by_what_tells_them_apart():
    a, b = "runs/a/best_model.zip", "runs/b/best_model.zip"
    assert abridge([a, b, "mine.py:act", f"{a},{b}"]) == ["a", "b", "act", "a,b"]
    assert abridge(["maps/x.txt", "maps/y.txt"]) == ["maps/x.txt", "maps/y.txt"]
    alike = ["first_run/x.zip", "first_run/y.zip", "other_run/x.zip"]
    assert abridge(alike) == ["first_run/x.zip", "y.zip", "other_run"]


def test_teams_of_any_size_and_odd_names_stay_tidy(sweep, tmp_path):
    names = ["=1+1.txt", '@"a",],[b.txt', "[bold]\x1b[2J.txt"]
    for name in names:
        (tmp_path / name).write_text("S.E")
    finished = sweep(
        'scenario = "gridworld"\nepisodes = 1\nmethod = "none"\n'
        f"[grid]\nmap = {json.dumps(names)}\nskills = [[1, 1], [1, 1, 1]]"
    )
    assert "[bold]" in finished.out
    assert "\x1b" not in finished.out
    for name in ("cells", "curves", "runs", "episodes"):
        table = pd.read_csv(tmp_path / f"out/{name}.csv")
        assert table["map"].tolist()[::2] == ["'=1+1.txt", "'" + names[1], "[bold]\\x1b[2J.txt"]
        assert table.agent_3.isna().tolist() == [True, False] * 3
    plan = json.loads((tmp_path / "out/sweep.json").read_text())
    assert plan["cells"][0]["settings"]["map"] == "S.E"
    assert plan["sources"]["packages"]["numpy"] == np.__version__


@pytest.mark.parametrize("without", [(), ("summary.json",)])
def test_a_folder_of_format_1_still_opens(cli, tmp_path, without):
    """Never remake the sample: add another when the format changes."""
    shutil.copytree(SAMPLE, tmp_path / "old", ignore=lambda folder, names: without)
    finished = cli("browse", tmp_path / "old")
    for mean in pd.read_csv(SAMPLE / "episodes.csv").groupby("cell").team.mean():
        assert f"{mean:.2f}" in finished.out
    for cell in SweepFolder(SAMPLE).read_plan().cells:
        assert restore_settings(cell.settings).map == "S.o\n..E\n"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "upgrade"),
        ('"match-tui sweep"', '"other"', "isn't a match-tui sweep"),
        ('"cells": [', '"cells": ', "damaged"),
        ('"number": 2', '"number": 7', "damaged"),
        ('"key": "', '"key": "../', "damaged"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(cli, tmp_path, old, new, cause):
    (tmp_path / "sweep.json").write_text((SAMPLE / "sweep.json").read_text().replace(old, new))
    finished = cli("browse", tmp_path)
    assert finished.status == 2
    assert cause in finished.err


def replay_worst(report, number, settings):
    cell, spread = report.cell(number), report.summary.finished[number].spread
    return replay(report.plan, cell, settings.of(cell), spread.episodes["worst"])


def test_the_charts_of_a_sweep_share_their_scales(sweep, tmp_path):
    sweep(
        'scenario = "cartpole"\nepisodes = 9\nshots = 2\nmax_steps = 60\n'
        '[grid]\ncross_play = [1, 2]\nmethod = ["none", "obey"]\nreward_scale = [1, 10]'
    )
    charts = report_of(tmp_path / "out").charts(24)
    means, curves = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("cells", "curves"))
    [maps] = {chart.scale for name, chart in charts.items() if "cross-play" in name}
    [lines] = {chart.scale for name, chart in charts.items() if "curves" in name}
    assert len(charts) == 4 + 8
    assert maps == pytest.approx((means.agent_1.min(), means.agent_1.max()))
    assert lines[0] <= curves["mean"].min() and curves["mean"].max() <= lines[1]


def test_only_paths_are_shortened_and_infinity_is_a_value(sweep, cli, toy, tmp_path):
    finished = sweep(
        f'scenario = "{toy}:Toy"\nepisodes = 2\nmethod = "none"\n'
        '[grid]\nargs.fault = ["a/b", "none/of/these/is/a/path"]\nargs.cap = [inf, -9.0]'
    )
    assert "a/b" in finished.out and "none/of/these/is/a/path" in finished.out
    assert cli("browse", tmp_path / "out").out in finished.out
    cells = pd.read_csv(tmp_path / "out/cells.csv")
    assert cells["args.cap"].tolist() == [np.inf, -9] * 2
    assert (cells["mean"] == -27).tolist() == [False, True] * 2
    settings, _ = replay_worst(report_of(tmp_path / "out"), 1, CellSettings())
    assert settings.args["cap"] == np.inf


def test_a_gain_over_a_side_that_does_not_vary_has_an_interval(sweep, tmp_path):
    finished = sweep(
        'scenario = "cartpole"\nepisodes = 6\nmax_steps = 60\n[grid]\nmethod = ["none", "obey"]'
    )
    cells, [difference] = (
        pd.read_csv(tmp_path / "out/cells.csv"),
        pd.read_csv(tmp_path / "out/differences.csv").itertuples(),
    )
    assert (cells["mean"][1], cells.mean_low.isna().tolist()) == (60, [False, True])
    assert 0 < difference.mean_low < 60 - cells.mean_high[0]
    assert "all 6 scored 60" in finished.out
    assert "all 6 scored 60" in (tmp_path / "out/report.md").read_text()


RELEASED_OPTIONS = {"0.1.0": 'map = "map.txt"\nskills = [0, 1]', "0.2.0": "max_steps = 20"}
each_release = pytest.mark.parametrize("release", RELEASED)


@each_release
@pytest.mark.parametrize("more", ["", "seed = [0, 1]"])
def test_a_folder_of_the_old_adaptive_is_never_resumed_and_loses_nothing(
    sweep, tmp_path, release, more
):
    shutil.copytree(RELEASED[release], tmp_path / "out")
    (tmp_path / "map.txt").write_text("S.o\n..E\n")
    finished = sweep(
        f'scenario = "gridworld"\nepisodes = 3\nshots = 2\n{RELEASED_OPTIONS[release]}\n'
        f'[grid]\nmethod = ["none", "adaptive"]\n{more}'
    )
    assert finished.status == 2
    assert f"match-tui {release} played it" in finished.err and "new --out" in finished.err
    assert contents(tmp_path / "out") == contents(RELEASED[release])


@each_release
def test_a_folder_of_the_old_adaptive_opens_with_its_report_as_recorded(cli, release):
    folder = RELEASED[release]
    printed = cli("browse", folder).out.split()
    rows = [line for line in (folder / "report.md").read_text().splitlines() if " to " in line]
    assert len(rows) == 3
    for row in rows:
        assert " ".join(row.replace("|", "").split()) in " ".join(printed)
    for table in ("cells", "differences", "curves", "episodes"):
        opened = pd.DataFrame(SweepResults.open(folder).columns(table))
        stored = pd.read_csv(folder / f"{table}.csv").dropna(axis=1, how="all")
        pd.testing.assert_frame_equal(opened[stored.columns], stored, check_dtype=False)


@each_release
def test_of_that_folder_only_the_old_adaptive_cannot_be_played_again(release):
    report = report_of(RELEASED[release])
    assert replay_worst(report, 1, CellSettings())[0].method == "none"
    with pytest.raises(UserError, match=f"adaptive has changed since match-tui {release}"):
        replay_worst(report, 2, CellSettings())
