"""Arrays as a user has them, with environments first, and as the loop takes them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import isfinite
from typing import Any

import numpy as np

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.errors import UserError


@dataclass(frozen=True)
class Layout:
    """With `envs` None, a user gives and gets plain values for one environment."""

    seats: int
    envs: int | None

    @property
    def width(self) -> int:
        return self.envs or 1

    def numbers(self, given: Any, name: str) -> Floats:
        """[envs]."""
        if self.width == 1 and type(given) is float and isfinite(given):
            return np.array([given])
        numbers = np.array(_array(given), float).reshape(-1)
        if len(numbers) != self.width:
            raise UserError(f"the {name} must be {self.width} numbers, not {len(numbers)}")
        if not np.isfinite(numbers).all():
            raise UserError(f"the {name} is {numbers[~np.isfinite(numbers)][0]}")
        return numbers

    def flags(self, given: Any, name: str) -> Bools:
        """[envs], from one flag for all or one each."""
        if isinstance(given, bool | np.bool_):
            return np.full(self.width, given)
        return self.numbers(given, f"flag {name}") != 0

    def mask(self, given: Iterable[int] | Array | None) -> Bools:
        """[seats, envs], from None for all, seats for every environment, or [envs, seats] flags."""
        if getattr(given, "ndim", 1) == 2:
            mask = _array(given).astype(bool).T
            if mask.shape != (self.seats, self.width):
                raise UserError(
                    f"a mask must be [{self.width}, {self.seats}], not {[*mask.T.shape]}"
                )
            return mask
        return _mask(self, tuple(range(self.seats) if given is None else map(int, given))).copy()

    def seat_each(self, given: Any) -> Bools:
        """[seats, envs], from a seat for each environment."""
        mask = self.numbers(given, "listener") == np.arange(self.seats)[:, None]
        if not mask.any(axis=0).all():
            raise UserError(f"seats run from 0 to {self.seats - 1}, but this was given: {given}")
        return mask

    def prior(self, given: Any) -> Floats:
        """[seats, envs or 1]."""
        if given is None:
            return self._uniform
        prior = np.array(_array(given), float)
        fits = prior.shape in ((self.seats,), (self.width, self.seats))
        prior = prior.reshape(-1, self.seats).T if fits else prior
        total = prior.sum(axis=0)
        if not (fits and prior.min() >= 0 and 0 < total.min() <= total.max() < np.inf):
            raise UserError(f"a prior needs {self.seats} weights, not negative or all zero")
        return prior / total

    def actions(self, given: Any, offered: Bools) -> Array:
        """[seats, ..., envs]. With none given, all are taken to differ."""
        if given is None:
            return self._distinct
        if self.envs is not None and not isinstance(given, Mapping):
            actions = _array(given)
            if actions.shape[:2] != (self.envs, self.seats):
                raise UserError(f"`actions` must be [{self.envs}, {self.seats}, ...]")
            return np.moveaxis(actions, 0, -1)
        by_seat = given if isinstance(given, Mapping) else dict(enumerate(given))
        wanted = np.flatnonzero(offered.any(axis=1)).tolist()
        if not by_seat.keys() >= set(wanted):
            raise UserError(f"`actions` must hold one for each of the seats {wanted}")
        each = [by_seat[seat if seat in wanted else wanted[0]] for seat in range(self.seats)]
        if self.envs is not None:
            return self.actions(np.stack([*map(_array, each)], axis=1), offered)
        options: Array = np.empty((self.seats, 1), object)
        for seat, action in enumerate(each):
            options[seat, 0] = action.tolist() if hasattr(action, "tolist") else action
        return options

    @cached_property
    def _uniform(self) -> Floats:
        return np.full((self.seats, 1), 1 / self.seats)

    @cached_property
    def _distinct(self) -> Array:
        return np.arange(self.seats)[:, None].repeat(self.width, axis=1)


def _array(given: Any) -> Array:
    """A torch tensor may need a gradient, or lie on another device."""
    return np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)


@lru_cache(maxsize=256)
def _mask(layout: Layout, arms: tuple[int, ...]) -> Bools:
    if not set(arms) <= set(range(layout.seats)):
        raise UserError(f"seats run from 0 to {layout.seats - 1}, but these were given: {[*arms]}")
    return np.isin(np.arange(layout.seats), arms)[:, None].repeat(layout.width, axis=1)
