"""Train a PPO in one seat of the reference world, beside two partners that run MATCH.

Only its partners know which landmark the PPO must reach, so it has to learn to follow their
commands, which are part of its observation. Needs `pip install stable-baselines3`.
"""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import match_tui


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000, help="of training")
    parser.add_argument("--record", action="store_true", help="for `match-tui replay --follow`")
    given = parser.parse_args()

    options = {"broadcast": True, "record": given.record, "record_every": 10}
    env = Monitor(match_tui.gym_env("reference", seat=0, **options))
    model = PPO("MlpPolicy", env, 0.002, n_steps=500, batch_size=100, gamma=0.9, seed=0)
    before, _ = evaluate_policy(model, env, 20)
    model.learn(given.steps)
    after, _ = evaluate_policy(model, env, 20)
    print(f"The PPO's seat scored {before:.1f} before training, and {after:.1f} after it.")


if __name__ == "__main__":
    main()
