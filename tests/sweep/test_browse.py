import asyncio
import dataclasses
import sys

import pandas as pd
import pytest
from msgspec.structs import replace
from textual.events import Key

from match_tui.core.errors import UserError
from match_tui.experiments.report.tables import alike
from match_tui.experiments.sweep.episodes import CellSettings, replay
from match_tui.play.episode import Episode
from match_tui.scenarios.gridworld import Gridworld
from match_tui.ui.browser.app import Browser, Selection
from tests.sweep.support import QUICKLY, report_of
from tests.terminal import DOWN, Terminal

SWEEP = (
    'scenario = "gridworld"\nepisodes = 20\nshots = 2\nmax_steps = 25\n'
    '[grid]\nmethod = ["oracle", "thompson"]\nseed = [3, 4]'
)


def press(app, *keys):
    async def drive():
        async with app.run_test():
            for key in keys:  # in one burst
                app.post_message(Key(key, None))
            while app.return_code is None:
                await asyncio.sleep(0.01)
        return app.return_value

    return asyncio.run(drive())


def test_an_opened_episode_is_the_one_that_was_counted(sweep, tmp_path, monkeypatch):
    def in_small_shards(settings, build=Gridworld.build):
        return dataclasses.replace(build(settings), shard_size=8)

    monkeypatch.setattr(Gridworld, "build", in_small_shards)
    sweep(
        'scenario = "gridworld"\nepisodes = 50\nshots = 2\nmax_steps = 16\n'
        '[grid]\nmethod = ["thompson"]\nseed = [3, 4]'
    )
    report = report_of(tmp_path / "out")
    cell, ranked = report.cell(1), report.summary.finished[1].spread.episodes
    rows = pd.read_csv(tmp_path / "out/episodes.csv")
    rows = rows.set_index(["seed", "trial", "shot"])
    for rank, share in (("worst", 0), ("median", 0.5), ("best", 1)):
        counted = ranked[rank]
        row = rows.loc[counted.seed, counted.trial + 1, counted.opening.episode + 1]
        episode = Episode(
            *replay(report.plan, cell, CellSettings().of(cell), counted), counted.opening
        )
        while not episode.step.done:
            episode.advance()
        assert [agent.score for agent in episode.step.agents] == row.filter(like="agent").tolist()
        assert row.team == rows.team.quantile(share, "lower")

    assert any(each.opening.shard for each in ranked.values())
    other = replace(counted, seed=99)
    with pytest.raises(UserError, match="that was counted"):
        replay(report.plan, cell, CellSettings().of(cell), other)


def test_keys_sort_and_choose(sweep, tmp_path):
    sweep(SWEEP)
    report = report_of(tmp_path / "out")
    for keys, selection in [
        (("down", "down", "c", "b"), Selection(2, 0, "best")),
        (("s", "enter"), Selection(2, 1, "worst")),
        (("end", "s", "s", "m"), Selection(1, 2, "median")),
    ]:
        assert press(Browser(report, "out", CellSettings(), Selection()), *keys) == selection


def test_a_folder_runs_code_only_when_the_user_allows_it(sweep, toy, tmp_path):
    sweep(f'scenario = "{toy}:Toy"\nepisodes = 3\n[grid]\nmethod = ["thompson"]')
    del sys.modules[toy]
    report, settings = report_of(tmp_path / "out"), CellSettings()
    cell, counted = report.cell(1), report.summary.finished[1].spread.episodes["worst"]
    assert press(Browser(report, "out", settings, Selection()), "w", "enter", "n", "q") is None
    assert not settings.trusts(cell)
    assert toy not in sys.modules
    assert press(Browser(report, "out", settings, Selection()), "w", "y").rank == "worst"
    assert settings.trusts(cell)
    assert CellSettings(tmp_path / "sweep.toml").trusts(cell)

    assert replay(report.plan, cell, settings.of(cell), counted)
    with (tmp_path / f"{toy}.py").open("a") as module:
        module.write("# edited")
    with pytest.raises(UserError, match="has changed"):
        replay(report.plan, cell, settings.of(cell), counted)


def test_an_unfinished_sweep_shows_what_it_has(sweep, cli, tmp_path):
    sweep(SWEEP)
    cell = report_of(tmp_path / "out").cell(1)
    (tmp_path / "out/summary.json").unlink()
    (tmp_path / f"out/shards/{cell.key}/4-0.npz").unlink()
    report = report_of(tmp_path / "out")
    assert list(map(report.summary.status, report.plan.cells)) == ["unfinished", "finished"]
    assert press(Browser(report, "out", CellSettings(), Selection()), "w", "q") is None


def test_a_wide_sweep_has_no_word_or_number_cut_at_80_columns(sweep, tmp_path):
    sweep(SWEEP + '\npits = ["restart"]\nskills = [[0, 0.2, 0.7, 1]]')
    first = pd.read_csv(tmp_path / "out/cells.csv").iloc[0]
    mean, iqm = (
        " to ".join(alike(first[f"{name}_low"], first[f"{name}_high"])) for name in ("mean", "iqm")
    )
    with Terminal("browse", "out", "--print", cwd=tmp_path) as terminal:
        assert terminal.wait_for_exit() == 0
        printed = terminal.output.decode()
    rows = [line for line in printed.splitlines() if "restart  0,0.2,0.7,1  oracle" in line]
    assert [row.split("  ")[-1] for row in rows] == [mean, iqm]
    with Terminal("browse", "out", cwd=tmp_path) as terminal:
        terminal.wait_for(f"({iqm})")
        [row] = (line for line in terminal.text.splitlines() if "▸" in line)
        assert row.rstrip(" │").endswith(mean)


def test_from_a_sweep_to_its_worst_episode_and_back_in_a_terminal(tmp_path):
    (tmp_path / "sweep.toml").write_text(SWEEP)
    with Terminal("sweep", "sweep.toml", "--out=out", cwd=tmp_path, setup=QUICKLY) as terminal:
        assert terminal.wait_for_exit() == 0
        assert b"Playing" in terminal.output
        assert b"0:00:00" in terminal.output  # the time left
    worst = pd.read_csv(tmp_path / "out/cells.csv").worst[1]
    with Terminal("browse", "out", cwd=tmp_path) as terminal:
        terminal.wait_for("Cell 1: method oracle")
        terminal.press(DOWN, "w")
        terminal.wait_for(f"score of {worst:.2f}")
        assert "step 0" in terminal.text
        terminal.press("q")
        terminal.wait_for("Cell 2: method thompson")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.restored
