"""Stable-Baselines3's checkpoints: their critics, their files, and what is refused."""

import pickle
import sys
import zipfile
from base64 import b64encode
from functools import partial
from io import BytesIO

import gymnasium
import msgspec
import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from gymnasium.wrappers import (
    FlattenObservation,
    FrameStackObservation,
    NormalizeObservation,
    RescaleAction,
    RescaleObservation,
)
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from match_tui import Member, Team, UserError, evaluate
from match_tui.scenarios import load_settings
from match_tui.scenarios.outside import Outside
from tests.outside import mocks
from tests.outside.support import alone, play


def small(algorithm, env):
    return algorithm("MlpPolicy", env, policy_kwargs={"net_arch": [8]}, gamma=0.9, seed=1)


@torch.no_grad()
def own_value(model, observation, action):
    seen = torch.as_tensor(observation)[None]
    if isinstance(model, sb3.DQN):
        return model.q_net(seen)[0, action].item()
    if isinstance(model, sb3_contrib.QRDQN):
        return model.quantile_net(seen)[0, :, action].mean().item()
    if isinstance(model, sb3_contrib.TQC):
        return model.critic(seen, torch.tensor([action]) / 2).mean().item()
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
        (sb3_contrib.QRDQN, "CartPole-v1"),
        (sb3_contrib.TQC, "Pendulum-v1"),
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
    model = small(sb3.DQN, "CartPole-v1")
    scenario = Outside(env="CartPole-v1", seats=(Member(critic=model),)).build()
    state = scenario.world.reset(1, np.random.default_rng(0))
    (seen,) = state.view.steps[0].observations.values.items
    values = scenario.agents[0].critic(state.view, np.array([[0], [1]]))[:, 0]
    assert values == pytest.approx([own_value(model, seen, action) for action in (0, 1)], rel=1e-3)


def test_predict_itself_is_a_policy_with_its_zero_dimensional_arrays():
    model = small(sb3.PPO, "CartPole-v1")
    by_hand = evaluate(
        "CartPole-v1",
        lambda seen: model.predict(seen, deterministic=True),
        method="none",
        episodes=3,
    )
    assert by_hand == evaluate("CartPole-v1", model, method="none", episodes=3)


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
    sb3.A2C.load(tmp_path / "model.zip", env).save(tmp_path / "again.zip")
    with pytest.raises(UserError, match="trained under VecNormalize"):
        Team("Pendulum-v1", tmp_path / "again.zip")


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
    with pytest.raises(UserError, match=r"sees Discrete\(16\), not Discrete\(64\)"):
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


@pytest.mark.parametrize("name", ["junk.pt", "junk.zip", "junk.pt2", "junk.onnx"])
def test_a_damaged_file_is_refused(tmp_path, name):
    (tmp_path / name).write_text("not a checkpoint")
    with pytest.raises(UserError, match="it is damaged"):
        Team("CartPole-v1", tmp_path / name)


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


@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.DQN, sb3_contrib.QRDQN])
def test_a_checkpoint_trained_without_masks_keeps_to_them_if_told_to(algorithm):
    model = small(algorithm, "Taxi-v4")
    kept = alone("Taxi-v4", Member(model, keep_to_mask=True), 16, max_steps=5)
    assert alone("Taxi-v4", model, 16, max_steps=5) < kept == -5  # an illegal pick-up costs 10


def test_maskable_ppo_without_masks_is_refused():
    with pytest.raises(
        UserError, match="trained with action masks, but the environment gives none"
    ):
        alone("CartPole-v1", small(sb3_contrib.MaskablePPO, "CartPole-v1"))


def test_a_mask_never_shifts_the_actions_of_a_space_that_starts_below_zero():
    class Shifted(mocks.Masked):
        action_space = spaces.Discrete(3, start=-1)

    model = small(sb3.PPO, Shifted([1, 1, 1]))
    model.policy.action_net.bias.data[1] = 99
    assert alone(lambda: Shifted([1, 1, 1]), model) == 3  # it numbers them from 0, and says 1


def test_an_action_that_rounding_puts_past_a_bound_is_clipped():
    class Narrow(mocks.Counter):
        action_space = spaces.Box(-0.1, 0.2, (1,))

        def pay(self, action):
            return float(action[0])

    model = small(sb3.TD3, Narrow())
    model.actor.mu[-2].bias.data[0] = 99
    assert model.predict(np.zeros(1))[0] > Narrow.action_space.high
    assert alone(Narrow, model) == 3 * float(np.float32(0.2))


@pytest.mark.parametrize(("own", "shared"), [(True, False), (False, True), (False, False)])
def test_a_recurrent_checkpoints_critic_remembers_too(own, shared):
    lstms = {"lstm_hidden_size": 8, "enable_critic_lstm": own, "shared_lstm": shared}
    model = sb3_contrib.RecurrentPPO("MlpLstmPolicy", "CartPole-v1", seed=0, policy_kwargs=lstms)
    with pytest.raises(UserError, match="returns a state too, give the model itself"):
        play("CartPole-v1", lambda seen: model.predict(seen))
    played = play(
        "CartPole-v1", partial(model.predict, deterministic=True) if own else model.predict
    )
    seen = torch.tensor(np.array([observation for observation, _ in played]))
    start = (torch.zeros(1, 1, 8),) * 2  # the whole episode as one sequence
    values = model.policy.predict_values(seen, start, torch.zeros(len(seen))).ravel().tolist()
    assert [agent.terms["expected value"] for _, agent in played] == pytest.approx(values, rel=1e-3)


@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.DQN])
def test_a_sampled_checkpoint_draws_from_its_distribution_and_repeats(algorithm):
    model = small(algorithm, mocks.Counter())
    if algorithm is sb3.DQN:
        last, model.exploration_rate, mean = model.q_net.q_net[-1], 0.6, 0.4 * 2 + 0.6 * 1
    else:
        last, mean = model.policy.action_net, 0.2 * 1 + 0.7 * 2
    last.weight.data[:], last.bias.data[:] = 0, torch.tensor([0.1, 0.2, 0.7]).log()
    first, again = (alone(mocks.Counter, model, 500, sample=True) for _ in range(2))
    assert first == again == pytest.approx(3 * mean, abs=0.2)
    assert alone(mocks.Counter, model) == 6


@pytest.mark.parametrize(
    "wrap",
    [lambda env: RescaleObservation(env, np.float32(0), np.float32(1)), NormalizeObservation],
)
def test_a_checkpoint_that_saw_other_bounds_is_refused_and_the_advice_works(tmp_path, wrap):
    small(sb3.PPO, wrap(gymnasium.make("Pendulum-v1"))).save(path := tmp_path / "model.zip")
    with pytest.raises(UserError, match=r"other bounds.*wrappers.*model\.zip:unchecked"):
        Team("Pendulum-v1", path)
    assert (
        Team(lambda: wrap(gymnasium.make("Pendulum-v1")), path, no_practice=True).step().step == 1
    )
    assert Team("Pendulum-v1", f"{path}:unchecked", no_practice=True).step().step == 1


def test_a_checkpoint_that_acted_in_other_bounds_is_refused():
    one = np.float32(1)
    with pytest.raises(UserError, match=r"acts in Box\(-1.0, 1.0.*not in Box\(-2.0"):
        Team("Pendulum-v1", small(sb3.PPO, RescaleAction(gymnasium.make("Pendulum-v1"), -one, one)))


@pytest.mark.parametrize("wrap", [lambda env: env, VecNormalize])
def test_an_off_policy_checkpoint_cannot_show_its_normalising_so_the_user_says(tmp_path, wrap):
    env = wrap(make_vec_env("CartPole-v1", seed=0))
    model = small(sb3.DQN, env).learn(20)
    model.save(path := tmp_path / "model.zip")
    with pytest.raises(UserError, match=r"(?s)may have been.*zip:vecnormalize\.pkl.*zip:raw"):
        Team("CartPole-v1", path)
    if word := isinstance(env, VecNormalize) and tmp_path / "statistics.pkl":
        env.save(word)
    expected = alone("CartPole-v1", model)
    assert alone("CartPole-v1", f"{path}:{word or 'raw'}") == expected


@pytest.mark.parametrize("algorithm", [sb3.DQN, sb3.A2C])
def test_observations_that_cannot_have_been_normalised_need_no_statistics(tmp_path, algorithm):
    env = make_vec_env("FrozenLake-v1", seed=0)
    env = VecNormalize(env, norm_obs=False) if algorithm is sb3.A2C else env
    model = small(algorithm, env).learn(20)
    model.save(tmp_path / "model.zip")
    assert alone("FrozenLake-v1", tmp_path / "model.zip") == alone("FrozenLake-v1", model)


def test_a_frame_stack_of_either_library_has_the_same_bounds():
    model = small(sb3.PPO, VecFrameStack(make_vec_env("CartPole-v1"), 3))

    def make():
        frames = FrameStackObservation(gymnasium.make("CartPole-v1"), 3, padding_type="zero")
        return FlattenObservation(frames)

    by_hand = alone(make, lambda seen: model.predict(seen, deterministic=True))
    assert alone(make, model) == by_hand


class Leaky(torch.nn.LeakyReLU):
    pass


def test_a_checkpoint_whose_network_cannot_be_unpickled_is_refused(tmp_path, monkeypatch):
    model = sb3.PPO("MlpPolicy", "CartPole-v1", policy_kwargs={"activation_fn": Leaky})
    model.save(tmp_path / "model.zip")
    monkeypatch.delattr(sys.modules[__name__], "Leaky")
    with pytest.raises(UserError, match=r"its policy_kwargs.*Leaky"):
        Team("CartPole-v1", tmp_path / "model.zip")


@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.SAC])
def test_state_dependent_noise_is_drawn_for_each_episode(algorithm):
    sizes = {"net_arch": [8], "log_std_init": -1}
    model = algorithm("MlpPolicy", mocks.Torque(), use_sde=True, policy_kwargs=sizes, seed=0)
    own = []
    for _ in range(300):
        model.policy.reset_noise()
        own.append(model.predict(np.ones(3))[0])
    (result,) = evaluate(mocks.Torque, model, method="none", episodes=300, sample=True)
    assert result.scores.std() == pytest.approx(np.std(own), rel=0.2)


def test_a_checkpoint_trained_with_hindsight_replay_loads(tmp_path):
    env = BitFlippingEnv(n_bits=3, max_steps=3)
    model = sb3.DQN("MultiInputPolicy", env, replay_buffer_class=sb3.HerReplayBuffer, buffer_size=9)
    model.save(tmp_path / "her.zip")
    assert alone(BitFlippingEnv, tmp_path / "her.zip", args={"n_bits": 3}) == alone(
        BitFlippingEnv, model, args={"n_bits": 3}
    )


def test_a_checkpoint_finds_its_authors_classes_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "extractors.py").write_text(
        "from stable_baselines3.common.torch_layers import FlattenExtractor\n"
        "class Mine(FlattenExtractor): pass"
    )
    with monkeypatch.context() as training:
        training.syspath_prepend(tmp_path)
        mine = {"features_extractor_class": __import__("extractors").Mine}
        model = sb3.PPO("MlpPolicy", "CartPole-v1", policy_kwargs=mine, seed=0)
        (tmp_path / "runs").mkdir()
        model.save(tmp_path / "runs/model.zip")
    del sys.modules["extractors"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert alone("CartPole-v1", "runs/model.zip") == alone("CartPole-v1", model)
    del sys.modules["extractors"]


def yaml(**items):
    """As the zoo writes it."""
    pairs = "".join(f"  - - {key}\n    - {value}\n" for key, value in items.items())
    return "!!python/object/apply:collections.OrderedDict\n- " + pairs[2:]


def as_under_gym(data):
    """A pickle whose spaces come from Gym, which isn't installed."""
    text = pickle.dumps(data, protocol=2)
    return text.replace(b"cgymnasium.spaces", b"cgym.spaces")


@pytest.fixture
def zoo(tmp_path):
    """A normalised run from Gym and torch 1.5, with open bounds, and the model in it."""
    run = tmp_path / "a2c/Pendulum-v0_1"
    (notes := run / "Pendulum-v0").mkdir(parents=True)
    env = VecNormalize(make_vec_env("Pendulum-v1", seed=0))
    model = small(sb3.A2C, env).learn(50)
    model.save(tmp_path / "new.zip")
    with zipfile.ZipFile(tmp_path / "new.zip") as new:
        files = {name: new.read(name) for name in new.namelist()}
    torch.save(model.policy.state_dict(), legacy := BytesIO(), _use_new_zipfile_serialization=False)
    files["policy.pth"] = legacy.getvalue()
    saved = msgspec.json.decode(files["data"])
    saved["observation_space"] = {
        ":type:": "<class 'gym.spaces.box.Box'>",
        ":serialized:": b64encode(as_under_gym(spaces.Box(-np.inf, np.inf, (3,)))).decode(),
    }
    saved["lr_schedule"][":serialized:"] = b64encode(b"cgone\nschedule\n.").decode()
    with zipfile.ZipFile(run / "Pendulum-v0.zip", "w") as old:
        for name, content in (files | {"data": msgspec.json.encode(saved)}).items():
            old.writestr(name, content)
    (run / "best_model.zip").write_text("not the one that the zoo evaluates")
    (notes / "vecnormalize.pkl").write_bytes(as_under_gym(env))
    (notes / "config.yml").write_text(yaml(normalize="true", policy="MlpPolicy"))
    (notes / "args.yml").write_text(yaml(algo="a2c", env="Pendulum-v0", env_kwargs="{g: 3.0}"))
    return run, model


def test_naming_a_zoo_folder_is_enough(zoo):
    run, model = zoo
    for policy in (run, f"{run}/", run / "Pendulum-v0.zip"):
        assert alone("Pendulum-v1", policy, max_steps=9) == alone("Pendulum-v1", model, max_steps=9)
    assert alone(run, None, max_steps=9) == alone(
        "Pendulum-v1", model, max_steps=9, args={"g": 3.0}
    )
    assert Team(run, critic=lambda seen: 0).names == ("a2c", "a2c")
    statistics = run / "Pendulum-v0/vecnormalize.pkl"
    assert statistics in load_settings("Pendulum-v1", {"policy": str(run)}).files()
    statistics.unlink()
    with pytest.raises(UserError, match=r"trained under VecNormalize, but .* has no vecnormalize"):
        Team(run)


def test_a_zoo_run_with_wrappers_needs_an_environment_that_has_them(zoo):
    run, _ = zoo
    (run / "Pendulum-v0/config.yml").write_text(yaml(normalize="true", env_wrapper="my.Smoothing"))
    with pytest.raises(UserError, match=r"env_wrapper my\.Smoothing.*as --policy"):
        Team(run)
    assert Team(lambda: gymnasium.make("Pendulum-v1"), run, no_practice=True).step().step == 1
