"""Works out a human's debrief: from the record, and by playing the episode without them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace as replace_field
from itertools import pairwise

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats
from match_tui.core.loop import Loop
from match_tui.core.mind import Beliefs, Mind
from match_tui.core.override import Override
from match_tui.core.samplers.fixed import NEVER, Fixed
from match_tui.play.alone import simulate
from match_tui.play.episode import Episode, anew
from match_tui.play.game import Game
from match_tui.play.snapshot import Advice, Debrief, History, Scores, Teammate
from match_tui.records import Command, Opening, Stage, Step
from match_tui.scenarios.base import Scenario
from match_tui.scenes import Scene, Text

TIE = 1e-9  # two moves whose values differ by less are equally good


def work_out_debrief(
    game: Game, history: History, human: int, seats: Sequence[int]
) -> Iterator[Debrief]:
    """Yield the last episode's debrief: first from its record, then after each simulated step.

    `seats` has the true seat behind each number that the human saw.
    """
    yield (debrief := _from_the_record(game, history, human, seats))
    opening = history.opening(len(history) - 1)
    openings = {"by_bandit": replace(opening, humans=())}
    if "oracle" in game.methods():
        openings["by_oracle"] = anew(opening, "oracle")
    for field, opening in openings.items():
        for step in _played(game, opening):
            if step.done:
                debrief = replace(debrief, **{field: _scores(game.scenario.stage, step, human)})
            yield debrief
    speakers = [teammate.seat for teammate in debrief.teammates if teammate.to_human.sent]
    for scores in _always_obeying(game, human, speakers) if speakers else ():
        if scores is not None and len(scores[human]) >= len(speakers):
            means = {s: scores[human, n :: len(speakers)].mean() for n, s in enumerate(speakers)}
            teammates = tuple(
                replace(each, always_obeyed=float(means[each.seat])) if each.seat in means else each
                for each in debrief.teammates
            )
            episodes = len(scores[human]) // len(speakers)
            debrief = replace(debrief, teammates=teammates, episodes=episodes)
        yield debrief


def _from_the_record(game: Game, history: History, human: int, seats: Sequence[int]) -> Debrief:
    scenario, stage, last = game.scenario, game.scenario.stage, history[-1]
    counts: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    moves = by_policy = 0
    for before, step in pairwise(map(history.read, history.extent(len(history) - 1))):
        for c in step.commands:
            if human in (c.speaker, c.listener) and c.fate != "pending":
                counts[c.speaker, c.listener].update(_judged(scenario, before.scene, step, c))
        if step.agents[human].followed is not None:
            move = step.turn.overrides.get(human, Override())
            moves += 1
            by_policy += move.action is None and move.follow in (None, human)
    teammates = (
        Teammate(
            seat,
            number,
            "a person" if seat in last.turn.humans else stage.seats[seat].name,
            None if stage.seats[seat].adviser else last.agents[seat].score,
            Advice(**counts[seat, human]),
            Advice(**counts[human, seat]),
        )
        for number, seat in enumerate(seats)
        if seat != human
    )
    return Debrief(
        game.settings.seed,
        history[-1 - last.step].method,
        stage.seats[human].name,
        tuple(teammates),
        moves,
        by_policy,
        _scores(stage, last, human),
    )


def _judged(scenario: Scenario, scene: Scene, step: Step, command: Command) -> dict[str, int]:
    """What one command adds to the counts of an `Advice`."""
    own, followed = step.agents[command.listener].own, command.fate == "followed"
    counts = {"sent": 1, "followed": followed, "changed": followed and command.action != own}
    if scenario.worth is not None:
        moves = (move.action for move in scenario.stage.seats[command.listener].moves)
        advised, usual, *others = (
            scenario.worth(scene, replace(command, action=action))
            for action in (command.action, own, *moves)
        )
        counts["best"] = advised > max(others) - TIE
        counts["better"] = followed and advised > usual + TIE
        counts["worse"] = followed and advised < usual - TIE
    return {name: int(count) for name, count in counts.items()}


def _scores(stage: Stage, step: Step, human: int) -> Scores:
    scores = [a.score for a, seat in zip(step.agents, stage.seats, strict=True) if not seat.adviser]
    return Scores(step.agents[human].score, sum(scores) / len(scores))


def _played(game: Game, opening: Opening) -> Iterator[Step]:
    unseen = replace_field(game.scenario, scene=lambda state: Text(()))  # pictures can be slow
    episode = Episode(game.settings, unseen, opening)
    yield episode.step
    while not episode.step.done:
        yield episode.advance()


def _always_obeying(game: Game, human: int, speakers: list[int]) -> Iterator[Floats | None]:
    """Simulate episodes in which only one of the speakers commands the seat, and is obeyed."""

    def seat_minds(loop: Loop, first: int) -> None:
        seats, episodes = loop.scores.shape
        speaker = np.take(speakers, np.arange(first, first + episodes), mode="wrap")
        arms = np.arange(seats)[:, None]
        beliefs = [
            Beliefs(
                incoming=np.where((seat == human) & (arms == speaker), 0.0, NEVER),
                outgoing=np.where((seat == speaker) & (arms == human), 0.0, NEVER),
            )
            for seat in range(seats)
        ]
        loop.seat([Mind(seat, _AsBelieved(), _AsBelieved()) for seat in range(seats)], beliefs)

    return simulate(game.settings, game.scenario, seat_minds, least=len(speakers))


class _AsBelieved(Fixed):
    def draw(self, belief: Floats, prior: Floats, available: Bools, rng: Generator) -> Floats:
        return belief
