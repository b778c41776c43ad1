"""Train a PPO in one seat of `simple_spread`, beside two partners that run MATCH.

One partner has its controls reversed, and does well only once it has learned to obey the other.
Needs `pip install stable-baselines3 mpe2`.
"""

import argparse

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import match_tui

ENV = "mpe2:mpe/simple_spread-v4"
PUSHES = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])


def sound(observation: np.ndarray) -> int:
    """Head for the nearest landmark."""
    velocity, landmarks = observation[:2], observation[4:10].reshape(3, 2)
    nearest = landmarks[np.linalg.norm(landmarks, axis=1).argmin()]
    return int((PUSHES @ (nearest - 0.35 * velocity)).argmax())


def reversed_controls(observation: np.ndarray) -> int:
    return [0, 2, 1, 4, 3][sound(observation)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50_000, help="of training")
    parser.add_argument("--method", default="adaptive")
    parser.add_argument("--record", action="store_true", help="for `match-tui replay --follow`")
    given = parser.parse_args()

    policies = ["random", sound, reversed_controls]  # the PPO replaces the first
    env = match_tui.gym_env(
        ENV, policies, seat=0, method=given.method, record=given.record, record_every=100
    )
    env = Monitor(env)
    model = PPO("MlpPolicy", env, n_steps=500, batch_size=100, seed=0)
    before, _ = evaluate_policy(model, env, n_eval_episodes=10)
    model.learn(given.steps)
    after, _ = evaluate_policy(model, env, n_eval_episodes=10)
    print(f"The PPO's seat scored {before:.1f} before training, and {after:.1f} after it.")


if __name__ == "__main__":
    main()
