import csv
from functools import cache
from itertools import product

import numpy as np
import pytest

from match_tui import evaluate
from match_tui.experiments.report import figures
from match_tui.experiments.reproduce import (
    PAPER,
    choose,
    equation2,
    kitchen,
    reference,
    reproduce,
    table1,
)
from match_tui.experiments.reproduce.findings import compare, positive
from match_tui.experiments.reproduce.lab import Lab


@cache
def claims(experiment):
    return {claim.what: claim for claim in reproduce(experiment, Lab()).claims}


def trials(mean, margin, count=1600):
    """Trials whose 95% interval is mean ± margin."""
    return mean + margin / 1.96 * (count - 1) ** 0.5 * np.resize([-1.0, 1.0], count)


@pytest.mark.parametrize(
    ("paper", "ours", "paper_trials", "agrees"),
    [
        ("-9.3", -9.349, 0, True),
        ("-9.3", -9.351, 0, False),
        ("-9.30", -9.31, 0, False),
        # 900 of their trials have a margin of 4 where our 1600 have 3: together 5, and rounding.
        ("100", trials(105.4, 3), 900, True),
        ("100", trials(94.4, 3), 900, False),
        ("100", trials(103.6, 3), 0, False),
    ],
)
def test_the_verdict_allows_for_chance_on_both_sides_and_rounding(
    paper, ours, paper_trials, agrees
):
    assert compare("", paper, ours, paper_trials).agrees == agrees


def test_a_claim_in_words_needs_its_whole_interval():
    assert [positive("", trials(2, margin)).agrees for margin in (1, 3, 0)] == [True, False, False]


@pytest.mark.parametrize("agents", [3, 4, 5])
def test_the_closed_form_is_the_sum_in_equation_2(agents):
    listeners = [len(set(targets)) for targets in product(range(agents), repeat=agents)]
    assert equation2.pulls_per_arm(agents, agents) == pytest.approx(np.mean(listeners) / agents**2)


def test_equation_2_simulated_matches_the_formula():
    report = reproduce("equation2", Lab())
    formula, simulated = ([claim.ours for claim in report.claims[at::2]] for at in (0, 1))
    assert [each.value for each in simulated] == pytest.approx(formula, abs=0.002)
    assert all(row[2].value == pytest.approx(row[1], abs=0.002) for row in report.tables[0].rows)


@pytest.mark.parametrize("method", ["egreedy", "ucb", "thompson"])
def test_figure_1_listeners_learn_first_and_speakers_lag(method):
    listeners, speakers = (
        [claims("figure1")[f"{method}: {role}, step {at}"].ours.value for at in (10, 25, 50, 100)]
        for role in ("listeners", "speakers")
    )
    assert listeners == sorted(listeners) and speakers == sorted(speakers)
    assert listeners[0] > 0.65 and speakers[0] == pytest.approx(0.5, abs=0.03)
    assert listeners[-1] > speakers[-1] > 0.55
    assert claims("figure1")[f"{method}: listeners' lead, step 25"].agrees


def test_table_1_tells_the_papers_slip_from_its_data(monkeypatch):
    monkeypatch.setattr(table1, "TRIALS", 100)
    assert not claims("table1")["mean, random"].agrees
    assert claims("table1")["mean, random: authors' stored scores"].agrees
    assert claims("table1")["gain, P1 listens to P4"].ours.value > 200


def test_figure_2_tells_the_texts_skills_from_the_codes(monkeypatch):
    monkeypatch.setattr("match_tui.experiments.reproduce.grid.TRIALS", 300)
    text, code = (claims("figure2")[f"team, none, solved: {s}'s skills"] for s in ("text", "code"))
    assert (text.agrees, code.agrees) == (False, True)
    assert text.ours == pytest.approx((-25.897 - 12.851 + 2.777 + 5.328) / 4, abs=0.001)
    assert claims("restart")["team, random"].ours.value == pytest.approx(-9.3, abs=0.5)


def test_tables_2_and_3_say_where_the_paper_does_not_hold(monkeypatch):
    monkeypatch.setattr("match_tui.experiments.reproduce.reference.TRIALS", 500)
    noise = claims("table2")["prior, noise 0.8 less 0.1"]
    assert not noise.agrees
    assert noise.ours.value == pytest.approx(-14.73 + 11.15, abs=0.8)
    assert not claims("table3")["defies: thompson, all 5, good 1"].agrees
    assert claims("table3")["obeys: thompson, all 5, good 1"].ours.value == pytest.approx(
        -21.5, abs=1
    )


def test_fifty_episodes_are_played_with_the_bandits_kept(monkeypatch):
    monkeypatch.setattr(reference, "LONG_TRIALS", 100)
    report = reproduce("malicious", Lab())
    series = report.charts[0].groups
    defies, obeys = ([each.value for each in points.values()] for points in series.values())
    assert list(series["defies"]) == list(range(1, 51))
    assert report.claims[0].ours.value == pytest.approx(defies[-1] - defies[0])
    assert np.mean(defies[10:]) < np.mean(obeys[10:]) - 8


def test_the_kitchens_table_has_the_means_of_its_pairs(monkeypatch):
    small = {"COOKS": ("clockwise", "anticlockwise"), "METHODS": ("none", "obey"), "TRIALS": 3}
    for name, value in (small | {"LAYOUTS": ("ring", "cramped")}).items():
        monkeypatch.setattr(kitchen, name, value)
    monkeypatch.setattr("match_tui.envs.kitchen.HORIZON", 80)
    report = reproduce("kitchen", Lab(seed=2))

    def mean(method, layouts, *pairs):
        options = {"method": method, "episodes": 3, "seed": 2}
        played = (evaluate("kitchen", p, layout=each, **options) for each in layouts for p in pairs)
        return pytest.approx(np.mean([result.team_mean for [result] in played]))

    strangers = kitchen.COOKS, kitchen.COOKS[::-1]
    method, own, cross = report.tables[0].rows[0]
    assert own.value == mean(method, kitchen.LAYOUTS, *kitchen.COOKS)
    assert cross.value == mean(method, kitchen.LAYOUTS, *strangers) != own.value
    assert report.charts[0].groups["ring"]["obey"].value == mean("obey", ["ring"], *strangers)


def test_names_as_people_write_them():
    names = "Fig. 1", "figure-2", "TABLE_3", "eq2", "cartpole"
    assert [choose(name)[0] for name in names] == [
        "figure1",
        "figure2",
        "table3",
        "equation2",
        "table1",
    ]
    assert choose("all") == PAPER


def test_the_command_shows_and_writes_the_same_numbers_with_any_workers(cli, tmp_path):
    shown = cli("reproduce", "equation2", "--out", tmp_path / "a", "--jobs", 1).out
    cli("reproduce", "equation2", "--out", tmp_path / "b", "--jobs", 2)
    cli("reproduce", "equation2", "--out", tmp_path / "c", "--jobs", 1, "--seed", 1)
    a, b, c = ((tmp_path / name / "equation2.csv").read_text() for name in "abc")
    assert a == b != c
    row = next(csv.DictReader(a.splitlines()))
    assert (row["paper"], row["agrees"]) == ("0.235", "yes")
    assert float(row["ours"]) == pytest.approx(19 / 81)
    assert "3 agents, formula 0.235 0.235 exact yes" in " ".join(shown.split())
    page = (tmp_path / "a" / "equation2.md").read_text()
    assert "| 4 agents, formula | 0.170 | 0.171 | exact | no |" in page
    assert "(equation2-chart1.png)" in page
    assert (tmp_path / "a" / "equation2-chart1.png").read_bytes().startswith(b"\x89PNG")


def test_without_matplotlib_it_writes_the_rest_and_says_how_to_get_figures(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(figures, "find_spec", lambda name: None)
    assert "pip install matplotlib" in cli("reproduce", "eq2", "--out", tmp_path, "--jobs", 1).out
    assert {path.suffix for path in tmp_path.glob("equation2*")} == {".csv", ".md"}


def test_bad_input(cli, tmp_path):
    unknown = cli("reproduce", "table9")
    assert (unknown.status, "choose from all, figure1" in unknown.err) == (2, True)
    (tmp_path / "file").touch()
    blocked = cli("reproduce", "--out", tmp_path / "file" / "results")
    assert (blocked.status, blocked.out, "can't write" in blocked.err) == (2, "", True)


def test_only_the_same_command_writes_over_its_own_files(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "find_spec", lambda name: None)
    monkeypatch.setattr(equation2, "TRIALS", 20)
    command, page = ("reproduce", "eq2", "--out", tmp_path, "--jobs", 1), tmp_path / "equation2.md"
    (tmp_path / "equation2-notes.md").write_text("no file of ours has this name")
    page.write_text("mine")
    refused = cli(*command)
    assert (refused.status, refused.out, page.read_text()) == (2, "", "mine")
    page.unlink()
    assert [cli(*command).status for _ in range(2)] == [0, 0]
    assert "different command" in cli(*command, "--seed", 1).err
