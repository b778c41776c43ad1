import pytest

from match_tui.core.errors import UserError
from match_tui.envs.kitchen_layout import Layout
from match_tui.scenarios import load_settings

CLEAN = "XXPXX\nO  2O\nX1  X\nXDXSX\n"


def build(tmp_path, text):
    (tmp_path / "mine.txt").write_bytes(text.encode())
    return load_settings("kitchen", {"layout": "mine.txt"}, tmp_path).build()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.lower().rstrip(),
        "\n\n" + CLEAN.replace("\n", " \t\n\n"),
        "XXPXX\n    O  2O\n    X1  X\n\tXDXSX",
        "".join(f"  {row}\n" for row in CLEAN.splitlines()),
        CLEAN.replace(" ", "."),
        CLEAN.replace(" ", "\xa0"),
    ],
)
def test_a_layout_as_people_type_it(tmp_path, text):
    layout = build(tmp_path, text).world.layout
    assert layout.rows == ("XXPXX", "O   O", "X   X", "XDXSX")
    assert [layout.floor[cell] for cell in layout.starts] == [(2, 1), (1, 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("XXPXX\nO  2O\nX1 X\nXDXSX", "ragged: row 3 has 4 cells, row 1 has 5"),
        ("XXPXX\nO  2O\nX1   X\nXDXSX", "ragged: row 3 has 6 cells, row 1 has 5"),
        ("XXP X\nO  2O\nX1  X\nXDXSX", "open at row 1, column 4"),
        ("XXPXX\nO  2O\n 1  X\nXDXSX", "open at row 3, column 1"),
        ("XXPXX\nO  2O\nX1   \nXDXSX", "open at row 3, column 5"),
        ("XXPXX\nO  2O\nX   X\nXD1SX", "open at row 4, column 3"),
        (CLEAN.replace("P", "T"), "unknown character 'T' at row 1, column 3"),
        (CLEAN.replace("P", "X"), "has no pot"),
        (CLEAN.replace("O", "X"), "has no onions"),
        (CLEAN.replace("D", "X"), "has no dishes"),
        (CLEAN.replace("S", "X"), "has no serving hatch"),
        (CLEAN.replace("2", " "), "has no start for cook 2"),
        (CLEAN.replace("O ", "O1"), "a second start for cook 1 at row 3, column 2"),
        ("PXXXX\nO  2O\nX1  X\nXDXSX", "no cook can reach the pot at row 1, column 1"),
        ("XOXXPX\nD1XX2S\nXXXXXX", "no soup can be made .* the pot at row 1, column 5"),
        ("XDSX\nO12P\nXDSX", "no soup can be made"),  # the two can never pass each other
        ("X" * 21 + "\n" + CLEAN, "over the limit of 20 rows and 20 columns"),
        (CLEAN * 10_000, "over the limit of 20 rows"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_layout_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        build(tmp_path, text)


def test_cooks_who_can_never_pass_each_other_may_hand_things_over():
    assert Layout("XDXSX\nO1 2P\nXXXXX").fills.tolist()[1][1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layout": "rink"}, "can't read 'rink'.* are cramped, asymmetric"),
        ({"layout": "."}, "can't read"),
        ({"cooks": "passer,chef"}, "unknown cook 'chef'; choose from clockwise"),
        ({"cooks": "passer,passer,passer"}, "two cooks, not 3"),
        ({"cooks": "passer,"}, "unknown cook ''"),
        ({"policy": ["passer", "chef:.5"]}, "unknown cook 'chef'; .* module:callable"),
        ({"policy": ["passer"] * 3}, "2 seats, but 3 policies"),
        ({"policy": "random", "cooks": "passer"}, "cooks or policies, not both"),
        ({"seats": [{"policy": "passer", "command": "a:b"}]}, "gives its own commands"),
        *(({"cooks": f"passer:{bad}"}, "a skill is from 0 to 1") for bad in ("2", "nan", "x", "")),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_built(options, cause):
    with pytest.raises(UserError, match=cause):
        load_settings("kitchen", options)
