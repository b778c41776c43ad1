"""A study's folder. Reading it never runs code, and the report is made from these files alone.

study.json                       the plan, from the moment that the first participant enrols
participants/ID/log.jsonl        their enrolment, pages, commands and answers
participants/ID/round-N.jsonl    a trace, in which each of their turns also has its `timing`
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from match_tui.core.errors import UserError
from match_tui.files import Outputs, replacing
from match_tui.formats import Format
from match_tui.study.file import NAME, NAME_RULE
from match_tui.study.journal import Journal, saving
from match_tui.study.log import Enrolled, Returned, Timing
from match_tui.study.participant import LOG, Participant
from match_tui.study.plan import Plan

FORMAT = Format("study", 1)
PLAN, PARTICIPANTS = "study.json", "participants"
LOCK, WAITING = ".lock", ".waiting"  # the second is there while a process waits for the first
HANGUP_SECONDS = 3  # for a process whose link has just dropped to end


class _Stored(Struct):
    format: str
    version: int
    plan: Plan


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.outputs = path, Outputs(path, "study")

    def __str__(self) -> str:
        return repr(str(self.path))

    def read_plan(self) -> Plan:
        return FORMAT.read_plan(self.path / PLAN, _Stored).plan

    def check(self, plan: Plan) -> None:
        """Refuse a folder that can't take this study's data. Participants may see the message."""
        self.outputs.claim()
        # In this order, since another process may be making the plan and then the participants.
        used, planned = ((self.path / name).exists() for name in (PARTICIPANTS, PLAN))
        if used and not planned:
            raise UserError(f"{self} has a `{PARTICIPANTS}` but no {PLAN}; give another --out")
        if planned and (difference := _difference(self.read_plan(), plan)):
            raise UserError(f"{self} holds {difference}, or give a new --out")

    def participants(self, plan: Plan) -> list[Participant]:
        found = (Participant(plan, *each) for each in self._enrolments().items())
        return sorted(found, key=lambda participant: participant.place)

    def has(self, name: str) -> bool:
        return _enrolment(self._folder_of(name)) is not None

    @contextmanager
    def visit(self, plan: Plan, name: str, timing: Timing) -> Iterator[Participant]:
        """Enrol a participant or take them back, and keep any other process from being them."""
        folder = self._folder_of(name)
        with saving(), FileLock(self.path / LOCK):
            self.check(plan)
            if not (self.path / PLAN).exists():
                with replacing(self.path / PLAN) as draft:
                    stored = msgspec.json.encode(_Stored(FORMAT.name, FORMAT.version, plan))
                    draft.write_bytes(msgspec.json.format(stored) + b"\n")
            folder.parent.mkdir(0o770, exist_ok=True)  # closed to the machine's other users
            folder.mkdir(exist_ok=True)
        with _locking(folder, name):
            log = Journal(folder / LOG, durable=not plan.simulated)
            log.resume()
            returned = enrolment = _enrolment(folder)
            if enrolment is None:
                with saving(), FileLock(self.path / LOCK):
                    enrolment = Enrolled(timing, name, self._free_place())
                    log.append(msgspec.json.encode(enrolment) + b"\n")
            participant = Participant(plan, folder, enrolment)
            if returned and participant.task:
                participant.record(Returned(timing))
            yield participant

    def is_playing(self, participant: Participant) -> bool:
        try:
            with FileLock(participant.folder / LOCK, timeout=0):
                return False
        except OSError as error:  # another one if the folder is read-only
            return isinstance(error, Timeout)

    def is_awaited(self, name: str) -> bool:
        """Whether the participant is trying to come back in another process."""
        return (self._folder_of(name) / WAITING).exists()

    def _enrolments(self) -> dict[Path, Enrolled]:
        folders = (log.parent for log in self.path.glob(f"{PARTICIPANTS}/*/{LOG}"))
        return {folder: found for folder in folders if (found := _enrolment(folder))}

    def _free_place(self) -> int:
        """The lowest, so that a newcomer stands in for one whose folder was removed."""
        taken = {enrolment.place for enrolment in self._enrolments().values()}
        return next(place for place in count() if place not in taken)

    def _folder_of(self, name: str) -> Path:
        check_id(name)
        return self.path / PARTICIPANTS / name.lower()


def check_id(name: str) -> None:
    if not NAME.fullmatch(name):
        raise UserError(f"bad participant {name[:60]!r}: {NAME_RULE}")


def _enrolment(folder: Path) -> Enrolled | None:
    first = Journal(folder / LOG).read(partial(msgspec.json.decode, type=Enrolled), stop=1)
    return first[0] if first else None


def _locking(folder: Path, name: str) -> AbstractContextManager[object]:
    """The system lifts the lock however the process ends."""
    with saving():
        try:
            (folder / WAITING).touch()
            return FileLock(folder / LOCK).acquire(timeout=HANGUP_SECONDS)
        except Timeout:
            raise UserError(
                f"{name} is already playing in another terminal. If that link has dropped, "
                "try again in half a minute"
            ) from None
        finally:
            (folder / WAITING).unlink(missing_ok=True)


def _difference(old: Plan, new: Plan) -> str:
    if old.simulated != new.simulated:
        held = "simulated" if old.simulated else "people's"
        return f"{held} data, and a simulation never shares a folder with people. Move it"
    if old.release != new.release:
        return f"a study that match-tui {old.release} began. Go on with that release"
    # As JSON, since the order of conditions and questions matters.
    then, now = (map(msgspec.json.encode, msgspec.structs.astuple(plan)) for plan in (old, new))
    parts = zip(Plan.__struct_fields__, then, now, strict=True)
    keys = [key for key, before, after in parts if before != after and key != "fingerprints"]
    changes = (
        [f"its {' and '.join(keys)} changed"]
        if keys
        else [earlier.change(new.fingerprints[name]) for name, earlier in old.fingerprints.items()]
    )
    change = next(filter(None, changes), "")
    return change and f"the data of another study: {change}. Undo the change"
