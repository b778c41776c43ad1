"""Opens a study's screen for one participant."""

import os
from contextlib import suppress

from match_tui.core.errors import UserError
from match_tui.study.file import Study
from match_tui.study.folder import Folder, check_id
from match_tui.ui.launch import show
from match_tui.ui.study.course import Course
from match_tui.ui.study.viewer import StudyViewer
from match_tui.ui.terminal.device import Terminal


def open_study(study: Study, folder: Folder, name: str, ascii: bool) -> None:
    check_id(name)
    folder.check(study.plan)
    if not (os.isatty(0) and os.isatty(1)):
        raise UserError("a study needs a terminal; over SSH, use `ssh -t`, and allow the key a pty")
    with Course(study, folder, name) as course, Terminal(ascii) as terminal:
        show(StudyViewer(course, terminal), terminal)
    if course.participant and course.participant.task:
        with suppress(OSError):  # the terminal may be gone
            print("All until now is saved. Come back the same way to go on.", flush=True)
