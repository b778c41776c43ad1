"""The guides, followed key by key: what they quote must be on the screen."""

import re
from pathlib import Path

from tests.play.support import start

DOCS = Path(__file__).parents[2] / "docs"
QUOTE = re.compile(r"```text\n(.*?)```", re.DOTALL)
KEYS = [
    ["r"],
    ["home", "b", *"4 advantage < -0.5", "enter", "r", "w"],
    [",", ","],
    ["escape", "g", "9", "enter", "i", *"4 follows nobody", "enter", "b", "enter", "r"],
    ["x", "C", *"none", "enter", "g", *"60", "enter"],
]


def test_the_guide_to_debugging_quotes_the_real_screen():
    person, guide = start(method="adaptive", seed=137), (DOCS / "debugging.md").read_text()
    quotes = QUOTE.findall(guide) + re.findall(r"agent 4 scores (\S+)\. ", guide)
    for keys, quote in zip(KEYS, quotes, strict=True):
        for key in keys:
            person.press(key)
        for line in quote.splitlines():
            person.sees(line.strip())


def test_the_guide_to_playing_quotes_the_real_inbox():
    (quote,) = QUOTE.findall((DOCS / "playing.md").read_text())
    assert quote in start(human=0).press(*["shift+down", "right"] * 3).text
