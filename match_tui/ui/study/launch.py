"""Prepares a study once, and then runs each participant's course on a terminal."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from match_tui.core.errors import UserError
from match_tui.scenarios.team import make_minds
from match_tui.study.file import Study, read_study
from match_tui.study.folder import Folder, check_id
from match_tui.study.plan import Ending, Reason
from match_tui.ui.screen import show
from match_tui.ui.study.course import Course
from match_tui.ui.study.viewer import StudyViewer
from match_tui.ui.terminal.device import Terminal


class Prepared(NamedTuple):
    study: Study
    folder: Folder


class Outcome(NamedTuple):
    reason: Reason
    code: str | None
    redirect: str | None  # an http or https address


def prepare_study(file: Path, out: Path) -> Prepared:
    """Do all the work that participants can share. The process may be forked afterwards.

    The agents of every condition practise now, so that no later wait reveals a round's condition.
    """
    study, folder = read_study(file), Folder(out)
    folder.check(study.plan)
    for game in study.games.values():
        make_minds(game.scenario, game.settings)
    return Prepared(study, folder)


def run_course(prepared: Prepared, name: str, ascii: bool = False) -> Outcome | None:
    """Take the participant `name` through the study, on this process's terminal.

    Returns None if they leave before an ending; the same name then resumes. The message of a
    `UserError` from here may be shown to the participant.
    """
    check_id(name)
    if not (os.isatty(0) and os.isatty(1)):
        raise UserError("a study needs a terminal; over SSH, use `ssh -t`, and allow the key a pty")
    with Course(*prepared, name) as course, Terminal(ascii) as terminal:
        show(StudyViewer(course, terminal), terminal)
    if course.reason:
        ending = course.plan.endings.get(course.reason, Ending())
        return Outcome(course.reason, ending.code, ending.redirect)
    if course.participant:
        with suppress(OSError):  # the terminal may be gone
            print("Your progress is saved. Come back the same way to go on.", flush=True)
    return None
