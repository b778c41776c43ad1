"""Which of its checkpoints should a weak Stable-Baselines3 agent listen to?

One PPO run is saved three times. The middle checkpoint plays, advised by an earlier and a later
one, and must find out which is which. Needs `pip install stable-baselines3`.
"""

import argparse
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import match_tui

DISCOUNT = 0.9


def train(env: str, lengths: list[int], folder: Path, seed: int) -> list[str]:
    """Each checkpoint with its statistics, as `--policy` takes them."""
    normalised = VecNormalize(make_vec_env(env, 16, seed=seed), gamma=DISCOUNT)
    model = PPO(
        "MlpPolicy", normalised, 0.002, n_steps=128, batch_size=256, gamma=DISCOUNT, seed=seed
    )
    folder.mkdir(parents=True, exist_ok=True)
    checkpoints = []
    for length in lengths:
        model.learn(length - model.num_timesteps, reset_num_timesteps=False)
        name = folder / f"ppo-{length}"
        model.save(f"{name}.zip")
        normalised.save(f"{name}.pkl")
        checkpoints.append(f"{name}.zip:{name}.pkl")
    return checkpoints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="Pendulum-v1")
    parser.add_argument("--lengths", type=int, nargs=3, default=[2048, 8192, 81920])
    parser.add_argument("--episodes", type=int, default=128, help="trials for each method")
    parser.add_argument("--seed", type=int, default=3, help="of the training")
    parser.add_argument("--out", type=Path, default=Path("checkpoints"))
    parser.add_argument("--watch", action="store_true", help="show the team on screen at the end")
    given = parser.parse_args()

    weakest, weak, strong = train(given.env, given.lengths, given.out, given.seed)
    for length, checkpoint in zip(given.lengths, (weakest, weak, strong), strict=True):
        (alone,) = match_tui.evaluate(given.env, checkpoint, method="none", episodes=given.episodes)
        print(f"After {length} steps of training it scores {alone.team_mean:.0f} alone.")

    policies = [weak, weakest, strong]  # with one agent, all but the first are advisers
    for critic, methods in (("default", "none,random,thompson,adaptive"), ("none", "adaptive")):
        print(f"With advisers, critic {critic} (episodes 1 to 3, and the 95% interval of all):")
        for result in match_tui.evaluate(
            given.env, policies, method=methods, critic=critic, episodes=given.episodes, shots=3
        ):
            means = (f"{shot.team_mean:7.0f}" for shot in result.by_shot)
            print(f"  {result.method:10}", *means, "({:.0f} to {:.0f})".format(*result.team_ci95))

    team = match_tui.Team(given.env, policies)
    team.play(episodes=3)
    print(team.graph())
    if given.watch:
        match_tui.watch(given.env, policies)


if __name__ == "__main__":
    main()
