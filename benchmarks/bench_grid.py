"""The full loop on the grid, through the command line, start-up included."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np

from benchmarks.measure import Row, Usage, match_tui, rate


def cartpole_steps_per_second() -> float:
    env = gymnasium.make("CartPole-v1")
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(2, size=10_000).tolist()

    def work() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return rate(work, seconds=2)


def random_map(side: int) -> str:
    tiles = np.random.default_rng(side).choice(list(".o#"), (side, side), p=[0.8, 0.15, 0.05])
    tiles[:2, :2] = tiles[-2:, -2:] = "."
    tiles[0, 0], tiles[-1, -1] = "S", "E"
    return "\n".join(map("".join, tiles))


def run(method: str, episodes: int, *options: str) -> tuple[float, Usage]:
    """Joint steps a CPU second."""
    usage = match_tui(
        "run", "gridworld", "--json", f"--method={method}", f"--episodes={episodes}", *options
    )
    return json.loads(usage.output)["results"][0]["steps"] / usage.cpu_seconds, usage


def rows() -> Iterator[Row]:
    peer = "bare CartPole-v1", cartpole_steps_per_second()
    thompson, usage = run("thompson", 100_000)
    yield Row("Grid, thompson, 100,000 episodes", thompson, "steps/s", *peer, "≥ 4")
    yield Row("Its peak memory", usage.peak_megabytes, "MB", goal="< 500")
    speed, usage = run("thompson", 1_000_000)
    yield Row("Grid, thompson, 1,000,000 episodes", speed, "steps/s", *peer)
    yield Row("Its peak memory", usage.peak_megabytes, "MB", goal="< 500")
    speed, _ = run("adaptive", 300_000)
    yield Row("Grid, adaptive, 300,000 episodes", speed, "steps/s", "thompson", thompson, "≥ 0.5")
    for method in ("egreedy", "ucb", "none", "random", "oracle"):
        yield Row(f"Grid, {method}, 50,000 episodes", run(method, 50_000)[0], "steps/s", *peer)
    for agents in (2, 16):
        skills = ",".join(f"{skill:.2f}" for skill in np.linspace(0, 1, agents))
        speed, usage = run("thompson", 160_000 // agents, f"--skills={skills}")
        yield Row(f"Grid, thompson, {agents} agents", speed, "steps/s", *peer)
    yield Row("Its peak memory", usage.peak_megabytes, "MB", goal="< 500")
    with TemporaryDirectory() as folder:
        for side in (64, 256):
            path = Path(folder, "map.txt")
            path.write_text(random_map(side))
            speed, usage = run("thompson", 10_000, f"--map={path}")
            yield Row(f"Grid, thompson, {side}×{side} map", speed, "steps/s", *peer)
        yield Row("Its peak memory", usage.peak_megabytes, "MB", goal="< 500")
    for episodes in (1, 100):
        seconds = run("adaptive", episodes)[1].wall_seconds
        yield Row(f"`run gridworld --episodes {episodes}`", seconds, "s")
    yield Row("`--help`", match_tui("--help").wall_seconds, "s")
