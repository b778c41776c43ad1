import csv
from contextlib import contextmanager

from match_tui.study.lobby import IN_LOBBY, meet
from match_tui.study.participant import Arrived, Timing
from match_tui.study.schedule import Meet
from match_tui.study.simulate import do_task

SMALLEST = """
scenario = "gridworld"
human = 1

[conditions.paper]
method = "thompson"

[conditions.quiet]
method = "none"
"""
SHORT = "max_steps = 6\n" + SMALLEST
QUESTIONS = """
[questions.trust]
after = "round"
text = "How far did you trust them?"
scale = 5
ends = ["not at all", "fully"]

[questions.hand]
text = "Which hand did you use?"
choices = ["Left", "Right"]

[questions.notes]
text = "Anything else?"
"""


def write_study(folder, text=SHORT, **pages):
    for name, page in pages.items():
        (folder / f"{name}.md").write_text(page, encoding="utf-8")
    named = "".join(f'{name} = "{name}.md"\n' for name in pages)
    (path := folder / "study.toml").write_text(text + (named and f"\n[pages]\n{named}"), "utf-8")
    return path


@contextmanager
def seated(study, out, name="p1"):
    """A participant who has done all that comes before the lobby, and waits there if they must."""
    with out.visit(study.plan, name, Timing.now()) as participant:
        while not participant.seating and participant.task != Meet():
            do_task(study, participant)
        with participant.lock(IN_LOBBY):
            if not participant.seating:
                participant.record(Arrived(Timing.now()))
                meet(out, participant)
            yield participant


def rows(folder, table):
    with (folder / f"{table}.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
