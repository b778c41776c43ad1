"""A fingerprint notices any change in what code does, and nothing else."""

import gymnasium
import msgspec
import numpy as np
import pytest

from match_tui import Member
from match_tui.scenarios.fingerprint import Fingerprint
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.outside import Outside


def swing(gain):
    return lambda seen: np.tanh([gain * seen[2]])


def fingerprint(env="Pendulum-v1", args=None, adviser=1.0, gain=1.0, **member):
    seats = Member(**{"policy": swing(gain)} | member), Member(swing(adviser))
    settings = Outside(env=env, args=args or {}, seats=seats)
    stored = msgspec.json.encode(Fingerprint.of(settings, settings.build()))
    return msgspec.json.decode(stored, type=Fingerprint)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ({}, {"gain": 1.01}, "seat 1's policy"),
        ({"critic": lambda seen: seen[0]}, {"critic": lambda seen: seen[1]}, "seat 1's critic"),
        ({"critic": lambda seen, action: 1}, {"critic": lambda s, action: 2}, "seat 1's critic"),
        ({}, {"follow_prior": lambda seen: [1, 2]}, "seat 1's prior"),
        ({}, {"command_prior": lambda seen: [1, 2]}, "seat 1's prior"),
        ({"gain": 0}, {"gain": 0, "adviser": 2}, "seat 2's policy"),
        ({"gain": 0, "adviser": 0}, {"gain": 0, "adviser": 0, "args": {"g": 9}}, "the environment"),
    ],
)
def test_the_part_that_changed_is_named(old, new, part):
    assert fingerprint(**old).change(fingerprint(**new)).startswith(f"{part} behaves differently")


def test_the_last_digits_of_a_float32_do_not_count():
    first, second = fingerprint(), fingerprint(gain=1 + 5e-7)
    assert first != second and first.change(second) is None


def test_one_other_action_counts():
    def policy(odd_step):
        class Policy:
            steps = 0

            def __call__(self, seen):
                self.steps += 1
                return 1 if self.steps == odd_step else 2

        settings = Outside(env="MountainCar-v0", seats=(Member(Policy),), method="none")
        return Fingerprint.of(settings, settings.build())

    assert policy(30).change(policy(30)) is None
    assert "policy behaves differently" in policy(30).change(policy(31))


def test_code_that_does_not_repeat_is_never_taken_for_changed():
    def make():
        rng = np.random.default_rng
        env = gymnasium.make("Pendulum-v1")
        return gymnasium.wrappers.TransformReward(env, lambda reward: rng().random())

    assert fingerprint(make).change(fingerprint(make)) is None


def test_built_in_code_is_not_probed():
    assert Fingerprint.of(Gridworld(), Gridworld().build()) == Fingerprint()
