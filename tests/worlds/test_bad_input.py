import pytest


def assert_refused(finished, cause):
    assert (finished.status, finished.out) == (2, "")
    assert cause in finished.err
    assert "Traceback" not in finished.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 1 2\n1 0 2", "isn't square: it has 2 rows, and row 1 has 3 numbers"),
        ("0 1\n1", "row 2 has 1 number"),
        ("0 1\nnan 0", "'nan' at row 2, column 1"),
        ("0 -inf\n1 0", "'-inf' at row 1, column 2"),
        ("0,,1\n1,0,1\n1,1,0", "'' at row 1, column 2"),
        ("a b\n0 1\n1 0", "'a' at row 1, column 1"),
        ("0 \x1b[31m\n1 0", "\\x1b"),
        ("0,#N/A\n1,0", "'#N/A' at row 1, column 2"),
        ("0\t1,500\n1\t0", "'1,500' at row 1, column 2"),
        ("", "and has 0"),
        ("0", "and has 1"),
        ("0\n" * 65, "2 to 64 agents, and has 65"),
    ],
)
def test_a_bad_matrix(cli, tmp_path, text, cause):
    path = tmp_path / "matrix.txt"
    path.write_text(text)
    assert_refused(cli("run", "generic", "--matrix", path), cause)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run reference --noise -0.1", "bad noise '-0.1'"),
        ("run reference --noise nan", "bad noise 'nan'"),
        ("run cartpole --listener 5", "bad listener '5'"),
        ("run cartpole --speaker 0", "bad speaker '0'"),
        ("run cartpole --noise 0.1", "cartpole has no option 'noise'"),
        ("run generic --malicious", "generic has no option 'malicious'"),
        ("run reference --skills 0,1", "reference has no option 'skills'"),
        ("reference --listener 2", "--listener"),
        ("run generic --matrix missing.txt", "missing.txt"),
        ("run generic --critic own", "unknown critic 'own'"),
        ("run cartpole --critic own", "unknown critic 'own'"),
    ],
)
def test_a_bad_option(cli, arguments, cause):
    assert_refused(cli(*arguments.split()), cause)
