"""The manual's recipes. Each is run where its library is installed, and must keep its actions."""

import runpy
import sys
from pathlib import Path

import pytest

from tests.outside.support import alone
from tests.test_docs import blocks

PAGE = Path(__file__).parents[2] / "docs/policies.md"
MODELS = {
    "from_torch.py": """
import onnxscript, torch
torch.manual_seed(0)
actor = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2))
act = lambda seen: actor(torch.as_tensor(seen)).argmax()
""",
    "from_jax.py": """
import jax2onnx
from flax import nnx
actor = nnx.Linear(4, 2, rngs=nnx.Rngs(0))
act = lambda seen: int(actor(seen).argmax())
""",
    "from_rllib.py": """
from ray.rllib.algorithms.ppo import PPOConfig
import gymnasium, torch
torch.manual_seed(0)
env = gymnasium.make("CartPole-v1")
spec = PPOConfig().get_rl_module_spec(env=env)
spec.observation_space, spec.action_space = env.observation_space, env.action_space
module = spec.build()
def act(seen):
    logits = module.forward_inference({"obs": torch.as_tensor(seen)[None]})["action_dist_inputs"]
    return module.get_inference_action_dist_cls().from_logits(logits).to_deterministic().sample()
""",
    "from_torchrl.py": """
from torchrl.modules import ProbabilisticActor
import torch
from tensordict.nn import TensorDictModule
torch.manual_seed(0)
layer = torch.nn.Linear(4, 2)
logits = TensorDictModule(layer, ["observation"], ["logits"])
actor = ProbabilisticActor(logits, ["logits"], distribution_class=torch.distributions.Categorical)
act = lambda seen: layer(torch.as_tensor(seen)).argmax()
""",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("recipe", MODELS)
def test_a_recipe_gives_a_file_that_acts_as_the_model_does(recipe, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODELS[recipe])
    (text,) = (text for file, _, text, *_ in blocks(PAGE) if file == recipe)
    (tmp_path / recipe).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    mine = pytest.importorskip("mine")
    try:
        expected = alone("CartPole-v1", mine.act, 30)
        runpy.run_path(recipe)
    finally:
        del sys.modules["mine"]
    files = [*tmp_path.glob("policy.onnx"), *tmp_path.glob("policy.pt2")]
    assert {alone("CartPole-v1", file, 30) for file in files} == {expected}
