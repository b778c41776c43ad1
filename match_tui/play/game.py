"""What it takes to play, which a viewer of a trace may never need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.play.alone import Alone, work_out_alone
from match_tui.play.episode import Episode
from match_tui.records import Opening
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.team import make_minds, method_names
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

    @cached_property
    def alone(self) -> Iterator[Alone]:
        return work_out_alone(self.settings, self.scenario)

    def methods(self) -> list[str]:
        return method_names(self.scenario, self.settings)

    def check_method(self, method: str) -> None:
        make_minds(self.scenario, replace(self.settings, method=method))

    def begin(self, opening: Opening) -> Episode:
        return Episode(self.settings, self.scenario, opening)

    def new_trace(self) -> Trace:
        """The first line of play goes where the user asked, and its branches beside it."""
        if self.traces:
            trace = self.traces[0].beside()
        else:
            trace = Trace.create(Header.of(self.settings, self.scenario.stage), self.record)
        self.traces.append(trace)
        return trace

    def close(self) -> None:
        for trace in self.traces:
            trace.close()
