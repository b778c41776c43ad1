"""Runs the commands and the code of every page, in order, in an empty folder.

A `text` block that directly follows such a block shows what it prints, or some lines of that.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```$(?:\n+```text\n(.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def name(page):
    return page.name


def programs(kind, text):
    """What a block says to run: its Python code, or the words of each shell command."""
    if kind == "python":
        return [text]
    lines = text.replace("\\\n", "").splitlines() if kind == "sh" else []
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a program in a process of its own, checks that it succeeds, and returns its output."""
    logs = tmp_path_factory.mktemp("logs")
    stdout, stderr = logs / "stdout", logs / "stderr"
    runner = [sys.executable, "-P", ROOT / "tests" / "docs_runner.py"]
    with Popen(runner, stdin=PIPE, stdout=PIPE, text=True) as parent:

        def run(folder, program):
            request = [folder, dict(os.environ), stdout, stderr, program]
            print(json.dumps(request, default=str), file=parent.stdin, flush=True)
            status, errors = int(parent.stdout.readline()), stderr.read_text("utf-8")
            assert status == 0 and "Traceback" not in errors, f"{program}\n{errors}"
            return stdout.read_text("utf-8")

        yield run


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(programs(*block[1:3]) for block in blocks(p))], ids=name
)
def test_the_commands_and_code_of_a_page_run(page, run, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for file, kind, text, output in blocks(page):
        if file:
            (tmp_path / file).write_text(text, encoding="utf-8")
        elif to_run := programs(kind, text):
            printed = "".join(run(tmp_path, program) for program in to_run)
            assert not lines_missing(output, printed), printed


@pytest.mark.parametrize(
    ("kind", "text", "error"),
    [("python", "assert 1 == 2", "AssertionError"), ("sh", "match-tui rnu", "did you mean run")],
)
def test_a_block_that_fails_is_noticed(kind, text, error, run, tmp_path):
    with pytest.raises(AssertionError, match=error):
        run(tmp_path, *programs(kind, text))


def lines_missing(shown, printed):
    """The lines of `shown` that weren't printed in that order. Blank space doesn't matter."""
    printed = (line.split() for line in printed.splitlines())
    return [line for line in shown.splitlines() if line.strip() and line.split() not in printed]


def test_shown_output_must_have_been_printed():
    [(_, _, code, shown)] = BLOCK.findall("```sh\nseq 3\n```\n\n```text\n1\n  3\n```")
    assert (code, lines_missing(shown, "1\n2\n3")) == ("seq 3\n", [])
    assert lines_missing(shown, "3\n1") == lines_missing(shown, "1\n30") == ["  3"]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_page_names_each_file_that_its_commands_use(page):
    """A reader doesn't see the comment that tells this test where to save a block."""
    prose = BLOCK.sub("", page.read_text("utf-8"))
    code = "".join(text for _, _, text, _ in blocks(page))
    used = [file for file, *_ in blocks(page) if file and Path(file).stem in code]
    assert [file for file in used if f"`{file}`" not in prose] == []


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
