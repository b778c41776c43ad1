"""Six of Gymnasium's own tasks, as they come."""

from typing import Any

from match_tui.experiments.reproduce.adaptive.tasks.task import Optimal, Sloppy, Task


def balance(seen: Any) -> int:
    position, velocity, angle, spin = seen.tolist()
    return int(0.02 * position + 0.1 * velocity + angle + 0.5 * spin > 0)


def swing_up(seen: Any) -> list[float]:
    """Pumps or sheds energy until the pendulum is near the top, and then holds it there."""
    height, side, spin = seen.tolist()
    if height > 0.85:
        return [clip(-10 * side - 2 * spin, 2)]
    surplus = spin**2 / 2 - 15 * (1 - height)
    return [-2.0 if surplus * spin > 0 else 2.0]


def land(seen: Any) -> int:
    """A proportional controller, with the gains of Gymnasium's heuristic for this task."""
    x, y, drift, climb, tilt, spin, *legs = seen.tolist()
    if any(legs):
        return 2 if climb < -0.1 else 0
    thrust = (0.55 * abs(x) - y - climb) / 2
    torque = (clip(x / 2 + drift, 0.4) - tilt) / 2 - spin
    if max(thrust, abs(torque)) <= 0.05:
        return 0
    return 2 if thrust > abs(torque) else 1 if torque > 0 else 3


def clip(value: float, bound: float) -> float:
    return max(-bound, min(bound, value))


_lake, _taxi = Optimal("FrozenLake8x8-v1"), Optimal("Taxi-v4")

TASKS = (
    Task("pole", "CartPole-v1", balance, lambda seen: int(seen[2] > 0)),
    Task("car", "MountainCar-v0", lambda seen: 2 * int(seen[1] > 0), lambda seen: 2),
    Task("lake", _lake.env, _lake, Sloppy(_lake, 0.5, 4)),
    Task("taxi", _taxi.env, _taxi, Sloppy(_taxi, 0.8, 6)),
    Task("pendulum", "Pendulum-v1", swing_up, lambda seen: [clip(-float(seen[2]), 2)]),
    Task("lander", "LunarLander-v3", land, Sloppy(land, 0.7, 4)),
)
