"""What a blind seat may see and ask. Each record is built anew from what is allowed."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Self

from msgspec import Struct
from msgspec.structs import replace
from numpy.random import SeedSequence, default_rng

from match_tui.core.override import Override
from match_tui.play import requests
from match_tui.play.game import Refused
from match_tui.records import AgentStep, Bandit, Command, Opening, Prompt, Stage, Step, Turn
from match_tui.scenes import Plane, Scene, Shape, Text, Truth

REFUSAL = "that can't be done here"  # in place of any cause, which might name a seat or a file


class Blind(Struct, frozen=True):
    """How a game is played blind."""

    shuffle: int | None = None  # seeds the teammates' numbers; by default the game's seed does
    debrief: bool = True  # without one, the game is a single episode and is never revealed


class Blindfold(Struct, frozen=True):
    """Turns true seats into the numbers that the human knows them by, and back."""

    true_stage: Stage
    human: int  # keeps its number
    seats: tuple[int, ...]  # the true seat behind each number

    @classmethod
    def shuffled(cls, stage: Stage, human: int, seed: int, episode: int) -> Self:
        """Players trade numbers with players, and advisers with advisers."""
        rng, seats = default_rng(SeedSequence([seed, episode, human])), [*range(len(stage.seats))]
        for advises in (False, True):
            alike = [n for n, s in enumerate(stage.seats) if s.adviser == advises and n != human]
            for number, seat in zip(alike, rng.permutation(alike).tolist(), strict=True):
                seats[number] = seat
        return cls(stage, human, tuple(seats))

    def number(self, seat: int) -> int:
        return self.seats.index(seat)

    def request(self, request: requests.Request, debriefed: bool) -> requests.Request:
        """Put true seats into the request. Until the debrief, a seat may only play."""
        match request:
            case requests.Submit(move=move):
                return replace(request, move=_renumbered(move, self._seat))
            case requests.GiveOrder(seat):
                return replace(request, seat=self._seat(seat))
            case requests.NewEpisode() | requests.Unblind() if debriefed:
                return request
            case (
                requests.Advance()
                | requests.SetClock()
                | requests.HandOver()
                | requests.FillSeats()
            ):
                return request
            case requests.Refresh() | requests.WorkOutAlone():
                return requests.Refresh()
        raise Refused(REFUSAL)

    def stage(self) -> Stage:
        stage = self.true_stage
        seats = tuple(replace(seat, name="teammate") for seat in self._arranged(stage.seats))
        return Stage("", seats, stage.tiles, stage.delayed, rules=stage.rules, orders=stage.orders)

    def move(self, move: Override) -> Override:
        return _renumbered(move, self.number)

    def prompt(self, prompt: Prompt) -> Prompt:
        return Prompt(
            inbox=self._commands(prompt.inbox),
            reachable=tuple(sorted(map(self.number, prompt.reachable))),
            suggestion=None,
            legal=prompt.legal,
            text_seats=tuple(sorted(map(self.number, prompt.text_seats))),
        )

    def step(self, step: Step) -> Step:
        zeros, me = (0.0,) * len(self.seats), step.agents[self.human]
        blank = Bandit(zeros, zeros, zeros)
        agents = [AgentStep(a.playing, 0, blank, blank, zeros) for a in self._arranged(step.agents)]
        agents[self.human] = replace(
            agents[self.human],
            score=me.score,
            reward=me.reward,
            action=me.action,
            followed=None if me.followed is None else self.number(me.followed),
        )
        return Step(
            step.episode,
            step.step,
            method="",
            scene=self.scene(step.scene) or Text(()),
            agents=tuple(agents),
            hierarchy=(tuple(range(len(agents))),),
            commands=self._commands(step.commands),
            turn=Turn(humans=(self.human,)),
            done=step.done,
            opening=step.opening and Opening(step.episode),
        )

    def scene(self, scene: Scene) -> Scene | None:
        """The anonymous scene, or None for text or pixels of several players, which can't be."""
        scene = replace(scene, labels=scene.labels and self._arranged(scene.labels))
        if field := scene.by_seat:
            return replace(scene, **{field: self._arranged(getattr(scene, field))})
        match scene:
            case Plane(_, shapes, caption):
                return replace(scene, shapes=self._shapes(shapes), caption=self._words(caption))
            case Truth():
                return Text(("This world has no picture.", "Judge advice by your rewards."))
            case Text(lines) if not all(self._words(line) == line for line in lines):
                return None
        return None if self._several_players() else scene

    def _seat(self, number: int) -> int:
        if number not in range(len(self.seats)):
            raise Refused(REFUSAL)
        return self.seats[number]

    def _arranged[T](self, by_seat: Sequence[T]) -> tuple[T, ...]:
        return tuple(by_seat[seat] for seat in self.seats)

    def _commands(self, commands: Sequence[Command]) -> tuple[Command, ...]:
        """The commands that the human sent or got, sorted so that their order reveals no seat."""
        own = (
            replace(c, speaker=self.number(c.speaker), listener=self.number(c.listener))
            for c in commands
            if self.human in (c.speaker, c.listener)
        )
        return tuple(sorted(own, key=lambda c: (c.fate == "pending", c.speaker, c.listener)))

    def _shapes(self, shapes: Sequence[Shape]) -> tuple[Shape, ...]:
        """Seats' shapes are sorted by number, since the order of drawing would reveal the seats."""
        seen = [self._shape(shape) for shape in shapes if shape.hidden_from != self.human]
        return tuple(
            shape
            for seated, run in groupby(seen, lambda shape: shape.seat is not None)
            for shape in (sorted(run, key=lambda s: (s.form != "line", s.seat)) if seated else run)
        )

    def _shape(self, shape: Shape) -> Shape:
        if shape.seat is None:
            return Shape(shape.form, shape.points, self._words(shape.label))
        number = self.number(shape.seat)
        return Shape(shape.form, shape.points, shape.label and str(number + 1), number)

    def _words(self, text: str) -> str:
        """The text, or nothing if it names a seat or may hold a seat's number."""
        names = tuple(seat.name for seat in self.true_stage.seats)
        return "" if _telling(names, self._several_players()).search(text) else text

    def _several_players(self) -> bool:
        return sum(not seat.adviser for seat in self.true_stage.seats) > 1


def _renumbered(move: Override, renumber: Callable[[int], int]) -> Override:
    commands = move.commands and {renumber(n): action for n, action in move.commands.items()}
    return Override(move.action, None if move.follow is None else renumber(move.follow), commands)


@lru_cache(maxsize=1)
def _telling(names: tuple[str, ...], digits: bool) -> re.Pattern[str]:
    words = (rf"(?<!\w){re.escape(name)}(?!\w)" for name in names if name)
    return re.compile("|".join([r"\d" if digits else "(?!)", *words]), re.IGNORECASE)
