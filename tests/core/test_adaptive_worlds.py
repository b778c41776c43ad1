"""`adaptive` in the built-in worlds, whose critics have reliability 1."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from match_tui.core.override import Override
from match_tui.envs.reference import Landmarks
from match_tui.experiments.reproduce.adaptive import probes
from match_tui.experiments.reproduce.adaptive.cases import Case, scores
from match_tui.experiments.reproduce.adaptive.probes import Probe, following, steps_to_notice
from match_tui.experiments.reproduce.adaptive.worlds import BUILT_IN, generated_grid
from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.runner import run_trials
from match_tui.experiments.shards import Shard, run_shard
from match_tui.play.episode import Episode
from match_tui.policies.grid import Planner
from match_tui.records import Opening, Turn
from match_tui.scenarios import load_settings
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.reference import Reference
from match_tui.scenarios.team import start_loop

CASES = {case.name: case for case in BUILT_IN}


@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("grid", [2.1]),
        ("grid, best agent", [4.4]),
        ("grid, restart pits", [-0.1]),
        ("Cart Pole", [395]),
        ("reference", [-10.3]),
        ("malicious", [-21.2, -19.0]),  # the first episode, and the fifth
    ],
)
def test_one_setting_reaches_the_floor_in_every_world(name, floors):
    (found,) = scores(Lab(), [CASES[name]], ["adaptive"])
    np.testing.assert_array_less(floors, found.mean(axis=(1, 2, 3)))


@pytest.mark.parametrize(("decimals", "floor"), [(2, -21.2), (1, -22.5)])
def test_rounded_rewards_still_expose_a_malicious_agent(decimals, floor):
    class Rounded(Landmarks):
        def step(self, *arguments):
            after = super().step(*arguments)
            return replace(after, reward=after.reward.round(decimals))

    settings = Reference(malicious=True)
    loop = start_loop(replace(settings.build(), world=Rounded()), settings, 3000)
    loop.run()
    assert loop.scores[:2].mean() > floor


def test_trust_is_the_share_of_teammates_that_are_truly_better():
    for shown, better in probes.calibration(Lab(), range(3000, 3030)).rows:
        assert abs(int(shown[:-1]) - int(better[:-1])) <= 10


def test_a_human_who_always_says_down_soon_loses_trust_unless_that_is_the_way():
    turn, trust = Turn({0: Override(commands={1: (0.0, -1.0)})}, humans=(0,)), {}
    for seed in range(12):
        episode = Episode(Reference(seed=seed), opening=Opening(humans=(0,)))
        height = episode.state.goals[1, 1] - episode.state.positions[1, 1]
        trust[height] = [episode.advance(turn).agents[1].trust[0] for _ in range(10)]
    misled = np.array([steps for height, steps in trust.items() if height > 0])
    assert misled[:, 0].min() > 0.8 and misled[:, -1].max() < 0.5 < trust[min(trust)][-1]


@pytest.mark.parametrize("critic", ["default", "none"])
@pytest.mark.parametrize("world", ["gridworld", "cartpole", "reference", "generic"])
def test_scores_do_not_depend_on_the_rewards_units(world, critic):
    def rescaled(scale):
        options = {"reward_scale": scale, "critic": critic, "max_steps": 60}
        return run_shard(Shard(load_settings(world, options), 0, 20)).scores / scale

    usual = rescaled(1)
    assert rescaled(0.001) == pytest.approx(usual)
    assert rescaled(1000) == pytest.approx(usual)


def test_it_beats_the_best_dirichlet_sampler_on_unseen_maps():
    def by_map(method, strength=None):
        maps = map(generated_grid, (2000, 2001, 2002))
        teams = [structs.replace(each, experience_strength=strength) for each in maps]
        return scores(Lab(), [Case("", teams, 100)], [method])[0].mean(axis=(0, 1, 3))

    best = np.max([by_map("thompson", strength) for strength in (1.0, 5.0, 100.0)], axis=0)
    assert by_map("none").mean() < best.mean() < by_map("adaptive").mean()


def test_a_team_of_equals_loses_nothing_against_silence():
    settings = Gridworld(skills=(0.8,) * 4)
    (result,) = run_trials([settings], 3000)
    assert result.team_mean > settings.build().alone()[0] - 0.2


def test_it_learns_beside_teammates_with_other_methods():
    (result,) = run_trials([Gridworld(method="adaptive/thompson/none/thompson")], 500)
    assert result.agent_ci95[0][0] > -25.897 + 15


def test_advice_that_is_ruinous_once_in_a_while_ends_up_distrusted():
    assert following(Probe(advice="ruinous"))[-50:].mean() < 0.2


@pytest.mark.parametrize("good", [True, False])
def test_trust_follows_a_teammate_that_changes(good):
    advice = "turns good" if good else "turns bad"
    shares = following(Probe(advice=advice))
    assert shares[probes.TURN - 1] == pytest.approx(float(not good), abs=0.2)
    slower = following(Probe(advice=advice, method="thompson"))
    assert steps_to_notice(shares, good) < steps_to_notice(slower, good) / 2


def obedience_to_a_human(trust, advise):
    """The share of steps in which a 70% agent follows a human who commands `advise(planner)`."""
    settings = Gridworld(skills=(0.7, 0.0))
    scenario, followed = settings.build(), []
    advice = advise(Planner(scenario.world))
    for shard in range(12):
        loop, steps = start_loop(scenario, settings, shard=shard), []
        while loop.batch.playing[0, 0] and loop.time < 40:
            human = Override(commands={0: advice[loop.batch.state[0, 0]]}, trust=trust)
            steps.append(loop.resolve(loop.propose(), {1: human}).steps[0].chosen[1, 0])
        followed.append(steps)
    return followed


def test_a_trusted_human_is_obeyed_nearly_always():
    trusted, stranger = (
        np.concatenate(obedience_to_a_human(trust, lambda planner: planner.best)).mean()
        for trust in (0.95, 0.5)
    )
    assert trusted > 0.97
    assert stranger < trusted - 0.1


def test_a_trusted_human_who_leads_into_pits_loses_that_trust():
    def towards_pits(planner):
        return planner.optimal_values[planner.world.lands].argmin(axis=1)

    episodes = obedience_to_a_human(0.95, towards_pits)
    assert all(steps[0] for steps in episodes)
    assert np.mean([np.mean(steps[-10:]) for steps in episodes]) < 0.25
