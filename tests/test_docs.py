"""Runs the commands and the code of every page, in order, in an empty folder.

A `text` block that directly follows such a block shows what it prints, or some lines of that.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```$(?:\n+```text\n(.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def name(page):
    return page.name


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(kind in RUNNERS for _, kind, *_ in blocks(p))], ids=name
)
def test_the_commands_and_code_of_a_page_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for file, kind, text, output in blocks(page):
        if file:
            (tmp_path / file).write_text(text, encoding="utf-8")
        elif kind in RUNNERS:
            finished = subprocess.run(
                [*RUNNERS[kind], text],
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert finished.returncode == 0, f"{text}\n{finished.stderr}"
            assert "Traceback" not in finished.stderr
            assert not lines_missing(output, finished.stdout), finished.stdout


def lines_missing(shown, printed):
    """The lines of `shown` that weren't printed in that order. Blank space doesn't matter."""
    printed = (line.split() for line in printed.splitlines())
    return [line for line in shown.splitlines() if line.strip() and line.split() not in printed]


def test_shown_output_must_have_been_printed():
    [(_, _, code, shown)] = BLOCK.findall("```sh\nseq 3\n```\n\n```text\n1\n  3\n```")
    assert (code, lines_missing(shown, "1\n2\n3")) == ("seq 3\n", [])
    assert lines_missing(shown, "3\n1") == lines_missing(shown, "1\n30") == ["  3"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text("utf-8"))):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
