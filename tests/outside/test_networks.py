"""torch modules, exported programs, files of weights and ONNX files, against their own outputs."""

import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from gymnasium import spaces
from torch import nn

from match_tui import Member, Team, UserError, evaluate
from tests.outside import mocks
from tests.outside.support import alone, play


def mlp(inputs, outputs, *ending, activation=nn.Tanh):
    torch.manual_seed(inputs + outputs)
    return nn.Sequential(nn.Linear(inputs, 8), activation(), nn.Linear(8, outputs), *ending)


def check(name, policy, act, value=None):
    """Each step's action and value are those that `act` and `value` give its observation."""
    for observation, agent in play(name, policy):
        seen = torch.as_tensor(observation)[None]
        assert agent.own == pytest.approx(act(seen)[0].tolist(), abs=1e-5)
        expected = value and pytest.approx(value(seen).item(), rel=1e-3)
        assert agent.terms.get("expected value") == expected


def test_weights_act_as_the_network_that_they_came_from(tmp_path):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
    torch.save(network.state_dict(), tmp_path / "net.pt")
    for observation, agent in play("Pendulum-v1", f"{tmp_path}/net.pt:tanh:native"):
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


def test_a_network_is_called_once_a_batch():
    batches = []
    policy, critic = nn.Linear(1, 3), nn.Linear(1, 1)
    for network in (policy, critic):
        network.register_forward_hook(lambda _, inputs, outputs: batches.append(outputs.shape))
    evaluate(
        mocks.Counter, [Member(policy, critic=critic), "random"], method="thompson", episodes=50
    )
    assert (
        batches[-6:] == [(50, 1), (50, 3)] * 3
    )  # the third step terminates, and has no next value


def test_an_old_torch_that_a_file_could_take_over_is_refused(tmp_path, monkeypatch):
    torch.save(mlp(4, 2).state_dict(), tmp_path / "net.pt")
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1+cpu"))
    with pytest.raises(UserError, match=r"torch>=2\.10"):
        Team("CartPole-v1", f"{tmp_path}/net.pt:tanh")


@pytest.mark.parametrize(
    ("ending", "act"),
    [("tanh", torch.tanh), ("squash", lambda x: 2 * x.tanh()), ("linear", lambda x: x)],
)
def test_what_follows_the_last_layer_is_named_and_never_guessed(tmp_path, ending, act):
    network = mlp(3, 1, nn.Tanh(), activation=nn.ReLU)
    # The first shows that something follows; the others don't show that nothing does.
    for saved in (network, nn.ModuleDict({"net": network[:-1]})):
        torch.save(saved.state_dict(), tmp_path / "net.pt")
        with pytest.raises(UserError, match=f"(?s)last layer.*net.pt:relu:{ending}"):
            Team("Pendulum-v1", f"{tmp_path}/net.pt:relu")
        check("Pendulum-v1", f"{tmp_path}/net.pt:ReLU:{ending}", lambda x: act(network[:-1](x)))


def test_weights_are_found_among_a_training_scripts_things(tmp_path):
    actor, critic, path = mlp(4, 2), mlp(4, 1), tmp_path / "net.pt"
    trunk, pi, v = nn.Linear(4, 8), nn.Linear(8, 2), nn.Linear(8, 1)
    weights = actor.state_dict()
    for saved, act, value in (
        ({"net": weights, "target_net": weights, "optimiser": {}, "epoch": 3}, actor, None),
        ({"policy": weights, "value": critic.state_dict()}, actor, critic),
        (nn.ModuleDict({"critic": critic, "actor": actor}).state_dict(), actor, critic),
        (
            nn.ModuleDict({"network": trunk, "actor": pi, "critic": v}).state_dict(),
            lambda x: pi(trunk(x).tanh()),
            lambda x: v(trunk(x).tanh()),
        ),
    ):
        torch.save(saved, path)
        check("CartPole-v1", f"{path}:tanh", lambda x, act=act: act(x).argmax(1), value)
    torch.save({"first": weights, "second": weights}, path)
    with pytest.raises(UserError, match="several networks: first, second"):
        Team("CartPole-v1", f"{path}:tanh")


def test_cleanrls_files_play(tmp_path):
    path = tmp_path / "agent.cleanrl_model"
    dqn, c51, atoms = (
        mlp(4, 2, activation=nn.ReLU),
        mlp(4, 6, activation=nn.ReLU),
        torch.arange(3.0),
    )
    torch.save(nn.ModuleDict({"network": dqn}).state_dict(), path)
    check("CartPole-v1", path, lambda x: dqn(x).argmax(1))
    weights = {"atoms": atoms} | nn.ModuleDict({"network": c51}).state_dict()
    torch.save({"model_weights": weights, "args": {"n_atoms": 3}}, path)
    check("CartPole-v1", path, lambda x: (c51(x).view(1, 2, 3).softmax(2) * atoms).sum(2).argmax(1))

    actor = mlp(3, 1, activation=nn.ReLU)
    layers = nn.ModuleDict({"fc1": actor[0], "fc_mu": actor[2]}).state_dict()
    scales = {"action_scale": torch.tensor([2.0]), "action_bias": torch.tensor([0.0])}
    torch.save((scales | layers, mlp(4, 1).state_dict()), path)
    check("Pendulum-v1", path, lambda x: 2 * actor(x).tanh())

    mean, critic = mlp(3, 1), mlp(3, 1)
    layers = nn.ModuleDict({"critic": critic, "actor_mean": mean}).state_dict()
    torch.save({"actor_logstd": torch.zeros(1, 1)} | layers, path)
    with pytest.raises(UserError, match=r"normalised observations.*agent\.cleanrl_model:tanh"):
        Team("Pendulum-v1", path)
    check("Pendulum-v1", f"{path}:tanh", mean, critic)


class Heads(nn.Module):
    def __init__(self, pack, inputs=4, outputs=2):
        super().__init__()
        self.actor, self.critic, self.pack = mlp(inputs, outputs), mlp(inputs, 1), pack

    def forward(self, seen):
        return self.pack(self.actor(seen), self.critic(seen))


@pytest.mark.parametrize("pack", [lambda *both: both, lambda a, v: {"value": v[:, 0], "logits": a}])
def test_a_module_may_bring_its_critic(pack):
    module = Heads(pack)
    check("CartPole-v1", module, lambda x: module.actor(x).argmax(1), module.critic)


@pytest.mark.parametrize("name", ["Heads", "Heads:native"])
def test_a_modules_class_is_refused_with_the_remedy(name):
    with pytest.raises(UserError, match=r"no trained weights; .*`net = Heads\(...\)`") as refusal:
        Team("CartPole-v1", f"{__name__}:{name}")
    assert "Traceback" not in str(refusal.value)


def test_a_modules_class_with_a_call_of_its_own_plays():
    class Pushes(nn.Module):
        def __call__(self, observation):
            return 1

    assert {agent.own for _, agent in play("CartPole-v1", Pushes)} == {1}


class Keeps(nn.Linear):
    total = 0

    def forward(self, seen):
        self.total = self.total + seen.sum()
        return super().forward(seen) + self.total


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (Heads(lambda a, v: (a, -v), 3, 1), "output=1.* or .*output=2"),
        (Heads(lambda a, v: torch.distributions.Normal(a, 1), 3, 1), "returned a Normal"),
        (Keeps(3, 1), "keeps a state between calls"),
        (nn.GRU(3, 1), "needs one axis for the batch"),
    ],
)
def test_a_module_whose_outputs_are_unclear_is_refused(module, cause):
    with pytest.raises(UserError, match=cause):
        Team("Pendulum-v1", Member(module, read_as="native"))


@pytest.mark.parametrize("ending", [nn.Identity(), nn.Softmax(1)])
def test_a_sampled_network_draws_by_its_logits_or_its_chances_within_the_mask(ending):
    layer = nn.Linear(1, 3)
    layer.load_state_dict({"weight": torch.zeros(3, 1), "bias": torch.tensor([1.0, 6, 3]).log()})
    member = Member(nn.Sequential(layer, ending), sample=True)
    first, again = (alone(lambda: mocks.Masked([1, 0, 1]), member, 500) for _ in range(2))
    assert first == again == pytest.approx(3 * 2 * 0.75, abs=0.2)


def test_continuous_actions_are_sampled_only_with_a_spread():
    with pytest.raises(UserError, match='no output called "log_std"'):
        Team("Pendulum-v1", Member(mlp(3, 1), read_as="native"), sample=True).step()
    module = Heads(lambda a, v: {"mean": 0 * a, "log_std": 0 * a - 1}, 3, 1)
    member = Member(module, sample=True, read_as="native")
    taken = [step.agents[0].own for step in Team("Pendulum-v1", member, method="none")]
    assert np.std(taken) == pytest.approx(np.exp(-1), rel=0.15)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.lstm, self.actor, self.critic = nn.LSTM(3, 5, 2), nn.Linear(5, 1), nn.Linear(5, 1)

    def forward(self, seen, state=None):
        (hidden,), state = self.lstm(seen[None], state)
        return {"action": self.actor(hidden), "value": self.critic(hidden)}, state


def check_recurrent(module, policy):
    played = play("Pendulum-v1", Member(policy, read_as="native"))
    hidden, _ = module.lstm(torch.tensor(np.array([seen for seen, _ in played])))
    taken = [agent.own for _, agent in played]
    np.testing.assert_allclose(taken, module.actor(hidden).tolist(), atol=1e-5)
    values = [[agent.terms["expected value"]] for _, agent in played]
    np.testing.assert_allclose(values, module.critic(hidden).tolist(), rtol=1e-3)


def test_a_module_that_takes_and_returns_a_state_remembers_and_so_does_its_critic():
    check_recurrent(module := Recurrent(), module)


def test_a_state_that_changes_shape_is_refused():
    class Grows(nn.Module):
        def forward(self, seen, state):
            return seen[:, :1], seen if state is None else torch.cat([state, seen], 1)

    with pytest.raises(UserError, match=r"goes in with the shape \[\(3, 3\)\], but comes out as"):
        Team("Pendulum-v1", Grows())


def test_an_exported_program_plays_whatever_its_batch(tmp_path):
    module, batch = mlp(4, 2), [{0: torch.export.Dim.AUTO}]
    expected = alone("CartPole-v1", module, 5)
    for example, shapes in (((3, 4), batch), ((3, 4), None), ((4,), None)):
        program = torch.export.export(module, (torch.zeros(example),), dynamic_shapes=shapes)
        assert alone("CartPole-v1", program, 5) == expected
    torch.export.save(program, tmp_path / "net.pt2")
    assert alone("CartPole-v1", program.module(), 5) == expected
    (tmp_path / "net.pt2").rename(tmp_path / "net.pt")
    with pytest.raises(UserError, match=r"rename it net\.pt2"):
        Team("CartPole-v1", tmp_path / "net.pt")
    (tmp_path / "net.pt").rename(tmp_path / "net.pt2")
    assert alone("CartPole-v1", tmp_path / "net.pt2", 5) == expected


@pytest.mark.filterwarnings("ignore:The tensor attributes")
def test_an_exported_program_may_have_a_state():
    module, state = Recurrent(), (torch.zeros(2, 1, 5), torch.zeros(2, 1, 5))
    check_recurrent(module, torch.export.export(module, (torch.zeros(1, 3), state)))


def save_onnx(path, graph):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> {graph}'), path)
    return path


@pytest.mark.parametrize("batch", ["N", 1, 3])
def test_an_onnx_file_plays_and_its_value_is_the_critic(tmp_path, batch):
    path = save_onnx(
        tmp_path / "net.onnx",
        f"""net (float[{batch}, 4] seen) => (float[{batch}, 1] value, float[{batch}, 2] logits)
        <float[4, 2] w = {{0, 0, 0, 0, -1, 1, -1, 1}}, float[4, 1] v = {{1, 2, 3, 4}}>
        {{ logits = MatMul(seen, w) value = MatMul(seen, v) }}""",
    )
    weights = torch.tensor([1.0, 2, 3, 4])
    check("CartPole-v1", path, lambda x: (x[:, 2] + x[:, 3] > 0).int(), lambda x: x @ weights)
    by_hand = alone("CartPole-v1", lambda seen: int(seen[2] + seen[3] > 0), 5, max_steps=80)
    assert alone("CartPole-v1", path, 5, max_steps=80) == by_hand


@pytest.mark.parametrize("batch", ["N", 1])
def test_an_onnx_file_may_have_a_state(tmp_path, batch):
    """Its action is the sum of the times that it saw before."""
    path = save_onnx(
        tmp_path / "net.onnx",
        f"""net (float[{batch}, 1] seen, float[1, {batch}, 1] h)
        => (int64[{batch}, 1] a, float[1, {batch}, 1] h2)
        <int64[1] first = {{0}}>
        {{ h2 = Add(h, seen) sum = Squeeze(h, first) a = Cast<to=7>(sum) }}""",
    )
    assert alone(mocks.Counter, path, 3) == 0 + 0 + 1
    runs = [evaluate(mocks.Counter, path, method="none,obey", episodes=2, jobs=n) for n in (1, 2)]
    assert runs[0] == runs[1]


def test_an_onnx_file_takes_a_dicts_parts_by_name_and_the_mask(tmp_path):
    class Rooms(mocks.Masked):
        observation_space = spaces.Dict(room=spaces.Discrete(3), time=spaces.Discrete(9))

        def observe(self):
            return {"room": 1, "time": self.time}

    path = save_onnx(
        tmp_path / "net.onnx",
        """net (int64[N] time, float[N, 3] room, float[N, 3] action_mask) => (int64[N] a)
        { s = Sub(action_mask, room) best = ArgMax<axis=1, keepdims=0>(s) a = Max(best, time) }""",
    )
    assert alone(lambda: Rooms([0, 1, 1]), path) == 2 + 2 + 2


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ("(float[N, 5] x) => (float[N, 5] y) { y = Relu(x) }", r"'x' \[batch, 5\] doesn't fit"),
        (
            "(float[N, 4] x) => (float[N, 4] y) { y = Relu(x) }",
            r"\[batch, 4\], but Discrete\(2\) needs",
        ),
        (
            "(float[N, 4] x) => (int64[N] y) "
            "{ r = RandomUniformLike(x) y = ArgMax<axis=1, keepdims=0>(r) }",
            "to --sample",
        ),
        (
            "(float[N, 4] x, float[N, 4] h) => (float[N, 4] y) { y = Add(x, h) }",
            "Nor is it a state",
        ),
        (
            "(float[N, 4] x, float[N, 2] h) => (float[N, 2] y, float[N, 4] g) "
            "{ y = Relu(h) g = Relu(x) }",
            r"'h' \[batch, 2\] is no part of the observation",
        ),
        ("(float[N, 4] x) => (float[N, 4] y) { y = Mine(x) }", "onnxruntime can't run it"),
    ],
)
def test_an_onnx_file_that_does_not_fit_exits_with_the_cause(cli, tmp_path, graph, cause):
    path = save_onnx(tmp_path / "net.onnx", f"net {graph}")
    finished = cli("run", "CartPole-v1", "--policy", path, "--method", "none", "--episodes", 2)
    assert finished.status == 2 and re.search(cause, finished.err), finished.err


def test_an_onnx_file_needs_no_torch_and_reports_to_nobody(tmp_path):
    graph = "net (float[N, 1] x) => (int64[N, 1] a) { a = Cast<to=7>(x) }"
    script = """
import os, sys, match_tui
from tests.outside.mocks import Counter
assert match_tui.Team(Counter, sys.argv[1], method="none").play()[0].agents[0].score == 3
assert "torch" not in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    subprocess.run(
        [sys.executable, "-c", script, save_onnx(tmp_path / "a.onnx", graph)], check=True
    )
