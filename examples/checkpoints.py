"""Which of its checkpoints should a weak Stable-Baselines3 agent listen to?

One PPO run on CartPole is saved three times. The earliest checkpoint plays, and the two later ones
advise it. Needs `pip install stable-baselines3`.
"""

import argparse
from pathlib import Path

from stable_baselines3 import PPO

import match_tui

ENV = "CartPole-v1"


def train(lengths: list[int], folder: Path, seed: int) -> list[Path]:
    model = PPO("MlpPolicy", ENV, n_steps=256, batch_size=256, n_epochs=10, seed=seed, device="cpu")
    files = []
    for length in lengths:
        model.learn(length - model.num_timesteps, reset_num_timesteps=False)
        files.append(folder / f"ppo-{length}.zip")
        model.save(files[-1])
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="+", default=[256, 1024, 30720])
    parser.add_argument("--episodes", type=int, default=256, help="trials for each method")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("checkpoints"))
    parser.add_argument("--watch", action="store_true", help="show the team on screen at the end")
    given = parser.parse_args()

    checkpoints = train(given.lengths, given.out, given.seed)
    print("Each checkpoint alone:")
    for file in checkpoints:
        (alone,) = match_tui.evaluate(ENV, file, method="none", episodes=given.episodes)
        print(f"  {file.stem:12}{alone.team_mean:6.0f}")

    for critic, evidence in (("default", "its own critic"), ("none", "rewards alone")):
        print(f"The first with advisers, judging by {evidence} (episodes 1 to 5):")
        for result in match_tui.evaluate(
            ENV,
            checkpoints,
            method="none,random,thompson,adaptive",
            critic=critic,
            episodes=given.episodes,
            shots=5,
        ):
            scores = "".join(f"{shot.team_mean:6.0f}" for shot in result.by_shot)
            print(f"  {result.method:12}{scores}")

    team = match_tui.Team(ENV, checkpoints)
    team.play(episodes=5)
    print(team.graph())
    if given.watch:
        match_tui.watch(ENV, checkpoints)


if __name__ == "__main__":
    main()
