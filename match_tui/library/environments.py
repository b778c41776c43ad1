"""A team under MATCH as a PettingZoo or Gymnasium environment."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from pettingzoo import ParallelEnv

from match_tui.core.arrays import Array, Bools, same_action
from match_tui.core.errors import UserError
from match_tui.core.override import BatchOverride, overrule_mail
from match_tui.library.arguments import Env, Instance, Policies
from match_tui.library.driver import Driver, as_html, check_count, find_seat
from match_tui.library.interface import Interface, OutsideInterface
from match_tui.outside.batches import Stacked, objects
from match_tui.outside.environment import mask_method
from match_tui.outside.guard import blamed
from match_tui.outside.seating import is_action
from match_tui.outside.world import OutsideWorld
from match_tui.play.chances import trust

Info = dict[str, Any]
Masked = tuple[Array, Bools]  # a value for each episode, and in which episodes it counts


def parallel_env(
    env: Env | Instance, policies: Policies = None, *, driven: Iterable[Any] = (), **options: Any
) -> TeamParallelEnv:
    """A PettingZoo `ParallelEnv`. An agent that `step` gives no action plays under MATCH.

    Args:
        env, policies: As for `Team`.
        driven: The agents that you will give an action in every step. Their policies neither act
            nor command.
        options: Those of `Team`, and `inbox`, `commands` and `render_mode` as for `gym_env`.
    """
    return TeamParallelEnv(env, policies, driven, **options)


def gym_env(
    env: Env | Instance,
    policies: Policies = None,
    seat: Any = 0,
    num_envs: int | None = None,
    **options: Any,
) -> Any:
    """A Gymnasium `Env` in which you drive one seat, while its teammates play under MATCH.

    Args:
        env, policies: As for `Team`. The policy in your seat neither acts nor commands.
        seat: Its number from 0, or its agent's name.
        num_envs: Return a `VectorEnv` of so many sub-environments, each with its own bandits.
        options: Those of `Team`, and these three. With `inbox=True`, the observation holds the
            commands on offer. With `commands=True`, an action is `(action, listener, command)`.
            `render_mode` is passed to the environment; a built-in world takes "ansi".
    """
    if num_envs is None:
        return TeamEnv(env, policies, seat, 1, **options)
    return TeamVectorEnv(env, policies, seat, check_count("num_envs", num_envs, 1), **options)


class TeamEnvBase:
    """What the three kinds of environment share. Its methods deal in batches of episodes."""

    def __init__(
        self,
        env: Env | Instance,
        policies: Policies,
        driven: Iterable[Any],
        width: int = 1,
        *,
        inbox: bool = False,
        commands: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._driver = driver = Driver(env, policies, **options)
        driver.width, world = width, driver.world
        kind = OutsideInterface if isinstance(world, OutsideWorld) else Interface
        self._interface = kind(driver, render_mode)
        self._inbox, self._commands = inbox, commands
        self._seeded = "seed" in options or driver.settings.seed != 0  # as by a TOML file
        self._names = [*map(str, world.names), *(f"adviser_{n + 1}" for n in range(world.advisers))]
        self.render_mode: str | None = self._interface.render_mode
        self.metadata: Any = {"name": "match_team_v0", **self._interface.metadata}
        driver.driven = tuple(find_seat(agent, driver.scenario) for agent in driven)
        if advisers := [seat for seat in driver.driven if seat >= world.players]:
            raise UserError(f"seat {advisers[0] + 1} is an adviser, so it has no action to drive")
        first, *others = (actions.space for actions in self._interface.actions)
        self._inbox_rows: dict[int, tuple[Any, Any]] = {}  # by seat: a row's space, and flattened
        if commands and any(space != first for space in others):
            raise UserError("commands=True needs all agents to have the same action space")

    @property
    def trace_path(self) -> Path | None:
        """Where it records, from the first `reset`."""
        return self._driver.trace_path

    def render(self) -> Any:
        return self.render_mode and self._interface.render()

    def close(self, **ignored: Any) -> None:
        self._interface.close()

    def _repr_html_(self) -> str | None:
        driver = self._driver
        return as_html(driver.last, driver.scenario.stage) if driver.episode >= 0 else None

    def _spaces(self, seat: int) -> tuple[Any, Any]:
        """New objects, so that seeding them can't change the environment's own."""
        seen = deepcopy(self._interface.observation_spaces[seat])
        action, seats = deepcopy(self._interface.actions[seat].space), len(self._names)
        if self._inbox:
            row = spaces.Tuple([spaces.MultiBinary(1), action])
            flat: Any = spaces.flatten_space(row)
            self._inbox_rows[seat] = row, flat
            low, high = np.tile([np.minimum(flat.low, 0), np.maximum(flat.high, 0)], seats)
            inbox = spaces.Box(low, high, dtype=flat.dtype)
            seen = spaces.Dict(self._with_inbox(seat, seen, inbox))
        if self._commands and isinstance(action, spaces.Discrete):  # few trainers take a Tuple
            sizes, starts = [action.n, seats, action.n], [action.start, 0, action.start]
            action = spaces.MultiDiscrete(np.array(sizes), start=np.array(starts))
        elif self._commands:
            action = spaces.Tuple([action, spaces.Discrete(seats), deepcopy(action)])
        return seen, action

    def _reset(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        if seed is None and not self._seeded:  # or copies of one environment would all play alike
            seed = secrets.randbits(31)
        self._interface.reset(seed, dict(options or {}))
        self._seeded = True
        self._read_offers()

    def _step(self, actions: Mapping[int, Sequence[Any]]) -> None:
        """`actions` has, for some seats, a member of the action space for each episode."""
        driver = self._driver
        if driver.episode < 0 or driver.over.all():
            raise UserError("no episode is under way; call reset()")
        overrides = {seat: self._override(seat, given) for seat, given in actions.items()}
        if self._inbox:
            # An action that was commanded counts as obedience, or teammates would stop commanding.
            overrule_mail(driver.proposal.mail, overrides, driver.loop.reachable)
            self._read_offers()
            for seat, override in overrides.items():
                same = self._offered[:, seat] & same_action(self._offers[:, seat], override.action)
                override.follow[:] = np.where(same.any(axis=0), same.argmax(axis=0), seat)
        driver.step(overrides)
        self._read_offers()

    def _override(self, seat: int, given: Sequence[Any]) -> BatchOverride:
        to_loop, itself = self._interface.to_loop, np.full(len(given), seat)
        with blamed(f"the action of {self._names[seat]}"):
            if not self._commands:
                silence: Any = {} if seat in self._driver.driven else None
                return BatchOverride(to_loop(seat, given), itself, silence)
            if any(not hasattr(each, "__len__") or len(each) != 3 for each in given):
                raise UserError("with commands=True, it must be (action, listener, command)")
            action, listener, command = zip(*given, strict=True)
            seats = range(len(self._names))
            if any(each not in seats for each in listener):
                raise UserError(f"the listener must be a seat from 0 to {seats[-1]}")
            commands = dict.fromkeys(set(seats) - {seat}, to_loop(seat, command))
            return BatchOverride(to_loop(seat, action), itself, commands, None, np.array(listener))

    def _read_offers(self) -> None:
        """Find the legal commands that each listener can follow in the next step."""
        driver, loop = self._driver, self._driver.loop
        if driver.over.all():
            self._offered: Bools = np.zeros((len(loop.seats), len(loop.seats), driver.width), bool)
        else:
            inbox = loop.inbox(driver.proposal)
            self._offered, self._offers = loop.world.legal(loop.batch.state, inbox), inbox.commands

    def _commands_to(self, seat: int) -> dict[int, Masked]:
        speakers = np.flatnonzero(self._offered[:, seat].any(axis=1)).tolist()
        return {
            n: self._native(seat, self._offers[n, seat], self._offered[n, seat]) for n in speakers
        }

    def _native(self, seat: int, actions: Array, mask: Bools) -> Masked:
        """The loop's actions as members of the seat's space, in the episodes that `mask` sets."""
        given = self._interface.actions[seat].native(actions[..., mask].T)
        given = given if isinstance(given, np.ndarray) else objects(given)
        if len(given) == len(mask):
            return given, mask
        values = np.zeros((len(mask), *given.shape[1:]), given.dtype)
        values[mask] = given
        return values, mask

    def _inboxes(self, seat: int) -> Array:
        """For each episode and speaker: 1 and its flattened command, or else zeros."""
        row, flat = self._inbox_rows[seat]
        inboxes = np.zeros((self._driver.width, len(self._names), *flat.shape), flat.dtype)
        for speaker, (commands, sent) in self._commands_to(seat).items():
            inboxes[sent, speaker] = [spaces.flatten(row, ([1], each)) for each in commands[sent]]
        return inboxes.reshape(len(inboxes), -1)

    def _with_inbox(self, seat: int, seen: Any, inbox: Any) -> dict[str, Any]:
        """A Dict gains a key and isn't nested, which few trainers could read."""
        space = self._interface.observation_spaces[seat]
        is_dict = isinstance(space, spaces.Dict) and "inbox" not in space.spaces
        return {**(seen if is_dict else {"observation": seen}), "inbox": inbox}

    def _match_info(self, seat: int) -> Info:
        """What MATCH adds to a seat's info, as nested dicts of `Masked` values."""
        loop, outcome, names = self._driver.loop, self._driver.outcome, self._names
        prior = loop.prior(loop.agents[seat].follow_prior, seat)
        trusted = trust(loop.minds[seat], loop.batch.beliefs[seat], prior) * loop.links()[:, seat]
        always = np.ones(self._driver.width, bool)
        info: Info = {
            "commands": {names[n]: given for n, given in self._commands_to(seat).items()},
            "trust": {names[n]: (trusted[n], always) for n in loop.seats if n != seat},
        }
        if outcome:
            step = outcome.steps[seat]
            # An agent with no legal move, or that waits for its turn, has None for an action.
            acted = step.offered[seat] & (step.action.dtype != object or is_action(step.action))
            if acted.any():
                info["followed"] = np.array(names, object)[step.chosen.argmax(axis=0)], acted
                info["action"] = self._native(seat, step.action, acted)
        return {"match": info}

    def _first_answer(self, seat: int) -> tuple[Any, Any, bool, bool, Info]:
        """What `step` returns to one seat, where there is only one episode."""
        told = self._interface.answers(seat)
        seen = told.observations.items[0]
        if self._inbox:
            seen = self._with_inbox(seat, seen, self._inboxes(seat)[0])
        info = {**next(iter(told.infos), {}), **_first(self._match_info(seat))}
        return seen, float(told.rewards[0]), bool(told.terminated[0]), bool(told.truncated[0]), info


class TeamParallelEnv(TeamEnvBase, ParallelEnv):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.possible_agents, self.agents = self._driver.scenario.world.names, list[Any]()
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces, self.action_spaces = {}, {}
        for agent, seat in self._seats.items():
            self.observation_spaces[agent], self.action_spaces[agent] = self._spaces(seat)

    def observation_space(self, agent: Any) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> Any:
        return self.action_spaces[agent]

    @property
    def state_space(self) -> Any:
        return self._interface.instance.state_space

    def state(self) -> Any:
        instance = self._interface.instance
        return super().state() if instance is None else instance.state()

    def reset(self, seed: int | None = None, options: Info | None = None) -> tuple[Any, Any]:
        self._reset(seed, options)
        self.agents = []
        observations, *_, infos = self._answer_all()
        return observations, infos

    def step(self, actions: Mapping[Any, Any]) -> tuple[Any, ...]:
        if not (self.agents or actions) and self._driver.episode >= 0:
            return {}, {}, {}, {}, {}  # as PettingZoo's own do; SuperSuit's black_death needs it
        if unknown := [agent for agent in actions if agent not in self._seats]:
            raise UserError(f"there is no agent {unknown[0]!r}; they are {self.possible_agents}")
        for agent in self.agents:
            if self._seats[agent] in self._driver.driven and agent not in actions:
                raise UserError(f"{agent} is driven, so `step` needs its action")
        self._step({self._seats[a]: [actions[a]] for a in self.agents if a in actions})
        return self._answer_all()

    def _answer_all(self) -> tuple[Any, ...]:
        driver, before = self._driver, self.agents
        playing = driver.loop.batch.playing[:, 0] & ~driver.over
        self.agents = [agent for agent, seat in self._seats.items() if playing[seat]]
        told = {
            agent: self._first_answer(seat)
            for agent, seat in self._seats.items()
            if playing[seat] or agent in before
        }
        return tuple(
            {**others, **{agent: answers[part] for agent, answers in told.items()}}
            for part, others in enumerate(self._interface.own_dicts())
        )


class SeatEnvBase(TeamEnvBase):
    """An episode ends for the whole team when it ends for the driven seat."""

    def __init__(
        self, env: Env | Instance, policies: Policies, seat: Any, width: int, **options: Any
    ) -> None:
        super().__init__(env, policies, [seat], width, **options)
        self._seat = self._driver.until = self._driver.driven[0]

    def _reset(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        super()._reset(seed, options)
        if self._driver.over.any():
            name = self._names[self._seat]
            raise UserError(f"{name} doesn't play from the first step, so use parallel_env")


class TeamEnv(SeatEnvBase, gymnasium.Env[Any, Any]):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.observation_space, self.action_space = self._spaces(self._seat)
        instance = self._interface.instance
        if isinstance(instance, gymnasium.Env) and (masks := mask_method(instance)):
            self.action_masks = masks  # sb3-contrib's MaskablePPO asks for this method

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self._reset(seed, options)
        super().reset(seed=seed and int(seed))
        seen, *_, info = self._first_answer(self._seat)
        return seen, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        self._step({self._seat: [action]})
        return self._first_answer(self._seat)


class TeamVectorEnv(SeatEnvBase, VectorEnv[Any, Any, Any]):
    """A sub-environment that has ended ignores its next action, and is reset in that step."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.num_envs = num_envs = self._driver.width
        self.metadata["autoreset_mode"] = AutoresetMode.NEXT_STEP
        self.single_observation_space, self.single_action_space = self._spaces(self._seat)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if "reset_mask" in (options or {}):
            raise UserError("sub-environments reset themselves, so `reset_mask` isn't supported")
        self._reset(seed, options)
        seen, *_, infos = self._answer_all()
        return seen, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        if self._driver.episode >= 0 and self._driver.over.all():
            self._reset(None, None)
        else:
            given = [*iterate(self.action_space, actions)]
            if len(given) != self.num_envs:
                raise UserError(f"there are {len(given)} actions for {self.num_envs} environments")
            self._step({self._seat: given})
        return self._answer_all()

    def render(self) -> Any:
        """Only the first sub-environment is drawn."""
        return self.render_mode and (super().render(),)

    def _answer_all(self) -> tuple[Any, Any, Any, Any, Info]:
        seat = self._seat
        told = self._interface.answers(seat)
        if isinstance(told.observations, Stacked):
            seen = told.observations.stacked
        else:
            space = self._interface.observation_spaces[seat]
            out: Any = create_empty_array(space, self.num_envs)
            seen = concatenate(space, told.observations.items, out)
        if self._inbox:
            seen = self._with_inbox(seat, seen, self._inboxes(seat))
        infos: Info = {}
        for index, info in enumerate(told.infos):
            self._add_info(infos, info, index)
        infos |= _with_masks(self._match_info(seat), self.num_envs)
        return seen, told.rewards, told.terminated, told.truncated, infos


def _first(info: Info) -> Info:
    """The info of the only episode. Trainers copy infos, and plain numbers copy much faster."""
    return {
        key: _first(item) if isinstance(item, dict) else _plain(item[0])
        for key, item in info.items()
    }


def _plain(values: Array) -> Any:
    return values.item() if values.ndim == 1 else values[0]


def _with_masks(info: Info, width: int) -> Info:
    """Gymnasium's form of a vector info: `_key` marks the episodes that have a value for `key`."""
    vector: Info = {}
    for key, item in info.items():
        nested = isinstance(item, dict)
        values, mask = (_with_masks(item, width), np.ones(width, bool)) if nested else item
        vector[key], vector[f"_{key}"] = values, mask.copy()
    return vector
