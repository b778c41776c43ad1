"""From the library's arguments to the settings and the scenario that the command line would use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as replace_field
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.library.variant import method_name
from match_tui.outside.member import Member, is_instance
from match_tui.scenarios import load_settings
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.methods import Method
from match_tui.scenarios.options import read_settings
from match_tui.scenarios.outside import Outside, OwnPolicies


class Model(Protocol):
    """A Stable-Baselines3 model."""

    def predict(self, *arguments: Any, **named: Any) -> Any: ...


class Instance(Protocol):
    """A Gymnasium or PettingZoo environment."""

    def step(self, action: Any, /) -> Any: ...


# A name as on the command line, a function that makes an environment, or a scenario of one's own.
Env = str | Path | Callable[..., Instance] | Settings | type[Settings]
Policy = str | Path | Callable[..., Any] | Model | Member
Policies = Policy | Sequence[Policy] | None


def prepare(
    env: Env | Instance,
    policies: Policies,
    methods: Sequence[str | Method],
    options: Mapping[str, Any],
) -> tuple[list[Settings], Scenario]:
    """Settings for each of `methods`, or for the default one, and the scenario that they share."""
    # On the command line, `policy` and `critic` are names. Here they may also be objects.
    options = dict(options)
    policies = options.pop("policy", policies)
    critic = None if isinstance(options.get("critic"), str | Path) else options.pop("critic", None)
    if isinstance(env, str | Path):
        settings = load_settings(str(env), options)
    elif isinstance(env, type) and issubclass(env, Settings):
        settings = read_settings(env, options)
    elif isinstance(env, Settings):
        settings = read_settings(type(env), options, over=env)
    else:
        settings = read_settings(Outside, {**options, "env": env})
    if policies is not None or critic is not None:
        settings = _seated(settings, policies, critic)
    own = {method_name(method): method for method in methods if not isinstance(method, str)}
    if len(own) < sum(not isinstance(method, str) for method in methods):
        raise UserError("two methods have the same name")
    runs = [replace(settings, method=method_name(method)) for method in methods]
    return runs or [settings], replace_field(settings.build(), methods=own)


def _seated(settings: Settings, policies: Policies, critic: Any) -> OwnPolicies:
    if not isinstance(settings, OwnPolicies):
        raise UserError(f"{settings.name} has its own agents, and takes no policies or critics")
    if isinstance(policies, dict):
        raise UserError("give the policies as a list, in the order of `possible_agents`")
    if policies is not None:
        given = policies if isinstance(policies, list | tuple) else [policies]
        seats = tuple(each if isinstance(each, Member) else Member(each) for each in given)
        settings = replace(settings, seats=seats, policy=())
    if critic is not None:
        seats = tuple(
            replace(member, critic=critic) for member in settings.seats or [settings.unnamed()]
        )
        settings = replace(settings, seats=seats)
    return settings


def refuse_instance(env: Env | Instance) -> None:
    if is_instance(env):
        raise UserError(
            "episodes that are compared or replayed each need a fresh environment, so give its id, "
            "or a function that makes one: lambda: gymnasium.make(...)"
        )
