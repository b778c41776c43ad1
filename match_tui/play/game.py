"""A game's settings, scenario and traces. Viewing a recording doesn't build the scenario."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.play.alone import work_out_alone
from match_tui.play.episode import Episode
from match_tui.play.snapshot import Alone
from match_tui.progress import Progress, no_progress
from match_tui.records import Opening
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.practice import SECONDS_ON_SCREEN
from match_tui.scenarios.team import check_methods, fix_practice, methods_of
from match_tui.traces import Header, Trace


class Refused(UserError):
    """Something that a person asked for can't be done. The session goes on."""


@contextmanager
def refusing() -> Iterator[None]:
    """Turn a `UserError` into a refusal, so that a mistake in typing doesn't end the game."""
    try:
        yield
    except UserError as error:
        raise Refused(str(error)) from None


@dataclass
class Game:
    """`source` may be a function, which is called only when the settings are first needed."""

    source: Settings | Callable[[], Settings]
    built: Scenario | None = None
    record: Path | bool = True  # as `Trace.create` takes it
    traces: list[Trace] = field(default_factory=list)
    progress: Progress = no_progress  # of practice and of reruns
    cancelled: Event = field(default_factory=Event)  # ends a rerun that is under way
    divergences: list[str] = field(default_factory=list)

    @cached_property
    def settings(self) -> Settings:
        return self.source if isinstance(self.source, Settings) else self.source()

    @property
    def scenario(self) -> Scenario:
        self.built = self.built or self.settings.build()
        return self.built

    def alone(self) -> Iterator[Alone]:
        yield from work_out_alone(self.settings, self.scenario)

    @refusing()
    def methods(self) -> tuple[str, ...]:
        return tuple(methods_of(self.scenario, self.settings))

    @refusing()
    def check_method(self, method: str) -> None:
        check_methods(self.scenario, replace(self.settings, method=method))

    def begin(self, opening: Opening) -> Episode:
        # The first episode begins before the game's owner has set `progress`.
        return Episode(self.settings, self.scenario, opening, lambda *job: self.progress(*job))

    @refusing()
    def begin_recorded(self, opening: Opening) -> tuple[Episode, Trace]:
        """The first trace is where the user asked, and those of later branches are beside it."""
        self.settings = fix_practice(self.scenario, self.settings, SECONDS_ON_SCREEN)
        episode, header = self.begin(opening), Header.of(self.settings, self.scenario.stage)
        trace = self.traces[0].beside() if self.traces else Trace.create(header, self.record)
        self.traces.append(trace)
        return episode, trace

    def close(self) -> None:
        for trace in self.traces:
            trace.close()
