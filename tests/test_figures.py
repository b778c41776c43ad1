"""The manual's figures, against the seeded commands that it says they come from."""

import re
from pathlib import Path

import pytest

from match_tui.experiments.reproduce import reproduce
from match_tui.experiments.reproduce.adaptive import cases
from match_tui.experiments.reproduce.adaptive.worlds import BUILT_IN
from match_tui.experiments.reproduce.lab import Lab

ROOT = Path(__file__).parent.parent
METHODS = "none", "thompson", "adaptive", "oracle"


def read(page):
    return (ROOT / page).read_text("utf-8").replace("−", "-")


def rows(page):
    lines = re.findall(r"^\| (.*) \|$", read(page), re.MULTILINE)
    return {name: cells for name, *cells in (line.split(" | ") for line in lines)}


def like(quoted, value):
    """`value`, to as many decimals as `quoted` has."""
    return f"{value:.{len(quoted.partition('.')[2])}f}"


@pytest.mark.parametrize("name", ["grid", "reference", "malicious"])
def test_the_scores_of_adaptive(name):
    (case,) = (case for case in BUILT_IN if case.name == name)
    scores = cases.scores(Lab(), [case], METHODS)[0][0].mean(axis=(1, 2))
    assert rows("docs/adaptive.md")[name] == [f"{score:.2f}" for score in scores]
    if name == "grid":
        headline = re.search(r"On the paper's grid(.*?)oracle", read("README.md"), re.DOTALL)[1]
        assert re.findall(r"[+-]\d+\.\d", headline) == [f"{score:+.1f}" for score in scores]


@pytest.mark.parametrize(
    ("experiment", "starts"),
    [
        ("figure1", "Generic"),
        ("figure2", "Grid"),
        ("table2", "Reference"),
        ("table3", "A good agent"),
        ("equation2", "Equation"),
    ],
)
def test_the_papers_numbers_beside_ours(experiment, starts):
    quoted = [cells for name, cells in rows("docs/reproduce.md").items() if name.startswith(starts)]
    claims = reproduce(experiment, Lab()).claims
    assert quoted
    for paper, ours, verdict in quoted:
        assert (paper, ours, verdict == "yes") in [
            (claim.paper, like(ours, getattr(claim.ours, "value", claim.ours)), claim.agrees)
            for claim in claims
        ]
