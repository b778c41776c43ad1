"""What the loop needs of an environment."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats, map_arrays, put


@dataclass(slots=True)
class Mail:
    """One step's commands. An agent's own action lies on the diagonal of `commands`."""

    sent: Bools  # [speakers, listeners, episodes]; never to oneself
    commands: Array  # [speakers, listeners, ..., episodes]


@dataclass(slots=True)
class Transition[State]:
    """What `World.step` returns."""

    state: State
    reward: Floats  # [seats, episodes]; ignored for seats that weren't playing
    terminated: Bools  # [seats, episodes]; a seat that stops playing without it was truncated


class World[State](ABC):
    """A task's rules. Its state is passed in: an array or a dataclass of arrays, episodes last.

    An episode is over once no seat is playing. It may still be stepped, and must stay over.
    """

    seats: int
    max_steps: int  # the loop truncates an episode here
    declared_limit: int | None = None  # where an environment inside it claims to truncate one
    outlasted: bool = False  # an episode has gone on past that limit
    advisers: int = 0  # the last seats, which only command and have no score
    discount: float = 1.0  # of the score
    delayed: bool = False  # whether commands arrive one step after they are sent

    @property
    def players(self) -> int:
        return self.seats - self.advisers

    @property
    def names(self) -> list[Any]:
        """What PettingZoo's interface calls the players."""
        return [f"agent_{seat + 1}" for seat in range(self.players)]

    @abstractmethod
    def reset(self, episodes: int, rng: Generator) -> State: ...

    @abstractmethod
    def playing(self, state: State) -> Bools:
        """Who acts now, [seats, episodes]."""

    @abstractmethod
    def observe(self, state: State) -> Sequence[Any]:
        """Each seat's view: all that its policy, priors and critic may see."""

    @abstractmethod
    def step(self, state: State, actions: Array, mail: Mail, rng: Generator) -> Transition[State]:
        """Take `actions` [seats, ..., episodes]. `mail` is for views that show an inbox."""

    def autoreset(
        self, state: State, actions: Array, mail: Mail, rng: Generator, ended: Bools
    ) -> Transition[State]:
        """Take a step, except that new episodes begin in place of those that have `ended`."""
        after, which = self.step(state, actions, mail, rng), np.flatnonzero(ended)
        after.state = map_arrays(np.copy, after.state)
        put(after.state, which, self.reset(len(which), rng))
        return after

    def seeded(self, seed: int) -> World[State]:
        """This world, with `seed` as the argument of the `reset` of an environment inside it."""
        return self

    def own_view(self, view: Any, seat: int) -> Any:
        """What a listener judges by: its view, less what it holds only to command teammates."""
        return view

    def links(self, state: State) -> Bools:
        """Who may command whom, [speakers, listeners, episodes or 1].

        A link to oneself is the option to stay silent. The loop cuts links to seats that aren't
        playing.
        """
        return np.ones((self.seats, self.seats, 1), bool)

    def speaking(self, state: State) -> Bools:
        """Whose turn it is to command, [seats, episodes or 1]."""
        return np.ones((self.seats, 1), bool)

    def legal(self, state: State, mail: Mail) -> Bools:
        """Those commands of `mail.sent` that the listener is allowed to carry out."""
        return mail.sent
