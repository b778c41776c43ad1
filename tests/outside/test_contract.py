"""A network's inputs and outputs mean what is declared, and nothing in a file is dropped."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pytest
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv
from torch import nn

from match_tui import Batched, Member, Team, UserError, evaluate
from tests.outside import mocks
from tests.outside.support import alone
from tests.outside.test_networks import check, mlp, save_onnx

if TYPE_CHECKING:
    from numpy.typing import NDArray


def constant(*outputs, inputs=3):
    layer = nn.Linear(inputs, len(outputs))
    layer.load_state_dict({"weight": 0 * layer.weight, "bias": torch.tensor(outputs)})
    return layer


HALF = constant(0.5)


def advice(env, policy):
    """The specs that a refusal suggests."""
    with pytest.raises(UserError) as refusal:
        Team(env, policy)
    message = str(refusal.value).split("': ", 1)[1]
    return re.findall(rf"{re.escape(str(policy))}:\S*[^\s.,]", message)


def test_units_are_declared_in_the_same_words_everywhere(tmp_path):
    graph = (
        "net (float[N, 3] x) => (float[N, 1] a) <float[3, 1] w = {0.5, 0, 0}> { a = MatMul(x, w) }"
    )
    path = save_onnx(tmp_path / "net.onnx", graph)
    lines = advice(mocks.Torque, path)
    expected = [0.5, 3, 2 + 2 * np.tanh(0.5)]  # from -1 to 1 is from 0 to 4
    assert [alone(mocks.Torque, line) for line in lines] == pytest.approx(expected)

    env = 'env = "tests.outside.mocks:Torque"'
    (tmp_path / "team.toml").write_text(f'{env}\n[[seats]]\npolicy = "net.onnx"\nread_as = " Unit"')
    assert alone(tmp_path / "team.toml", None) == 3
    assert alone(mocks.Torque, Member(HALF, read_as="unit")) == 3
    assert alone(mocks.Torque, f"{__name__}:HALF:unit") == 3


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (Member(HALF, read_as="unti"), "takes no 'unti'; it takes native, unit"),
        (Member(HALF, read_as="unit:native"), "native and unit can't hold"),
        (Member(HALF, read_as="unit:output=mean"), "no output 'mean'; it has 'output 1'"),
        (Member(lambda seen: [0], read_as="unit"), "only networks and checkpoints"),
    ],
)
def test_a_declaration_is_never_ignored(policy, cause):
    with pytest.raises(UserError, match=cause):
        Team(mocks.Torque, policy)


def test_means_may_be_followed_by_log_deviations():
    network = constant(0.5, -3.0)
    with pytest.raises(UserError, match='read_as="mean_log_std:unit"'):
        Team(mocks.Torque, network)
    member = Member(network, read_as="mean_log_std:unit")
    assert alone(mocks.Torque, member) == 3
    (drawn,) = evaluate(mocks.Torque, member, method="none", episodes=400, sample=True)
    assert drawn.scores.std() == pytest.approx(2 * np.exp(-3), rel=0.15)


def test_bits_may_be_logits_or_probabilities():
    def bits(policy):
        env = mocks.Spaces(spaces.Box(-1, 1, (3,)), spaces.MultiBinary(2))
        return Team(env, policy, method="none").step().agents[0].own

    with pytest.raises(UserError, match=r'read_as="probabilities".*read_as="logits"'):
        bits(constant(0.3, 0.7))
    assert bits(Member(constant(0.3, 0.7), read_as="probabilities")) == (0, 1)
    assert bits(Member(constant(0.3, 0.7), read_as="logits")) == (1, 1)
    assert bits(constant(-0.3, 0.3)) == (0, 1)


@pytest.mark.parametrize(
    "policy",
    [
        nn.Sequential(mlp(4, 2), nn.Softmax(dim=0)),
        nn.Sequential(nn.BatchNorm1d(4, track_running_stats=False), mlp(4, 2)),
        Batched(lambda seen: seen[:, 0] > seen[:, 0].mean()),
    ],
)
def test_a_policy_that_mixes_the_episodes_of_a_batch_is_refused(policy):
    with pytest.raises(UserError, match="differently alone and in a batch"):
        Team("CartPole-v1", policy, method="none")


def test_a_module_plays_without_dropout_and_is_left_in_training_mode():
    network = mlp(4, 2, nn.Dropout())
    check("CartPole-v1", network, lambda x: network[:-1](x).argmax(1))
    assert network.training and network[-1].training


def test_a_module_may_hand_back_a_state_of_none():
    class Stateless(nn.Sequential):
        def forward(self, seen, state=None):
            return super().forward(seen), state

    network = mlp(4, 2)
    check("CartPole-v1", Stateless(network), lambda x: network(x).argmax(1))


def test_constants_and_drawn_actions_among_the_outputs_are_passed_over(tmp_path):
    graph = """net (float[N, 3] obs_0) => (float[1] version, float[N, 1] drawn, float[N, 1] greedy)
        <float[3, 1] w = {0.5, 0, 0}, float[1] three = {3}>
        { version = Identity(three) greedy = MatMul(obs_0, w) drawn = RandomNormalLike(greedy) }"""
    path = save_onnx(tmp_path / "net.onnx", graph)
    team = Team(mocks.Torque, f"{path}:unit", method="thompson")
    agent = team.step().agents[0]
    assert agent.own == (3,) and "expected value" not in agent.terms


class Sees(mocks.Torque):
    def __init__(self, **parts):
        self.seen = parts.get("image", parts)
        boxes = {key: spaces.Box(0, 99, part.shape) for key, part in parts.items()}
        self.observation_space = boxes.get("image") or spaces.Dict(boxes)

    def reset(self, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        return self.seen, *super().step(action)[1:]


@pytest.mark.parametrize(
    ("first", "second", "declared"),
    [("mask", "pose", ""), ("obs_mask", "obs_pose", ""), ("x", "y", ":inputs=mask,pose")],
)
def test_inputs_take_a_dicts_parts_by_name_or_as_declared(tmp_path, first, second, declared):
    graph = f"net (float[N, 1] {first}, float[N, 1] {second}) => (float[N, 1] a) "
    path = save_onnx(tmp_path / "net.onnx", graph + f"{{ a = Sub({first}, {second}) }}")
    env = lambda: Sees(mask=np.float32([5]), pose=np.float32([2]))  # noqa: E731
    if declared:
        assert advice(env, f"{path}:native") == [f"{path}:native{declared}"]
    assert alone(env, f"{path}:native{declared}") == 3


def test_a_part_that_may_be_the_mask_is_never_replaced_by_ones(tmp_path):
    class Doors(Sees):
        action_space = spaces.Discrete(2)

        def step(self, action):
            return super().step([action])

    def env():
        return Doors(gain=np.float32([9, 1]), legal=np.float32([0, 1]))

    graph = "net (float[N, 2] gain, float[N, 2] mask) => (float[N, 2] a) { a = Mul(gain, mask) }"
    (line,) = advice(env, save_onnx(tmp_path / "net.onnx", graph))
    assert alone(env, line) == 1


def test_units_do_not_stand_for_what_follows_the_last_layer(tmp_path):
    torch.save(nn.Sequential(HALF, nn.Tanh()).state_dict(), path := tmp_path / "net.pt")
    assert f"{path}:relu:unit:tanh" in advice(mocks.Torque, f"{path}:relu:unit")
    assert alone(mocks.Torque, f"{path}:relu:unit:tanh") == pytest.approx(2 + 2 * np.tanh(0.5))


def test_an_image_is_given_channels_first_where_the_input_needs_that(tmp_path):
    image = np.float32(np.arange(24).reshape(4, 2, 3)) / 10
    graph = """net (float[N, 3, 4, 2] x) => (float[N, 1] a) <int64[1] at = {1}>
        { flat = Flatten(x) a = Gather<axis=1>(flat, at) }"""
    module = nn.Sequential(nn.Flatten(), nn.Linear(24, 1, bias=False))
    module[1].weight.data = torch.eye(24)[1:2]
    onnx, member = (
        save_onnx(tmp_path / "net.onnx", graph),
        Member(module, read_as="native:channels_first"),
    )
    for policy in (f"{onnx}:native", member):
        assert alone(lambda: Sees(image=image), policy) == pytest.approx(image[0, 1, 0])


class Twins(ParallelEnv):
    """Both see the time, for four steps, and are paid their own action."""

    metadata, possible_agents = {}, ["left", "right"]

    def observation_space(self, agent):
        return spaces.Box(0, 9, (1,))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.time, self.agents = 0, self.possible_agents
        return dict.fromkeys(self.agents, np.float32([0])), {}

    def step(self, actions):
        self.time += 1
        seen = dict.fromkeys(self.agents, np.float32([self.time]))
        return seen, actions, {"__all__": self.time == 4}, {}, {}


def scores(policy):
    return evaluate(Twins, policy, method="none", episodes=2)[0].agent_means


@pytest.mark.parametrize(
    "pack",
    [
        lambda a, b: [a.state_dict(), b.state_dict()],
        lambda a, b: {"right": b.state_dict(), "left": a.state_dict(), "epoch": 3},
        lambda a, b: nn.ModuleDict({"agents": nn.ModuleList([a, b])}).state_dict(),
    ],
)
def test_a_file_with_a_network_for_each_agent_seats_each_one(tmp_path, pack):
    torch.save(
        pack(constant(0, 1.0, 0, inputs=1), constant(0, 0, 1.0, inputs=1)), tmp_path / "a.pt"
    )
    assert scores(tmp_path / "a.pt") == (4, 8)


def test_one_of_several_networks_is_picked_by_name(tmp_path):
    early, late = (constant(*outputs, inputs=1).state_dict() for outputs in np.eye(3)[1:].tolist())
    torch.save({"early": early, "late": late}, path := tmp_path / "a.pt")
    assert scores(*advice(Twins, path)) == (4, 4)
    assert scores(f"{path}:part=late") == (8, 8)


class Marl(nn.Module):
    """As PyMARL's agents: the caller gets the first state from `init_hidden`."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(3)
        self.fc1, self.rnn, self.fc2 = nn.Linear(3, 6), nn.GRUCell(6, 6), nn.Linear(6, 3)
        for weight in self.parameters():
            nn.init.normal_(weight)

    def init_hidden(self):
        return torch.zeros(1, 6)

    def forward(self, inputs, hidden):
        hidden = self.rnn(self.fc1(inputs).relu(), hidden.reshape(-1, 6))
        return self.fc2(hidden), hidden


def test_a_recurrent_agent_may_take_its_seats_one_hot(tmp_path):
    agent, taken = Marl(), []
    hidden = agent.init_hidden().expand(2, -1)
    for time in range(4):
        values, hidden = agent(torch.hstack([torch.full((2, 1), time), torch.eye(2)]), hidden)
        taken.append(values.argmax(1).tolist())
    assert len({*map(tuple, taken)}) > 1 and any(left != right for left, right in taken)
    torch.save(agent.state_dict(), tmp_path / "agent.th")
    for policy in (*advice(Twins, f"{tmp_path}/agent.th:relu"), Member(agent, read_as="seat_id")):
        team = Team(Twins, policy, method="none")
        assert [[each.action for each in step.agents] for step in team] == taken


MEAN, STD = torch.tensor([1.0, 0, 0, 0]), torch.tensor([1.0, 2, 0.01, 0.1])


@pytest.mark.parametrize(
    "beside",
    [
        {"obs_mean": MEAN, "obs_std": STD},
        {"obs_mean": MEAN, "obs_std": STD, "args": {"norm_obs": True}},
        {"config": {"obs_rms": {"mean": MEAN.tolist(), "var": (STD**2).tolist(), "count": 9}}},
    ],
)
def test_statistics_beside_the_weights_are_used(tmp_path, beside):
    network = mlp(4, 1)
    torch.save(
        {"actor": mlp(4, 2).state_dict(), "critic": network.state_dict()} | beside,
        tmp_path / "a.pt",
    )
    for words, most in (("", 1e9), (":clip=1.5", 1.5)):

        def scaled(x, most=most):
            return ((x - MEAN) / STD).clip(-most, most)

        act = lambda x: mlp(4, 2)(scaled(x)).argmax(1)  # noqa: E731
        check("CartPole-v1", f"{tmp_path}/a.pt:tanh{words}", act, lambda x: network(scaled(x)))


@pytest.mark.parametrize(
    "beside",
    [
        {"max_action": 2.0},
        {"obs_mean": MEAN},
        {"offset": MEAN},
        {"env_scale": STD},
        {"env_stats": torch.stack([MEAN, STD])},
        {"target_mean": torch.ones(2)},
        {"config.obs_scale": 0.1},
        {"args.normalize_obs": True},
    ],
)
def test_anything_else_beside_the_weights_is_refused_by_name(tmp_path, beside):
    network = mlp(4, 2)
    torch.save({"model": network.state_dict(), "step": 9} | beside, tmp_path / "a.pt")
    (line,) = advice("CartPole-v1", f"{tmp_path}/a.pt:tanh")
    assert line.endswith(f"ignore={next(iter(beside))}")
    check("CartPole-v1", line, lambda x: network(x).argmax(1))


def test_annotations_may_name_what_is_imported_only_for_type_checking():
    def function(seen: NDArray, mask: NDArray | None) -> NDArray:
        return 2

    class Policy:
        def __call__(self, seen: NDArray) -> NDArray:
            return 2

    class Network(nn.Module):
        def init_hidden(self, count: NDArray) -> NDArray:
            return torch.zeros(count, 1)

        def forward(self, seen: NDArray, state: NDArray) -> NDArray:
            return torch.arange(3.0).expand(len(seen), 3), state

    def critic(seen: NDArray, action: NDArray) -> NDArray:
        return 0

    for policy in (function, Policy, Policy(), Network()):
        member = Member(policy, critic=critic)
        (result,) = evaluate(mocks.Counter, member, method="obey", episodes=2)
        assert result.team_mean == 6
