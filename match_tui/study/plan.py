"""A study as plain data. A folder keeps its plan, so any change to the study shows."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from match_tui.core.errors import UserError
from match_tui.scenarios.fingerprint import Fingerprint

PRACTICE = "practice"  # the condition of round 0

Text = Annotated[str, Meta(min_length=1, max_length=500)]
Label = Annotated[str, Meta(min_length=1, max_length=60)]


class Question(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """With neither a scale nor choices, its answer is free text."""

    text: Text
    after: Literal["round", "study"] = "study"
    scale: Annotated[int, Meta(ge=2, le=9)] | None = None  # its points, from 1
    ends: tuple[Label, Label] | None = None  # what the lowest and the highest point mean
    choices: Annotated[tuple[Label, ...], Meta(min_length=2, max_length=9)] | None = None

    def __post_init__(self) -> None:
        if self.scale and self.choices:
            raise UserError("give a scale or choices, not both")
        if self.ends and not self.scale:
            raise UserError("ends need a scale, as in scale = 7")
        if self.choices and len(set(self.choices)) < len(self.choices):
            raise UserError("a choice is listed twice")

    @property
    def options(self) -> tuple[int | str, ...]:
        return self.choices or tuple(range(1, (self.scale or 0) + 1))


class Pages(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Markdown; in a study file, the names of the files that hold it."""

    consent: str | None = None
    instructions: tuple[str, ...] = ()
    thanks: str | None = None


Reason = Literal["finished", "declined", "failed_check", "no_partner", "partner_left"]


class Ending(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a participant takes back to the recruiting site."""

    code: Label | None = None
    redirect: Annotated[str, Meta(pattern=r"^https?://[!-~]+\Z", max_length=2000)] | None = None


class Condition(Struct, frozen=True):
    human: int  # the participant's seat, from 0
    tick: float | None  # steps a second, in real time
    settings: dict[str, Any]


class Plan(Struct, frozen=True, kw_only=True):
    release: str  # of match-tui, whose agents may play otherwise in another
    simulated: bool
    title: str
    design: Literal["within", "between"]
    rounds: int  # of each condition
    seed: int
    conditions: dict[str, Condition]  # with the practice, if there is one
    pages: Pages
    questions: dict[str, Question]
    fingerprints: dict[str, Fingerprint] = {}  # of each condition
    id_parameter: str = "id"  # the query parameter of the study's link that holds the id
    endings: dict[Reason, Ending] = {}

    @property
    def compared(self) -> list[str]:
        return [name for name in self.conditions if name != PRACTICE]
