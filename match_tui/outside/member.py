"""What a user says about one seat. Nothing heavy is imported to describe it."""

from typing import Annotated, Any

from msgspec import Meta, Struct


class Member(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One seat of a team. Each function may be given itself, or by name as `module:callable`.

    A function that has a parameter called `rng` gets a seeded `numpy.random.Generator`.

    Attributes:
        policy: `policy(observation)` gives an action. A parameter called `mask` gets the action
            mask, or None. A class is made anew for each episode and each seat that it plays or
            advises. Also "random", a torch module, a Stable-Baselines3 model, or a file of any
            kind that `--policy` takes; these may bring their own critic.
        name: What the screen calls the seat.
        critic: `critic(observation)` gives V, and `critic(observation, action)` Q. Also a class,
            a network or a checkpoint, a file from `match-tui train`, or "none".
        discount: The discount that `critic` was fitted with.
        reward_scale: What rewards were multiplied by when `critic` was fitted.
        command: `command(own_observation, their_observation)` gives an action for a teammate.
            Parameters called `listener` and `mask` get that teammate's name and mask. Without it,
            the policy stands in the place of teammates that have the same spaces.
        command_prior: `prior(observation)` gives a weight for each seat, for whom to command.
        follow_prior: The same, for whom to follow.
        sample: Whether a network or a checkpoint draws its actions, rather than take the best.
        keep_to_mask: Whether a checkpoint that was trained without masks keeps to them anyway.
        actions: Names for its actions: `{"load": 5}`, or `{"load": {"action": 5, "key": "space"}}`.
    """

    policy: Any = "random"
    name: str = ""
    critic: Any = None
    discount: Annotated[float, Meta(ge=0, le=1)] = 0.99
    reward_scale: Annotated[float, Meta(gt=0, le=1e12)] = 1.0
    command: Any = None
    command_prior: Any = None
    follow_prior: Any = None
    sample: bool = False
    keep_to_mask: bool = False
    actions: dict[str, Any] | None = None
