"""A study's folder. Reading it never runs code, and the report is made from these files alone.

study.json                       the plan, from the moment that the first participant enrols
participants/ID/log.jsonl        their enrolment, group, pages, commands and answers
participants/ID/round-N.jsonl    a trace, in which each of their turns also has its `timing`
participants/ID/browser          identifies the browser in which they enrolled, if they used one
"""

import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.files import Outputs, replacing
from match_tui.formats import Format
from match_tui.study.file import NAME, NAME_RULE, Study
from match_tui.study.participant import (
    LOG,
    Enrolled,
    Participant,
    Returned,
    Stopped,
    Timing,
    saving,
    sync_folder,
)
from match_tui.study.plan import Plan
from match_tui.traces.lines import whole_lines

FORMAT = Format("study", 2)
PLAN, PARTICIPANTS = "study.json", "participants"
RETURNING = "returning"  # the lock of a process that waits to take a participant over
HANGUP_SECONDS = 3  # for a process whose link has just dropped to end


class _Stored(Struct):
    format: str
    version: int
    plan: Plan


class Folder:
    """`browser` identifies the browser of this process's participant, if they use one."""

    def __init__(self, path: Path, browser: str | None = None) -> None:
        self.path, self.outputs, self.browser = path, Outputs(path, "study"), browser

    @property
    def has_begun(self) -> bool:
        return (self.path / PLAN).exists()

    def read_plan(self) -> Plan:
        return FORMAT.read_plan(self.path / PLAN, _Stored).plan

    def check(self, study: Study) -> None:
        """Refuse a folder that can't take this study's data, and fix the study's practice."""
        begun = self._begun_plan()
        study.fix_practice(begun)
        _refuse_change(begun or study.plan, study.plan)

    def begin(self, plan: Plan) -> Plan:
        """Store the plan, unless there is one already. Returns the stored one."""
        if begun := self._begun_plan():
            return begun
        with self.locked():
            if not self.has_begun:
                with replacing(self.path / PLAN) as draft:
                    stored = msgspec.json.encode(_Stored(FORMAT.name, FORMAT.version, plan))
                    draft.write_bytes(msgspec.json.format(stored) + b"\n")
        return self.read_plan()

    def enrolled(self) -> list[Path]:
        """Each participant's folder."""
        root = self.path / PARTICIPANTS
        try:  # `glob` would pass over a closed folder, and the report would lack its people
            found = sorted(root.iterdir()) if root.exists() else []
        except OSError as error:
            raise UserError(f"can't read {str(root)!r}: {error.strerror}") from None
        return [path for path in found if not path.is_file() and any(whole_lines(path / LOG))]

    def has(self, name: str) -> bool:
        return any(whole_lines(self._folder_of(name) / LOG))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps two processes from creating the plan, or from seating people, at the same time."""
        with saving(), FileLock(self.path / ".lock").acquire(poll_interval=0.005):
            yield

    @contextmanager
    def visit(self, plan: Plan, name: str, timing: Timing) -> Iterator[Participant]:
        """Enrol a participant or take them back, and keep any other process from being them."""
        folder = self._folder_of(name)
        _refuse_change(self.begin(plan), plan)
        with self.locked():
            folder.parent.mkdir(0o770, exist_ok=True)  # closed to the machine's other users
            folder.mkdir(exist_ok=True)
            self._tie_to_browser(name)
        with saving():
            for parent in () if plan.simulated else folder.resolve().parents[:3]:
                sync_folder(parent)
        with _taking_over(participant := Participant(plan, folder), name):
            participant.resume(folder / LOG)
            participant.refresh()
            if not participant.events:
                participant.record(Enrolled(timing, name))
            elif not participant.ending:
                participant.record(Returned(timing))
            yield participant

    def _begun_plan(self) -> Plan | None:
        self.outputs.claim()
        # In this order, since another process may be making the plan and then the participants.
        used, begun = (self.path / PARTICIPANTS).exists(), self.has_begun
        if used and not begun:
            raise Stopped(f"the folder has a `{PARTICIPANTS}` but no {PLAN}; give another --out")
        return self.read_plan() if begun else None

    def _tie_to_browser(self, name: str) -> None:
        """Let only one browser use an id, which anyone can type. Emptying the file frees the id."""
        path = self._folder_of(name) / "browser"
        known = path.read_text().strip() if path.exists() else None
        if self.browser in (None, known):
            return
        if known or (known is None and self.has(name)):
            raise Stopped(
                f"the id {name} is in use in another browser. Go on there, or ask the researcher"
            )
        with replacing(path) as draft:
            draft.write_text(f"{self.browser}\n")

    def _folder_of(self, name: str) -> Path:
        check_id(name)
        return self.path / PARTICIPANTS / name.lower()


def check_id(name: str) -> None:
    if not NAME.fullmatch(name):
        raise Stopped(f"bad participant {name[:60]!r}: {NAME_RULE}")


def _taking_over(participant: Participant, name: str) -> AbstractContextManager[object]:
    with saving():
        try:
            with participant.lock(RETURNING).acquire(timeout=HANGUP_SECONDS):
                return participant.lock().acquire(timeout=HANGUP_SECONDS)
        except Timeout:
            raise Stopped(
                f"{name} is already playing in another window. If that connection has dropped, "
                "try again in half a minute"
            ) from None


def _refuse_change(old: Plan, new: Plan) -> None:
    if difference := _difference(old, new):
        raise Stopped(f"the folder holds {difference}, or give a new --out")


def _difference(old: Plan, new: Plan) -> str:
    if old.simulated != new.simulated:
        held = "simulated" if old.simulated else "people's"
        return f"{held} data, and a simulation never shares a folder with people. Move it"
    if old.release != new.release:
        return f"a study that match-tui {old.release} began. Go on with that release"
    # As JSON, since the order of conditions and questions matters.
    then, now = (msgspec.to_builtins(replace(plan, fingerprints={})) for plan in (old, new))
    keys = [key for key in now if json.dumps(then[key]) != json.dumps(now[key])]
    changes = (
        [f"its {' and '.join(keys)} changed"]
        if keys
        else [earlier.change(new.fingerprints[name]) for name, earlier in old.fingerprints.items()]
    )
    change = re.sub(".*/", "", next(filter(None, changes), ""))  # a file's name without its path
    return change and f"the data of another study: {change}. Undo the change"
