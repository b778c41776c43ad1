import pytest

QUICK = (
    "run",
    "gridworld",
    "--episodes",
    "20",
    "--method",
    "thompson",
    "--max-steps",
    "30",
    "--json",
)
CLEAN = b"S.o\n.#.\n..E\n"


@pytest.fixture
def run_map(cli, tmp_path):
    def run(content, *more):
        (tmp_path / "map.txt").write_bytes(content)
        return cli(*QUICK, "--map", tmp_path / "map.txt", *more)

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.swapcase(),
        CLEAN.replace(b"\n", b" \t\n"),
        b"\n  \n" + CLEAN + b"\n\n",
        CLEAN.rstrip(),
    ],
)
def test_a_map_as_people_save_it_reads_as_the_clean_one(run_map, content):
    clean = run_map(CLEAN)
    assert clean.status == 0
    assert run_map(content) == clean != run_map(b"S..\n.#.\n..E\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"S..\n..\n..E", "row 2 has 2 cells"),
        (b"S..\n.x.\n..E", "'x' at row 2, column 2"),
        (b"S\x1b[2J.E", r"'\x1b' at row 1, column 2"),
        (b"...\n..E", "no start"),
        (b"S.S\n..E", "2 start"),
        (b"S..", "no exit"),
        (b"S#E", "unreachable"),
        (b"\n\n", "empty"),
        (b"S" + b"." * 300 + b"E", "limit of 256"),
        (b"." * 2_000_000, "limit"),
        (b"S.\xe9E", "UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_map_is_refused_with_the_cause(run_map, content, cause):
    finished = run_map(content)
    assert (finished.status, finished.out) == (2, "")
    assert cause in finished.err
    assert "\x1b" not in finished.err


def test_pits_that_restart_can_cut_off_the_exit(run_map):
    assert run_map(b"SoE").status == 0
    assert "unreachable" in run_map(b"SoE", "--pits", "restart").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--map", "[bold]nowhere.txt"], "can't read '[bold]nowhere.txt'"),
        (["--skills", "nan,1"], "skills"),
        (["--skills", "0.5,1.5"], "skills"),
        (["--skills", "0.5"], "skills"),
        (["--skills", ",".join("1" * 17)], "16"),
        (["--method", "thomson"], "unknown method 'thomson'"),
        (["--method", "none/ucb"], "2 methods for 4 seats"),
        (["--pits", "lava"], "restart, slip"),
        (["--critic", "best"], "unknown critic"),
        (["--seed", "-1"], "seed"),
        (["--reward-scale", "0"], "reward-scale"),
        (["--experience-strength", "inf"], "experience-strength"),
        (["--episodes", "0"], "episodes"),
        (["--shots", "0"], "shots"),
        (["--max-steps", "0"], "max-steps"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause(cli, arguments, cause):
    finished = cli(*QUICK, *arguments)
    assert (finished.status, finished.out) == (2, "")
    assert cause in finished.err


def test_numbers_may_be_typed_as_python_reads_them(cli):
    typed = cli(*QUICK, "--skills", " .5, +1.", "--seed", "007")
    assert typed.status == 0
    assert typed == cli(*QUICK, "--skills", "0.5,1", "--seed", "7")
