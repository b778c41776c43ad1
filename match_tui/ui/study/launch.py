"""Prepares a study once, and then runs each participant's course on a terminal."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from match_tui.study.file import Study, read_study
from match_tui.study.folder import Folder, check_id
from match_tui.study.participant import Failed, Stopped, Timing
from match_tui.text import printable
from match_tui.ui.screen import show
from match_tui.ui.study.course import Course, Outcome
from match_tui.ui.study.viewer import StudyViewer
from match_tui.ui.terminal.device import Terminal


class Prepared(NamedTuple):
    study: Study
    folder: Folder


def prepare_study(file: Path, out: Path) -> Prepared:
    """Do all the work that participants can share. The process may be forked afterwards."""
    study, folder = read_study(file), Folder(out)
    folder.check(study)
    study.practise()
    return Prepared(study, folder)


def run_course(prepared: Prepared, name: str, ascii: bool = False) -> Outcome | None:
    """Take the participant `name` through the study, on this process's terminal.

    Returns None if they leave before an ending; the same name then resumes. Any failure is raised
    as `Stopped`, a `UserError` whose message the participant may read.
    """
    check_id(name)
    if not (os.isatty(0) and os.isatty(1)):
        raise Stopped("a study needs a terminal; over SSH, use `ssh -t`, and allow the key a pty")
    with Course(*prepared, name) as course, _hiding_errors(course):
        course.resume()
        with Terminal(ascii, reports_focus=True) as terminal:
            show(StudyViewer(course, terminal), terminal)
    with suppress(OSError):  # the terminal may be gone
        if course.outcome:  # again, since text can't be selected while the screen has the mouse
            for words, value in course.outcome.directions:
                print(words, printable(value), flush=True)
        elif course.participant:
            print("Your progress is saved. Come back the same way to go on.", flush=True)
    return course.outcome


@contextmanager
def _hiding_errors(course: Course) -> Iterator[None]:
    """An error's own message may name a policy, a path or the condition."""
    try:
        yield
    except Stopped:
        raise
    except Exception:
        if course.participant:
            course.participant.record(Failed(Timing.now(), traceback.format_exc()))
        raise Stopped(
            "the study has stopped because of a technical problem. Your progress is saved. "
            "Please tell the researcher"
        ) from None
