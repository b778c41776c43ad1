"""What it takes to play, which a viewer of a trace may never need."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.game.episode import Episode
from match_tui.records import Opening
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.methods import make_minds, method_names
from match_tui.traces import Header, Trace


class Refused(UserError):
    """Something that a person asked for can't be done. The session goes on."""


@dataclass
class Game:
    """`source` may be a function, which is called only when the settings are first needed."""

    source: Settings | Callable[[], Settings]
    built: Scenario | None = None
    record: Path | bool = True  # as `Trace.create` takes it
    traces: list[Trace] = field(default_factory=list)

    @cached_property
    def settings(self) -> Settings:
        return self.source if isinstance(self.source, Settings) else self.source()

    @property
    def scenario(self) -> Scenario:
        self.built = self.built or self.settings.build()
        return self.built

    def methods(self) -> list[str]:
        return method_names(self.scenario, self.settings)

    def check_method(self, method: str) -> None:
        make_minds(self.scenario, replace(self.settings, method=method))

    def begin(self, opening: Opening) -> Episode:
        return Episode(self.settings, self.scenario, opening)

    def new_trace(self) -> Trace:
        """A file that the user named takes the first line of play, and branches go beside it."""
        record = self.record
        if isinstance(record, Path) and self.traces:
            names = (f"{record.stem}-branch-{n}{record.suffix}" for n in range(1, 10_000))
            record = next(
                (path for path in map(record.with_name, names) if not path.exists()), True
            )
        self.traces.append(Trace.create(Header.of(self.settings, self.scenario.stage), record))
        return self.traces[-1]

    def close(self) -> None:
        for trace in self.traces:
            trace.close()
