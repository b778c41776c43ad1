"""Trained agents under `adaptive`.

python -m benchmarks.checkpoints ZOO    # a folder of runs from RL Baselines3 Zoo
python -m benchmarks.checkpoints        # trains a PPO, and seats its checkpoints together
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from loky import get_reusable_executor
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from match_tui import evaluate
from match_tui.core.errors import UserError

EPISODES, SHOTS = 8, 6
PRACTICE = 20_000  # stated, so that the machine's speed can't change a result
STAGES = 0, 512, 2048, 8192, 24_576  # steps of training


def kept_lead(run: Path) -> tuple[str, float | None]:
    """A table row for one expert, and its share of its lead over random play."""
    torch.set_num_threads(1)
    name, team = f"{run.parent.name}/{run.name}", [str(run), "random", "random"]
    options = {"episodes": EPISODES, "practice_steps": PRACTICE}
    try:
        alone, advised = evaluate(str(run), team, method="none,adaptive", **options)
        (random,) = evaluate(str(run), "random", method="none", **options)
    except UserError as error:
        return f"| {name} | | | | refused: {error} |", None
    low, high, ours = random.team_mean, alone.team_mean, advised.team_mean
    share = (ours - low) / (high - low) if high > low else None
    shown = "no lead" if share is None else f"{share:.0%}"
    return f"| {name} | {low:.4g} | {high:.4g} | {ours:.4g} | {shown} |", share


def zoo(folder: Path) -> None:
    runs = sorted({file.parent for file in folder.resolve().rglob("*-v*.zip")})
    print(f"{EPISODES} first episodes beside two random advisers.\n")
    print("| Expert | Random play | Alone | `adaptive` | Lead kept |\n|---|--:|--:|--:|--:|")
    shares = []
    for row, share in get_reusable_executor().map(kept_lead, runs):
        print(row, flush=True)
        shares += [] if share is None else [share]
    if shares:
        print(f"\n{len(shares)} experts: mean {np.mean(shares):.0%}, worst {min(shares):.0%}.")


def stages(folder: Path) -> None:
    torch.set_num_threads(1)
    model = PPO("MlpPolicy", make_vec_env("CartPole-v1", 8), 1e-3, n_steps=64, seed=0)
    files = [folder / f"{steps}.zip" for steps in STAGES]
    for steps, file in zip(STAGES, files, strict=True):
        model.learn(steps - model.num_timesteps, reset_num_timesteps=False).save(file)
    print(f"A PPO on CartPole, advised by its other checkpoints; {EPISODES} trials.\n")
    print(f"| Steps of training | Alone | Episode 1 | Episodes 2 to {SHOTS} |\n|--:|--:|--:|--:|")
    for steps, listener in zip(STAGES, files, strict=True):
        team = [listener, *(file for file in files if file != listener)]
        options = {"episodes": EPISODES, "shots": SHOTS, "practice_steps": PRACTICE}
        alone, advised = evaluate("CartPole-v1", team, method="none,adaptive", **options)
        first, later = advised.scores[:, 0].mean(), advised.scores[:, 1:].mean()
        print(f"| {steps:,} | {alone.team_mean:.0f} | {first:.0f} | {later:.0f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        zoo(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            stages(Path(temporary))
