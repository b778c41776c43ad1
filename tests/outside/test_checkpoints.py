"""torch and Stable-Baselines3, compared with what they give by themselves."""

import gymnasium
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from match_tui import Member, Team, UserError, evaluate
from tests.outside import mocks


def small(algorithm, env):
    return algorithm("MlpPolicy", env, policy_kwargs={"net_arch": [8]}, gamma=0.9, seed=1)


class Remembers(gymnasium.ObservationWrapper):
    def __init__(self, name):
        super().__init__(gymnasium.make(name))
        self.seen = []

    def observation(self, observation):
        self.seen.append(observation)
        return observation


def play(name, policy, steps=5):
    """What the listener saw before each step, and its record of the step."""
    env = Remembers(name)
    team = Team(env, [policy, "random"], method="thompson", max_steps=steps)
    return list(zip(env.seen, [step.agents[0] for step in team], strict=False))


@torch.no_grad()
def own_value(model, observation, action):
    seen = torch.as_tensor(observation)[None]
    if isinstance(model, sb3.DQN):
        return model.q_net(seen)[0, action].item()
    if isinstance(model, sb3.SAC | sb3.TD3):
        return min(model.critic(seen, torch.tensor([action]) / 2)).item()  # torques run to ±2
    return model.policy.predict_values(seen).item()


@pytest.mark.parametrize(
    ("algorithm", "name"),
    [
        (sb3.PPO, "CartPole-v1"),
        (sb3.A2C, "Pendulum-v1"),
        (sb3.DQN, "CartPole-v1"),
        (sb3.SAC, "Pendulum-v1"),
        (sb3.TD3, "Pendulum-v1"),
    ],
)
def test_a_checkpoint_acts_as_it_predicts_and_judges_by_its_own_critic(tmp_path, algorithm, name):
    model = small(algorithm, name)
    model.save(tmp_path / "model.zip")
    np.random.seed(5)  # noqa: NPY002
    for policy in (tmp_path / "model.zip", model):
        played = play(name, policy)
        for observation, agent in played:
            assert agent.own == pytest.approx(model.predict(observation, deterministic=True)[0])
            value = own_value(model, observation, agent.own)
            assert agent.terms["expected value"] == pytest.approx(value, rel=1e-3)
        future = played[0][1].terms["discounted next value"]
        assert future == pytest.approx(0.9 * played[1][1].terms["expected value"], rel=2e-3)
    assert np.random.rand() == np.random.RandomState(5).rand()  # noqa: NPY002


def test_a_checkpoint_named_as_the_critic_scores_every_command_by_its_q():
    model, env = small(sb3.DQN, "CartPole-v1"), Remembers("CartPole-v1")
    step = Team(env, [lambda seen: 0, lambda seen: 1], critic=model, method="adaptive").step()
    values = [own_value(model, env.seen[0], action) for action in (0, 1)]
    assert step.agents[0].terms["action value"] == pytest.approx(values, rel=1e-3)


def test_predict_itself_is_a_policy_with_its_zero_dimensional_arrays():
    model = small(sb3.PPO, "CartPole-v1")
    by_hand = evaluate(
        "CartPole-v1",
        lambda seen: model.predict(seen, deterministic=True),
        method="none",
        episodes=3,
    )
    assert by_hand == evaluate("CartPole-v1", model, method="none", episodes=3)


@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.DQN])
def test_a_checkpoint_keeps_to_the_mask(algorithm):
    (result,) = evaluate("Taxi-v4", small(algorithm, "Taxi-v4"), episodes=8, max_steps=5)
    assert result.team_mean == -5  # an illegal pick-up or drop-off costs 10


def test_vec_normalize_statistics_are_applied_and_never_left_out(tmp_path):
    env = VecNormalize(make_vec_env("Pendulum-v1", seed=0))
    model = small(sb3.A2C, env).learn(50)
    model.save(tmp_path / "model.zip")
    env.save(tmp_path / "statistics.pkl")
    spec = f"{tmp_path}/model.zip:{tmp_path}/statistics.pkl"
    for observation, agent in play("Pendulum-v1", spec) + play("Pendulum-v1", model):
        seen = env.normalize_obs(observation)
        assert agent.own == pytest.approx(model.predict(seen, deterministic=True)[0], abs=1e-6)
        value = env.unnormalize_reward(own_value(model, seen, agent.own))
        assert agent.terms["expected value"] == pytest.approx(value, rel=1e-3)
    options = {"method": "thompson", "episodes": 65, "max_steps": 2}
    assert evaluate("Pendulum-v1", spec, jobs=2, **options) == evaluate(
        "Pendulum-v1", spec, **options
    )
    with pytest.raises(UserError, match="trained under VecNormalize"):
        Team("Pendulum-v1", tmp_path / "model.zip")


def test_a_critic_carries_its_reward_scale():
    member = Member(critic=lambda seen: 0.25, reward_scale=0.01, discount=1)
    assert (
        Team(mocks.Counter, member, method="thompson").step().agents[0].terms["expected value"]
        == 25
    )


@pytest.mark.parametrize(("name", "cause"), [("Pendulum-v1", "acts in"), ("Blackjack-v1", "sees")])
def test_a_checkpoint_for_another_environment_is_refused(name, cause):
    with pytest.raises(UserError, match=f"seat 1: .*{cause}"):
        Team(name, small(sb3.PPO, "CartPole-v1"))


def test_a_checkpoint_for_a_map_of_another_size_is_refused():
    with pytest.raises(UserError, match="sees a Discrete of 16 numbers, not a Discrete of 64"):
        Team("FrozenLake8x8-v1", small(sb3.PPO, "FrozenLake-v1"))


def test_a_checkpoint_that_was_trained_without_the_mask_sees_the_rest():
    class Wrapped(mocks.Counter):
        observation_space = spaces.Dict(
            observation=mocks.Counter.observation_space, action_mask=spaces.MultiBinary(3)
        )

        def observe(self):
            return {"observation": super().observe(), "action_mask": np.array([0, 0, 1])}

    model = small(sb3.PPO, mocks.Counter())
    *_, last = Team(Wrapped, model, method="thompson")
    assert last.agents[0].score == 3 * 2
    value = own_value(model, np.array([2], np.float32), 2)
    assert last.agents[0].terms["expected value"] == pytest.approx(value, rel=1e-3)


def test_weights_are_found_beside_an_optimisers_state(tmp_path):
    weights = {"weight": torch.zeros(3, 1), "bias": torch.tensor([0.0, 0, 1])}
    torch.save({"net": weights, "optimiser": {"state": {}}, "epoch": 3}, tmp_path / "one.pt")
    torch.save({"actor": weights, "critic": weights}, tmp_path / "two.pt")
    assert Team(mocks.Counter, tmp_path / "one.pt").step().agents[0].own == 2
    with pytest.raises(UserError, match="several networks"):
        Team(mocks.Counter, tmp_path / "two.pt")


def test_a_network_must_return_one_tensor():
    with pytest.raises(UserError, match="returned a tuple, not one tensor"):
        Team("CartPole-v1", small(sb3.PPO, "CartPole-v1").policy).step()


def test_weights_act_as_the_network_that_they_came_from(tmp_path):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
    torch.save(network.state_dict(), tmp_path / "net.pt")
    for observation, agent in play("Pendulum-v1", f"{tmp_path}/net.pt:tanh"):
        assert agent.own == pytest.approx(network(torch.as_tensor(observation)).tolist(), abs=1e-6)
    with pytest.raises(UserError, match=r"which activation.*net\.pt:tanh"):
        Team("Pendulum-v1", tmp_path / "net.pt")
    with pytest.raises(UserError, match="layer 1 takes 3 inputs but gets 4"):
        Team("CartPole-v1", f"{tmp_path}/net.pt:tanh")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_torch_file_never_runs_code(tmp_path):
    for content in (nn.Linear(4, 2), {"weight": Trap(tmp_path / "sprung")}):
        torch.save(content, tmp_path / "net.pt")
        with pytest.raises(UserError, match=r"could run code.*state_dict"):
            Team("CartPole-v1", tmp_path / "net.pt")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", ["junk.pt", "junk.zip"])
def test_a_damaged_file_is_refused(tmp_path, name):
    (tmp_path / name).write_text("not a checkpoint")
    with pytest.raises(UserError, match=r"damaged|isn't a Stable-Baselines3 checkpoint"):
        Team("CartPole-v1", tmp_path / name)


def test_a_network_is_called_once_a_batch():
    batches = []
    policy, critic = nn.Linear(1, 3), nn.Linear(1, 1)
    for network in (policy, critic):
        network.register_forward_hook(lambda _, inputs, outputs: batches.append(outputs.shape))
    evaluate(
        mocks.Counter, [Member(policy, critic=critic), "random"], method="thompson", episodes=50
    )
    assert batches == [(50, 1), (50, 3)] * 3  # the third step terminates, and has no next value


def test_train_fits_a_critic_for_a_users_policy(cli, tmp_path):
    env, out = "tests.outside.mocks:Counter", tmp_path / "critic.npz"
    arguments = "--policy", "random", "--discount", 0.5, "--episodes", 300, "--updates", 300
    finished = cli("train", env, *arguments, "--out", out)
    assert finished.status == 0, finished.err
    values = [
        step.agents[0].terms["expected value"] for step in Team(env, method="thompson", critic=out)
    ]
    assert values == pytest.approx([1.75, 1.5, 1], abs=0.2)  # a random action pays 1 on average
    with pytest.raises(UserError, match="trained for 'Counter'"):
        Team("CartPole-v1", critic=out)
