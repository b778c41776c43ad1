"""Users' policies in the kitchen's seats."""

import sys

import numpy as np
import pytest

from match_tui import Batched, Member, Team, evaluate
from match_tui.core.errors import UserError
from match_tui.critics.file import CriticFile, write_critic_file
from match_tui.critics.network import Layer, Network
from match_tui.envs.kitchen import EAST, INTERACT, NORTH, STAY, WEST
from match_tui.envs.kitchen_parallel import KitchenEnv
from match_tui.play.game import Game
from match_tui.scenarios import load_settings
from match_tui.scenarios.kitchen import Overcooked
from match_tui.scenarios.team import choose_critics, make_minds
from match_tui.traces import Trace
from match_tui.traces.rerun import settings_to_play_on
from tests.play.support import Person, start


@Batched
def idle(seen):
    return np.full(len(seen), STAY)


def test_each_policy_and_critic_sees_its_cooks_own_observation():
    seen, valued = [], []

    def wander(observation, rng):
        seen.append(observation)
        return rng.integers(6)

    @Batched
    def value(observations):
        valued.extend(observations)
        return np.zeros(len(observations))

    members = [wander, Member("passer", critic=value)]
    team = Team("kitchen", members, layout="circuit", method="none/thompson", max_steps=50)
    env = KitchenEnv("circuit", 50)
    del seen[:], valued[:]  # from the check at the start
    truth = [env.reset()[0]]
    for step in team:
        actions = (agent.action for agent in step.agents)
        truth.append(env.step(dict(zip(env.agents, actions, strict=True)))[0])
    assert np.array_equal(seen, [each["agent_1"] for each in truth[:-1]])
    assert {each.tobytes() for each in valued} == {each["agent_2"].tobytes() for each in truth}


def test_a_class_commands_from_its_teammates_place_and_priors_are_heeded():
    class FetchesAnOnion:
        def __init__(self):
            self.plan = None

        def __call__(self, observation):
            [[x, _]] = np.argwhere(observation[..., 0])
            self.plan = self.plan or iter([NORTH, WEST, INTERACT] if x == 1 else [EAST, INTERACT])
            return next(self.plan, STAY)

    members = [
        Member(FetchesAnOnion, command_prior=lambda seen: [0, 1]),
        Member(idle, command_prior=lambda seen: [0, 1], follow_prior=lambda seen: [1, 0]),
    ]
    team = Team("kitchen", members, layout="cramped", method="prior", pictures=True, max_steps=3)
    assert [cook.holds for cook in team.play()[0].scene.cooks] == ["onion", "onion"]


def test_a_cook_plays_the_same_as_a_policy_and_beside_a_users_critic():
    options = {"method": "random", "episodes": 6, "max_steps": 90, "layout": "cramped"}
    [plain] = evaluate("kitchen", cooks="passer:0.9,clockwise", **options)
    [named] = evaluate("kitchen", [" Passer: .9", "clockwise"], **options)
    [judged] = evaluate("kitchen", cooks="passer:0.9,clockwise", critic=idle, **options)
    assert plain.team_mean > 0
    assert plain.scores.tolist() == named.scores.tolist() == judged.scores.tolist()


def test_an_idle_policy_practises_and_learns_to_follow_a_cook(short_practice):
    # In `forced` no cook can make soup alone.
    options = {"layout": "forced", "episodes": 4, "max_steps": 120}
    silent, adaptive, oracle = evaluate(
        "kitchen", [idle, "passer"], method="none,adaptive,oracle", **options
    )
    [copies] = evaluate("kitchen", "passer", method="none", **options)
    assert silent.team_mean == 0
    assert oracle.team_mean == copies.team_mean > 0
    assert adaptive.team_mean > copies.team_mean / 2


def test_a_trained_critic_reads_the_kitchens_features_beside_any_policy(tmp_path):
    scenario = Overcooked(seats=(Member(idle),)).build()
    shift = scenario.world.reset(1, np.random.default_rng(0))
    features = scenario.recipe.encodings[0].view(shift)
    total = Network((Layer(np.ones((1, len(features)), np.float32), np.zeros(1, np.float32)),))
    with (tmp_path / "v.npz").open("wb") as file:
        write_critic_file(CriticFile(scenario.recipe.subject, "v", 0.9, 1.0, (total,)), file)
    scenario = Overcooked(seats=(Member(idle, critic=tmp_path / "v.npz"), Member(idle))).build()
    first, second = choose_critics(scenario, "default")
    assert first(shift) == pytest.approx(features.sum()) and second is None


def test_with_our_cooks_alone_a_critic_never_names_code():
    settings = load_settings("kitchen", {"critic": "os:getpid"})
    assert not settings.runs_code
    with pytest.raises(UserError, match="unknown critic"):
        make_minds(settings.build(), settings)


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    file = tmp_path / f"{tmp_path.name}.py"
    file.write_text("def wander(observation, rng):\n    return rng.integers(5)\n")
    return f"{file}:wander"


def test_orders_what_if_and_playing_on_work_beside_a_users_policy(spec, tmp_path):
    options = {"layout": "cramped", "method": "obey", "max_steps": 30, "policy": ["passer", spec]}
    person = start("kitchen", 0, record=tmp_path / "game", **options).press("3", *"." * 8)
    assert person.steps[2].scene.cooks[1].holds == "onion"
    person.press(*",,,", "2", "i", *"does stay", "enter")
    assert person.step.agents[1].action == STAY and person.game.divergences == []

    with Trace.open(tmp_path / "game") as trace:
        with pytest.raises(UserError, match=r"--policy passer --policy .*wander"):
            settings_to_play_on(trace.header)
        settings = settings_to_play_on(trace.header, typed={"policy": options["policy"]})
        again = Person(Game(settings, record=False), trace, at=8)
        assert again.press("p").ui.notice.startswith("The rerun matches")


def test_a_blind_cook_isnt_told_whose_policy_is_beside_them(spec):
    person = start("kitchen", 0, blind=True, policy=spec, max_steps=3).press("up")
    assert person.step.step == 1 and "wander" not in person.text
    assert person.press("up", "up").debriefed() and "wander" in person.text
