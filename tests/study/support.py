import csv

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


def rows(folder, table):
    with (folder / f"{table}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
