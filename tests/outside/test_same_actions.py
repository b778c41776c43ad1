"""Under silence, a checkpoint takes the very actions that its own library's evaluation gives it."""

import tempfile
from copy import deepcopy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import sb3_contrib as contrib
import stable_baselines3 as sb3
import torch
from gymnasium import spaces, wrappers
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from match_tui import evaluate

VECTOR = spaces.Box(-2, 3, (3,))
OBSERVATIONS = [
    VECTOR,
    spaces.Box(-1, 1, (2, 2), np.float64),
    spaces.Box(0, 255, (5, 4, 3), np.uint8),
    spaces.Discrete(5),
    spaces.MultiDiscrete([2, 3]),
    spaces.MultiBinary(3),
    spaces.Dict(at=VECTOR, holds=spaces.Discrete(3)),
]
DISCRETE = [spaces.Discrete(4)]
CHOICES = [*DISCRETE, spaces.MultiDiscrete([3, 2]), spaces.MultiBinary(2)]
BOXES = [spaces.Box(-0.1, 0.2, (2,)), spaces.Box(-1, 3, (1,))]
ALGORITHMS = {
    sb3.PPO: CHOICES + BOXES,
    sb3.A2C: CHOICES + BOXES,
    contrib.TRPO: CHOICES + BOXES,
    contrib.RecurrentPPO: CHOICES + BOXES,
    contrib.MaskablePPO: CHOICES,
    contrib.ARS: DISCRETE + BOXES,
    **dict.fromkeys([sb3.DQN, contrib.QRDQN], DISCRETE),
    **dict.fromkeys([sb3.SAC, sb3.TD3, sb3.DDPG, contrib.TQC, contrib.CrossQ], BOXES),
}
WRAPPERS = {
    "none": lambda env: env,
    "flatten": wrappers.FlattenObservation,
    "stack": lambda env: wrappers.FrameStackObservation(wrappers.FlattenObservation(env), 2),
}


class Logged(gymnasium.Env):
    """Random observations, masks and lengths. It logs the actions of each seed's episode."""

    def __init__(self, observations, actions, masks, log, seed=None):
        self.observation_space, self.action_space = deepcopy(observations), actions
        self.masks, self.log, self.forced_seed = masks, log, seed
        if masks == "method":
            self.action_masks = lambda: np.concatenate(self.mask)

    def reset(self, seed=None, options=None):
        seed = self.forced_seed or seed
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.taken, self.left = [], self.np_random.integers(3, 8)
        self.log.setdefault(seed, self.taken)
        return self.observe()

    def step(self, action):
        self.taken.append(np.ravel(action))
        self.left -= 1
        seen, info = self.observe()
        return seen, 0.0, self.left == 0, False, info

    def observe(self):
        space = self.action_space
        counts = [2] * space.n if isinstance(space, spaces.MultiBinary) else None
        counts = counts or np.ravel(getattr(space, "nvec", getattr(space, "n", 1)))
        self.mask = [self.np_random.permutation(count) < max(count - 1, 1) for count in counts]
        in_info = self.masks == "info" and isinstance(space, spaces.Discrete)
        return self.observation_space.sample(), {"action_mask": self.mask[0]} if in_info else {}


@pytest.mark.parametrize("algorithm", ALGORITHMS, ids=lambda algorithm: algorithm.__name__)
@settings(max_examples=7)
@given(data=st.data())
def test_a_checkpoint_acts_as_in_evaluate_policy(algorithm, data):
    def draw(options):
        return data.draw(st.sampled_from(list(options)))

    masked, recurrent = algorithm is contrib.MaskablePPO, algorithm is contrib.RecurrentPPO
    takes_dicts = algorithm not in (contrib.ARS, contrib.CrossQ)
    usable = OBSERVATIONS[: -1 if not takes_dicts else None]
    # sb3-contrib can't build an LSTM for MultiDiscrete observations.
    observations = draw(
        s for s in usable if not (recurrent and isinstance(s, spaces.MultiDiscrete))
    )
    actions, wrapper = draw(ALGORITHMS[algorithm]), WRAPPERS[draw(WRAPPERS)]
    masks = "method" if masked else draw(["info", "method", None])

    def make(log, seed=None):
        return wrapper(Logged(observations, actions, masks, log, seed))

    seen = make({}).observation_space
    normalised = isinstance(seen, spaces.Box) and draw([False, True])
    env = DummyVecEnv([lambda: make({}, 1)])
    if normalised:
        env = VecNormalize(env)
        env.obs_rms.update(np.random.default_rng(0).normal(1, 2, (9, *seen.shape)))
    kind = ("MultiInput" if isinstance(seen, spaces.Dict) else "Mlp") + "Lstm" * recurrent
    sizes = {"net_arch": [8]} | ({"lstm_hidden_size": 4} if recurrent else {})
    model = algorithm(f"{kind}Policy", env, policy_kwargs=sizes, seed=0)
    for parameter in model.policy.parameters():  # a new network would always say much the same
        torch.nn.init.normal_(parameter, std=0.7)

    ours, theirs = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        model.save(spec := Path(folder, "model.zip"))
        if normalised:
            env.save(statistics := Path(folder, "statistics.pkl"))
            spec = f"{spec}:{statistics}"
        evaluate(lambda: make(ours), spec, method="none", episodes=3)
    ours = dict([*ours.items()][-3:])  # the earlier ones are from the check at the start
    again = DummyVecEnv([lambda seed=seed: make(theirs, seed) for seed in ours])
    if normalised:
        again = VecNormalize(again, training=False)
        again.obs_rms = env.obs_rms
    (evaluate_masked if masked else evaluate_policy)(model, again, 3, warn=False)
    for seed, taken in ours.items():
        np.testing.assert_allclose(taken, theirs[seed], atol=1e-5)
