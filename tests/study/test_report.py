import codecs
import shutil
import stat
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np
import pytest

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report import page
from match_tui.files import DRAFT
from match_tui.study.file import read_study
from match_tui.study.folder import Folder
from match_tui.study.participant import Answered, Timing
from match_tui.study.round import RoundSession
from match_tui.study.simulate import do_task, simulate, take_turn
from match_tui.traces import Trace
from tests.study.support import QUESTIONS, SHORT, contents, rows, seated, write_study

SAMPLE = Path(__file__).with_name("sample-1")
DESIGN = f"rounds = 2\n{SHORT.replace('none', 'obey')}\n[practice]\nmethod = 'none'\n{QUESTIONS}"


def simulated(tmp_path, text, count):
    study, out = read_study(write_study(tmp_path, text), simulated=True), Folder(tmp_path / "out")
    simulate(study, out, count)
    return study, out


def found(table, measure, label):
    (row,) = (row for row in table if list(row.values())[:2] == [measure, label])
    return list(row.values())[2:-1]


def games(out):
    """The steps of each participant's rounds under each method, from the traces alone."""
    steps = {}
    for path in sorted(out.path.glob("participants/simulated-*/round-[1-9].jsonl")):
        with Trace.open(path) as trace:
            steps.setdefault(trace[0].method, {}).setdefault(path.parent.name, []).append(trace[:])
    return steps


def test_means_and_paired_differences_are_over_participants(tmp_path, cli, no_figures):
    study, out = simulated(tmp_path, DESIGN, 6)
    with seated(study, out, "quitter") as quitter:
        for _ in range(3):
            do_task(study, quitter)
        take_turn(
            RoundSession(study.games[quitter.task.condition], [quitter], quitter.task), Random(0)
        )
        cli("study", "report", out.path)
        assert rows(out.path, "participants")[-1]["status"] == "playing"
    done = cli("study", "report", out.path)
    assert "SIMULATED" in done.out and "(6 of 7)" in done.out
    last = rows(out.path, "participants")[-1]
    assert (last["status"], last["at"]) == ("dropped out", "round 2, step 1")
    assert len(rows(out.path, "moves")) == 6 * 5 * 6 + 2 * 6 + 1

    def teams(rounds):
        return mean(agent.score for steps in rounds for agent in steps[-1].agents)

    def obeyed(rounds):
        turns = [s for steps in rounds for s in steps if any(c.listener == 0 for c in s.commands)]
        return mean(step.agents[0].followed != 0 for step in turns)

    played, means, differences = (
        games(out),
        *(rows(out.path, n) for n in ("conditions", "differences")),
    )
    for name, measure, most in ("team score", teams, np.inf), ("participant obeys", obeyed, 1):
        paper, other = (np.array([*map(measure, played[m].values())]) for m in ("thompson", "obey"))
        assert float(found(means, name, "paper")[1]) == pytest.approx(mean(paper))
        paired = [6, mean(other - paper), *np.clip(Estimate.paired(other, paper).ci95, -most, most)]
        assert [*map(float, found(differences, name, "quiet - paper"))] == pytest.approx(paired)

    trust = [row for row in rows(out.path, "answers") if row["question"] == "trust"]
    given = [
        int(r["answer"])
        for r in trust
        if r["condition"] == "paper" and r["participant"] != "quitter"
    ]
    assert float(found(means, "trust", "paper")[1]) == pytest.approx(sum(given) / 12)
    shares = [row for row in means if "obey" in row["measure"] and row["low"]]
    assert shares and all(0 <= float(row["low"]) < float(row["high"]) <= 1 for row in shares)
    hands = [row["answer"] for row in rows(out.path, "answers") if row["question"] == "hand"]
    assert float(found(means, "hand: Left", "(all)")[1]) == pytest.approx(hands.count("Left") / 6)


def test_agents_who_never_listen_never_obey(tmp_path, cli, no_figures):
    text = SHORT.replace("= 6", "= 30\nskills = [0, 0]").replace("thompson", "obey")
    _, out = simulated(tmp_path, text, 2)
    cli("study", "report", out.path)
    means = rows(out.path, "conditions")
    assert [found(means, "agents obey", name)[1] for name in ("paper", "quiet")] == ["1.0", "0.0"]
    assert {row["advice"] for row in rows(out.path, "moves") if row["condition"] == "quiet"} == {""}


def test_between_participants_a_pair_is_two_of_one_block(tmp_path, cli, no_figures):
    _, out = simulated(tmp_path, f"design = 'between'\n{SHORT}{QUESTIONS}", 5)
    cli("study", "report", out.path)
    by_seed = {}
    for row in rows(out.path, "rounds"):
        by_seed.setdefault(row["seed"], {})[row["condition"]] = float(row["team_score"])
    gains = [pair["quiet"] - pair["paper"] for pair in by_seed.values() if len(pair) == 2]
    pairs, difference, *_ = found(rows(out.path, "differences"), "team score", "quiet - paper")
    assert (int(pairs), float(difference)) == (2, pytest.approx(mean(gains)))
    assert {row["condition"] for row in rows(out.path, "answers")} == {"paper", "quiet"}


def test_free_text_stays_text_and_an_edited_report_is_kept(tmp_path, cli, no_figures):
    study = read_study(write_study(tmp_path, f"{SHORT}[questions.notes]\ntext = 'Well?'"))
    with seated(study, out := Folder(tmp_path / "out")) as participant:
        assert "Differences" not in cli("study", "report", out.path).out
        do_task(study, participant), do_task(study, participant)
        participant.record(Answered(Timing(0, 1.5), "notes", None, '=1+1,"\x1b[2J'))
    cli("study", "report", out.path)
    assert (out.path / "answers.csv").read_text().splitlines()[1] == (
        'p1,,,notes,"\'=1+1,""\\x1b[2J",1970-01-01T00:00:00.000+00:00,1.5,,False'
    )
    (out.path / "report.md").write_text("My notes")
    before = contents(out.path)
    assert cli("study", "report", out.path).status == 2
    assert contents(out.path) == before


def test_the_report_is_as_closed_as_the_logs_and_opens_in_excel(tmp_path, cli, no_figures):
    _, out = simulated(tmp_path, SHORT + QUESTIONS, 1)
    for logs, closed in (0o770, 0o007), (0o700, 0o077):
        (out.path / "participants").chmod(logs)
        cli("study", "report", out.path)
        made = [out.path / "report.md", *out.path.glob("*.csv")]
        assert len(made) == 7 and not any(stat.S_IMODE(p.stat().st_mode) & closed for p in made)
    assert all(path.read_bytes().startswith(codecs.BOM_UTF8) for path in made[1:])


def test_a_report_that_cannot_see_the_participants_is_refused(tmp_path, cli, monkeypatch):
    def closed(path):
        raise PermissionError(13, "Permission denied")

    _, out = simulated(tmp_path, SHORT, 1)
    monkeypatch.setattr(Path, "iterdir", closed)
    done = cli("study", "report", out.path)
    assert done.status == 2 and "participants': Permission denied" in done.err
    assert not list(out.path.glob("*.csv"))


def test_nothing_is_left_of_a_deleted_participant(tmp_path, cli, monkeypatch):
    def draw(outputs, chart, names):
        for name in names:
            outputs.write(name, b"simulated-1's bar")

    monkeypatch.setattr(page, "can_plot", lambda: True)
    monkeypatch.setattr(page, "save_figure", draw)
    _, out = simulated(tmp_path, SHORT + QUESTIONS, 1)
    cli("study", "report", out.path)
    for name in ("answers.csv", "figures/score.png"):  # as a killed report leaves them
        path = out.path / name
        shutil.copy(path, path.with_name(f"{DRAFT}-123-{path.name}"))
    shutil.rmtree(out.path / "participants" / "simulated-1")
    assert cli("study", "report", out.path).status == 0
    assert b"simulated-1" not in b"".join(contents(out.path).values())


@pytest.mark.parametrize(("design", "each"), [("within", 4), ("between", 2)])
def test_two_laptops_participants_all_count(tmp_path, cli, no_figures, design, each):
    study = read_study(write_study(tmp_path, f"design = '{design}'\n{SHORT}"))
    for name in ("a1", "a2", "b1", "b2"):
        with seated(study, Folder(tmp_path / name[0]), f"P{name[1]}") as participant:
            while participant.task:
                do_task(study, participant)
    out = tmp_path / "a"
    for path in tmp_path.glob("b/participants/*"):  # both laptops gave out the same ids
        shutil.copytree(path, out / "participants" / f"{path.name}-b")
    cli("study", "report", out)
    scores = [float(row["score"]) for row in rows(out, "rounds") if row["condition"] == "paper"]
    count, value, *_ = found(rows(out, "conditions"), "score", "paper")
    assert (int(count), float(value)) == (each, pytest.approx(mean(scores)))
    assert found(rows(out, "differences"), "score", "quiet - paper")[0] == str(each)


def test_a_question_named_score_is_kept_apart_from_the_score(tmp_path, cli, no_figures):
    asked = "[questions.score]\ntext = '?'\nafter = 'condition'\nscale = [0, 3]"
    _, out = simulated(tmp_path, f"rounds = 2\n{SHORT}{asked}", 1)
    cli("study", "report", out.path)
    (given,) = (row["answer"] for row in rows(out.path, "answers") if row["condition"] == "paper")
    means = rows(out.path, "conditions")
    assert float(found(means, "score (question)", "paper")[1]) == int(given)
    assert float(found(means, "score", "paper")[1]) < 0


def assert_reports_its_kept_tables(sample, out, cli):
    shutil.copytree(sample, out, ignore=shutil.ignore_patterns("*.csv"))
    assert cli("study", "report", out).status == 0
    for table in ("participants", "moves", "rounds", "answers"):
        for then, now in zip(rows(sample, table), rows(out, table), strict=True):
            assert then.items() <= now.items()


def test_the_kept_sample_gives_the_tables_that_it_gave(tmp_path, cli):
    out = tmp_path / "sample"
    assert_reports_its_kept_tables(SAMPLE, out, cli)
    for row in rows(out, "rounds"):
        with Trace.open(out / row["trace"]) as trace:
            assert trace[-1].agents[0].score == float(row["score"])
    assert (
        "![How far did you trust them?](figures/question-trust.png)"
        in (out / "report.md").read_text()
    )
    assert (out / "figures" / "score.pdf").read_bytes().startswith(b"%PDF")


def test_a_folder_of_the_old_adaptive_reports_whole_and_takes_nobody_new(
    tmp_path, cli, no_figures, monkeypatch
):
    sample, out = SAMPLE.with_name("sample-adaptive"), tmp_path / "sample"
    assert_reports_its_kept_tables(sample, out, cli)
    for row in rows(out, "rounds"):
        with Trace.open(out / row["trace"]) as trace:
            assert [step.step for step in trace] == [*range(int(row["steps"]) + 1)]
    before = contents(out)
    for name in ("p3", "newcomer"):
        done = cli("study", "run", out / "study.toml", "--out", out, "--participant", name)
        assert done.status == 2 and "match-tui 0.2.0 began" in done.err
    assert contents(out) == before


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("study.json", '"version": 1', '"version": 3', "upgrade match-tui"),
        ("study.json", '"rounds"', '"round"', "study.json' is damaged"),
        ("participants/p1/log.jsonl", '"played"', '"layed"', "log.jsonl' is damaged at line"),
        ("participants/p1/round-1.jsonl", '"step":2', '"step":', "is damaged at line 4"),
    ],
)
def test_damage_is_named(tmp_path, cli, no_figures, name, old, new, cause):
    shutil.copytree(SAMPLE, out := tmp_path / "sample", ignore=shutil.ignore_patterns("*.csv"))
    (out / name).write_text((out / name).read_text().replace(old, new))
    done = cli("study", "report", out)
    assert done.status == 2 and cause in done.err
