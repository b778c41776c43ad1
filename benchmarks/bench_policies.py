"""A PPO for CartPole, as player and adviser, beside its own library's `evaluate_policy`."""

import logging
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from benchmarks.measure import Row, rate
from match_tui import Team, evaluate

Work = Callable[[], int]

ENV = "CartPole-v1"
PLAIN, VECTOR = 512, 4096  # episodes
# `getrusage` would count the peak of the process that started this one.
MEMORY = """
import pathlib, re, torch, match_tui
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
before = peak()
match_tui.evaluate({!r}, {!r}, episodes={}, args={})
print((peak() - before) / 1024)
"""


def trained(algorithm: Any, policy: str, steps: int) -> Any:
    return algorithm(policy, make_vec_env(ENV, 8), 1e-3, n_steps=64, seed=0).learn(steps)


class Exportable(torch.nn.Module):
    def __init__(self, model: PPO) -> None:
        super().__init__()
        self.policy = model.policy

    def forward(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        actor, critic = self.policy.mlp_extractor(seen)
        return self.policy.action_net(actor), self.policy.value_net(critic)


def export(model: PPO, path: Path) -> Path:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Exportable(model).eval(),
            (torch.zeros(2, 4),),
            path,
            output_names=["logits", "value"],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        )
    return path


def peer(model: Any) -> Work:
    """At its best number of environments, each with one episode, made before the clock starts."""

    def work(env: Any) -> int:
        _, lengths = evaluate_policy(model, env, env.num_envs, return_episode_rewards=True)
        return int(sum(lengths))

    return max((partial(work, make_vec_env(ENV, n, seed=0)) for n in (64, 256, 1024)), key=rate)


def ours(policy: Any, method: str, episodes: int, **args: Any) -> int:
    """Everything counts: loading the file, making the environments, and any practice."""
    return evaluate(ENV, policy, method=method, episodes=episodes, args=args)[0].steps


def beside(what: str, work: Work, theirs: Work, goal: str = "") -> Row:
    """The best of two turns each, since the machine's speed drifts."""
    turns = [(rate(work), rate(theirs)) for _ in range(2)]
    best, peers = np.max(turns, axis=0)
    return Row(what, best, "steps/s", "`evaluate_policy`", peers, goal)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), trained(PPO, "MlpPolicy", 30_000)
        model.save(folder / "ppo.zip")
        recurrent = trained(RecurrentPPO, "MlpLstmPolicy", 4096)
        plain, vector = {"episodes": PLAIN}, {"episodes": VECTOR, "num_envs": VECTOR}
        theirs, onnx = peer(model), export(model, folder / "ppo.onnx")
        for what, policy, how, peers, goals in (
            ("Vector environment", folder / "ppo.zip", vector, theirs, ("10", "4")),
            ("ONNX, plain environment", onnx, plain, theirs, ("", "")),
            ("ONNX, vector environment", onnx, vector, theirs, ("", "")),
            ("RecurrentPPO, plain environment", recurrent, plain, peer(recurrent), ("", "")),
        ):
            for method, goal in zip(("none", "adaptive"), goals, strict=True):
                yield beside(
                    f"{what}, `{method}`", partial(ours, policy, method, **how), peers, goal
                )

        for what, policy in (
            ("a function", lambda seen: int(seen[2] + seen[3] > 0)),
            ("PPO", model),
        ):
            team = Team(ENV, policy)
            speed = rate(lambda team=team: team.play()[0].step)
            yield Row(f"`Team.step`, {what}", 1e6 / speed, "µs", goal="200")

        for what, args in (("Plain", {}), ("Vector", {"num_envs": VECTOR})):
            script = MEMORY.format(ENV, str(folder / "ppo.zip"), VECTOR if args else PLAIN, args)
            used = float(subprocess.check_output([sys.executable, "-c", script]))
            yield Row(f"{what} environment: memory beyond torch", used, "MB", goal="500")
