"""Forms groups and gives them places. It has no server: each process reads the others' logs.

Every decision is made under the folder's lock, from the logs as they are then. So nobody is seated
twice, or both seated and sent away.
"""

import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from match_tui.core.errors import UserError
from match_tui.study.folder import Folder
from match_tui.study.participant import Arrived, Ended, Participant, Seated, Timing
from match_tui.study.plan import Plan
from match_tui.study.schedule import Meet, size_of

IN_LOBBY = "lobby"  # the lock that a participant holds while they can be seated


class Group(NamedTuple):
    name: str
    place: int
    size: int
    members: list[Participant]  # fewer than `size` if someone's data has been deleted

    @property
    def counts(self) -> bool:
        """Whether its results are compared: all played every round, and none failed the checks."""
        done = (each.has_played_all and each.ending != "failed_check" for each in self.members)
        return sum(done) == self.size

    @property
    def holds_place(self) -> bool:
        """Whether it counts, or may yet."""
        staying = (each.has_played_all or not has_dropped_out(each) for each in self.members)
        failed = any(each.ending == "failed_check" for each in self.members)
        return sum(staying) == self.size and not failed


def groups_of(people: Iterable[Participant]) -> list[Group]:
    """In the order in which they were formed."""
    seated = sorted(((each.seating, each) for each in people if each.seating), key=_seated_at)
    members = defaultdict[tuple[str, int], list[Participant]](list)
    for seating, each in seated:
        members[seating.group, seating.place].append(each)
    return [
        Group(name, place, size_of(found[0].plan, place), found)
        for (name, place), found in members.items()
    ]


def has_dropped_out(participant: Participant) -> bool:
    """Whether they have reached an ending, or have been away for too long."""
    away = time.time() - participant.events[-1].timing.time > participant.plan.dropout_timeout
    return bool(participant.ending) or (away and not participant.holds())


def meet(folder: Folder, me: Participant, give_up: bool = False) -> None:
    """Seat as many groups as the waiting people fill. With `give_up`, it is `me`'s last try."""
    with folder.locked():
        people = list(_readable(folder, me.plan))
        waiting = [each for each in people if each.task == Meet() and each.holds(IN_LOBBY)]
        waiting.sort(key=_arrived_at)
        taken = Counter(group.place for group in groups_of(people) if group.holds_place)
        while (size := size_of(me.plan, place := _free_place(me.plan, taken))) <= len(waiting):
            name, timing = secrets.token_hex(4), Timing.now()
            for member in range(size):
                waiting.pop(0).record(Seated(timing, name, place, member))
            taken[place] += 1
        me.refresh()
        if give_up and me.task == Meet():
            me.record(Ended(Timing.now(), "no_partner"))


def group_of(folder: Folder, me: Participant) -> Group:
    with folder.locked():  # so that the group is either seated whole, or never will be
        groups = groups_of(_readable(folder, me.plan))
    return next(group for group in groups if me.seating and group.name == me.seating.group)


def _free_place(plan: Plan, taken: Counter[int]) -> int:
    """The first place that is empty, or that has fewer groups than another of its block.

    A place has two groups if one came back after its place had been refilled. The block's other
    places then get a second group too, which restores the balance.
    """
    size = len(plan.compared)
    blocks = (range(first, first + size) for first in count(0, size))
    return next(
        place
        for block in blocks
        for place in block
        if taken[place] < max(1, *(taken[other] for other in block))
    )


def _readable(folder: Folder, plan: Plan) -> Iterator[Participant]:
    """One damaged log must not stop everybody else. The report names it."""
    for path in folder.enrolled():
        with suppress(UserError):
            yield Participant(plan, path)


def _arrived_at(participant: Participant) -> float:
    """Someone may have entered the lobby since their log was read."""
    return max((event.timing.time for event in participant.all(Arrived)), default=time.time())


def _seated_at(pair: tuple[Seated, Participant]) -> tuple[float, int]:
    return pair[0].timing.time, pair[0].member
