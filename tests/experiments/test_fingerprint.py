"""A fingerprint notices any change in what code does, and nothing else."""

import gymnasium
import msgspec
import numpy as np
import pytest

from match_tui import Member
from match_tui.scenarios.fingerprint import Fingerprint, hash_files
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


PROJECT = {
    "NAME/__init__.py": "",
    "NAME/agents.py": "import numpy, NAME_tools\ndef act(seen):\n    return 0\n"
    "def later():\n    from .rare import ending\n    import_module('NAME_plugin')\n",
    "NAME/rare/ending.py": "from .. import rules\n",
    "NAME/rules.py": "entry_point = 'NAME.world:World'\n",
    "NAME/world.py": "",
    "NAME/unused.py": "",
    "NAME_tools.py": "import sys\nsys.path.append(__file__ + '.lib')\nimport NAME_far\n",
    "NAME_tools.py.lib/NAME_far.py": "",
    "NAME_plugin.py": "",
}


def test_the_users_modules_count_though_no_probe_reaches_them(tmp_path):
    name = f"project{id(tmp_path)}"
    files = {tmp_path / file.replace("NAME", name): text for file, text in PROJECT.items()}
    for file, text in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text.replace("NAME", name))
    settings = Outside(env="CartPole-v1", policy=(f"{name}.agents:act",), folder=str(tmp_path))
    before = Fingerprint(hash_files(settings))
    assert set(before.files) == {str(file) for file in files if file.stem != "unused"}
    (tmp_path / name / "world.py").write_text("LATE_REWARD = 2")
    assert before.change(Fingerprint(hash_files(settings))).endswith("world.py has changed")


def test_built_in_code_is_not_probed():
    assert Fingerprint.of(Gridworld(), Gridworld().build()) == Fingerprint()


def test_settings_that_count_as_built_in_import_nothing(tmp_path):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    hash_files(Gridworld(critic=f"{tmp_path}/planted.py:value"))
    assert not (tmp_path / "ran").exists()
