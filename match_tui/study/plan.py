"""A study as plain data. A folder keeps its plan, so that any change to the study is noticed."""

import re
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from match_tui.core.errors import UserError
from match_tui.scenarios.fingerprint import Fingerprint

PRACTICE = "practice"  # the condition of round 0
MOST_POINTS = 21  # of a scale, as in NASA-TLX

Text = Annotated[str, Meta(min_length=1, max_length=500)]
Label = Annotated[str, Meta(min_length=1, max_length=60)]
Seconds = Annotated[float, Meta(gt=0, le=1e6)]
Reason = Literal["finished", "declined", "failed_check", "no_partner", "partner_left"]


class Question(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A question with neither a scale nor choices takes free text."""

    text: Text
    after: Literal["instructions", "round", "condition", "study"] = "study"
    # Its highest point, or its lowest and highest. msgspec 0.23 crashes if this union has limits.
    scale: int | tuple[int, int] | None = None
    ends: tuple[Label, Label] | None = None  # what the lowest and the highest point mean
    choices: Annotated[tuple[Label, ...], Meta(min_length=2, max_length=9)] | None = None
    required: bool = False
    correct: int | str | None = None  # makes it a comprehension or attention check
    attempts: Annotated[int, Meta(ge=1, le=9)] = 1

    def __post_init__(self) -> None:
        if self.scale is not None and self.choices:
            raise UserError("give a scale or choices, not both")
        low, stop = self.points.start, self.points.stop
        if self.scale is not None and not (low in (0, 1) and 2 <= stop - low <= MOST_POINTS):
            raise UserError(
                f"a scale has 2 to {MOST_POINTS} points, from 0 or 1: scale = 7, or [0, 20]"
            )
        if self.ends and not self.scale:
            raise UserError("ends need a scale, as in scale = 7")
        if self.choices and len(set(self.choices)) < len(self.choices):
            raise UserError("a choice is listed twice")
        if self.is_check and self.correct not in self.options:
            raise UserError(
                "correct must be one of the question's choices, or a point of its scale"
            )
        if self.attempts > 1 and not self.is_check:
            raise UserError("attempts need a correct answer")

    @property
    def points(self) -> range:
        low, high = self.scale if isinstance(self.scale, tuple) else (1, self.scale or 0)
        return range(low, high + 1)

    @property
    def options(self) -> tuple[int | str, ...]:
        return self.choices or tuple(self.points)

    @property
    def is_check(self) -> bool:
        return self.correct is not None


class Pages(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Markdown; in a study file, the names of the files that hold it."""

    consent: str | None = None
    instructions: tuple[str, ...] = ()
    thanks: str | None = None


class Ending(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a participant takes back to the recruiting site."""

    code: Label | None = None
    redirect: Annotated[str, Meta(max_length=2000)] | None = None

    def __post_init__(self) -> None:
        address = self.redirect
        if address is not None and not re.fullmatch("https?://[!-~]+", address):
            raise UserError(
                "a redirect begins with https:// or http://, and has only ASCII and no spaces"
            )


class Condition(Struct, frozen=True):
    human: int | tuple[int, ...]  # the participant's seat, or one for each of a group; from 0
    tick: float | None  # steps a second, in real time
    settings: dict[str, Any]
    instructions: tuple[str, ...] = ()

    @property
    def humans(self) -> tuple[int, ...]:
        return self.human if isinstance(self.human, tuple) else (self.human,)


class Design(Struct, frozen=True, kw_only=True):
    """The keys that a plan takes from the top of a study file as they are."""

    title: Label = "Study"
    design: Literal["within", "between"] = "within"
    rounds: Annotated[int, Meta(ge=1, le=100)] = 1  # of each condition
    seed: Annotated[int, Meta(ge=0)] = 0
    id_parameter: Label = "id"  # the query parameter of the study's link that holds the id
    allowed_failures: Annotated[int, Meta(ge=0)] = 0  # of checks
    lobby_timeout: Seconds = 300.0
    dropout_timeout: Seconds = 120.0


class Plan(Design, Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    release: str  # of match-tui, since agents may play differently in another
    simulated: bool
    conditions: dict[str, Condition]  # with the practice, if there is one
    pages: Pages
    questions: dict[str, Question]
    endings: dict[Reason, Ending] = {}
    fingerprints: dict[str, Fingerprint] = {}  # of each condition
    files: dict[str, str] | UnsetType = UNSET  # format 1 had these hashes in their place

    @property
    def compared(self) -> list[str]:
        return [name for name in self.conditions if name != PRACTICE]

    @property
    def has_groups(self) -> bool:
        return any(len(condition.humans) > 1 for condition in self.conditions.values())
