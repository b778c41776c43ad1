"""Why a cell has no result."""

from traceback import format_exception

from msgspec import Struct

from match_tui.core.errors import UserError


class Failure(Struct, frozen=True):
    cause: str  # one line
    details: str = ""  # a traceback

    def __str__(self) -> str:
        return f"{self.cause}\n{self.details}".strip()

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        cause, _, details = str(error).partition("\n")
        if isinstance(error, UserError):
            return cls(cause, details)
        return cls(f"{type(error).__name__}: {cause}", "".join(format_exception(error)))
