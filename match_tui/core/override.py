"""What replaces one seat's decisions for one step: a human's move, a what-if, or a user's code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from match_tui.core.arrays import Array, Bools, Floats, Ints
from match_tui.core.world import Mail


@dataclass(frozen=True)
class Override:
    """Whatever is None is left to the agent. It applies to every episode of the batch."""

    action: Any = None  # the seat's own action
    follow: int | None = None  # whom to follow, if that command is on offer; itself for nobody
    commands: Mapping[int, Any] | None = None  # by listener; empty for silence
    trust: float | None = None  # multiplies its weight in teammates' priors by these odds

    def first(self) -> Override:
        """What applies to the first episode, as a trace stores it."""
        return self


@dataclass(frozen=True)
class BatchOverride(Override):
    """An override that differs by episode. Its values are arrays, with the episode axis last."""

    follow: Any = None
    listener: Any = None  # whose item of `commands` is sent in each episode

    def first(self) -> Override:
        action, follow = as_tuples(self.action[..., 0].tolist()), int(self.follow[0])
        commands = self.commands and {
            listener: as_tuples(command[..., 0].tolist())
            for listener, command in self.commands.items()
            if listener == self.listener[0]
        }
        return Override(action, follow, commands)


def overrule_mail(
    mail: Mail, overrides: Mapping[int, Override], reachable: Callable[[], Bools]
) -> None:
    for seat, override in overrides.items():
        write = np.copyto if isinstance(override, BatchOverride) else _write
        if override.action is not None:
            write(mail.commands[seat, seat], override.action)
        if override.commands is not None:
            mail.sent[seat] = False
            for listener, command in override.commands.items():
                mail.sent[seat, listener] = reachable()[seat, listener] & (listener != seat)
                write(mail.commands[seat, listener], command)
                if isinstance(override, BatchOverride):
                    mail.sent[seat, listener] &= override.listener == listener


def overrule_choice(speaker: Ints, offered: Bools, override: Override | None) -> Ints:
    if override is None or override.follow is None:
        return speaker
    return np.where(offered[override.follow, np.arange(len(speaker))], override.follow, speaker)


def vouch(prior: Floats, listener: int, overrides: Mapping[int, Override]) -> Floats:
    """The listener's prior, tilted towards each trusted seat."""
    for seat, override in overrides.items():
        if override.trust is not None and seat != listener:
            prior = prior.copy()
            prior[seat] *= override.trust / (1 - override.trust)
            prior /= prior.sum(axis=0)
    return prior


def _write(slot: Array, action: Any) -> None:
    if slot.dtype == object:
        slot.fill(as_tuples(action))
    else:
        slot[...] = np.asarray(action)[..., None]


def as_tuples(action: Any) -> Any:
    """An action comes back from JSON with lists, which wouldn't equal a policy's tuples."""
    return tuple(map(as_tuples, action)) if isinstance(action, list | tuple) else action
