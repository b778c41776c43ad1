"""The guide to debugging, followed key by key: what it quotes must be on the screen."""

import re
from pathlib import Path

from tests.play.support import start

GUIDE = Path(__file__).parents[2] / "docs" / "debugging.md"
KEYS = [
    ["r"],
    ["b", *"4 follows 1", "enter", "g", "2", "enter", "r", "w"],
    [",", ","],
    ["g", *"17", "enter", "i", *"4 follows nobody", "enter", "b", "enter", "r"],
    ["x", "C", *"none", "enter", "g", *"60", "enter"],
]


def test_the_guide_quotes_the_real_screen():
    person = start(method="adaptive", seed=22)
    quotes = re.findall(r"```text\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    quotes += re.findall(r"agent 4 scores (\S+)\. ", GUIDE.read_text())
    for keys, quote in zip(KEYS, quotes, strict=True):
        for key in keys:
            person.press(key)
        for line in quote.splitlines():
            person.sees(line.strip())
