from dataclasses import replace

import numpy as np
import pytest

from match_tui.core.critic import QCritic
from match_tui.core.evidence import Experience, PlainReward, Replies
from match_tui.core.override import Override
from match_tui.core.sampler import Feedback
from match_tui.core.samplers.votes import Votes
from match_tui.core.voices import EveryCommand, EveryVoice, influence
from match_tui.experiments.reproduce.adaptive import ablation, held_out, probes
from match_tui.experiments.reproduce.adaptive.cases import (
    CARTPOLE,
    GRID,
    MALICIOUS,
    REFERENCE,
    RESTART,
    Case,
)
from match_tui.experiments.reproduce.adaptive.probes import Probe, following, steps_to_notice
from match_tui.experiments.reproduce.adaptive.scores import GreedyCartpole
from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.runner import run_trials
from match_tui.experiments.shards import Shard, run_shard
from match_tui.policies.grid import Planner
from match_tui.scenarios import load_settings
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.team import start_loop

EVEN = np.full((2, 1), 0.5)


def column(*values):
    return np.array(values)[:, None]


def estimate(rewards, prior=EVEN, **settings):
    """Of arm 1, after these rewards."""
    sampler = Votes(own=0, **settings)
    sums = sampler.start(2, 1)
    for reward in rewards:
        sampler.learn(sums, Feedback(column(False, True), np.array([reward], float)))
    mean, error = sampler.estimate(sums, prior)
    return mean[1].item(), error[1].item()


def test_an_estimate_is_the_fading_mean_of_signs():
    count, votes = 0.25 + 0.5 + 1, 0.25 + 0.5 - 1
    expected = votes / (count + 1), (count + 1) ** -0.5
    assert estimate([900, 0.1, -3], fading=0.5) == pytest.approx(expected)


def test_the_prior_counts_as_three_votes_for_each_unit_of_log_odds():
    assert estimate([-1], column(0.2, 0.8))[0] == pytest.approx((3 * np.log(4) - 1) / 2)


def test_a_net_loss_past_the_grace_is_vetoed():
    # The typical reward is 200/100, so the net of −20 is 10 of them: 6 more than the grace.
    rewards = [1] * 90 + [-11] * 10
    mean, _ = estimate(rewards, fading=0, slow_fading=0, grace=4, veto=0.5)
    assert mean == pytest.approx(80 / 101 - 0.5 * 6)


def step(reward, taken, options=(7, 8, 8, 9), offered=(True, True, True, False)):
    chosen = np.arange(4)[:, None] == taken
    options, offered = column(*options), column(*offered)
    flag, reward = np.array([True]), np.array([float(reward)])
    return Experience(
        0, None, None, options, offered, chosen, options[taken], flag, reward, ~flag, None
    )


def credits(evidence, steps):
    memory = evidence.start(None, 4, 1)
    feedbacks = [evidence.judge(memory, each)[0] for each in steps]
    return [(feedback.credited * feedback.value).ravel().tolist() for feedback in feedbacks]


def test_an_advantage_counts_for_all_who_advised_the_action_and_against_the_rest():
    assert credits(EveryVoice(PlainReward()), [step(2, taken=1)]) == [[-2, 2, 2, 0]]


def test_with_no_critic_a_reward_is_measured_from_the_listeners_usual():
    steps = [step(-1, 0), step(-1, 0), step(-4, 0), step(-1.5, 1)]
    assert credits(EveryVoice(PlainReward(), has_critic=False), steps)[-1] == [-0.5, 0.5, 0.5, 0]


def test_a_reward_with_momentum_is_credited_to_the_step_before():
    # The changes are 1 and 2, so the momentum is (1 × 2) / (1 + 4).
    steps = [step(-20, 0), step(-19, 1), step(-17, 0)]
    last = credits(EveryVoice(PlainReward(), has_critic=False), steps)[-1]
    assert last == pytest.approx([-1.6, 1.6, 1.6, 0])


def test_a_q_critic_scores_commands_that_were_not_followed():
    evidence = EveryCommand(QCritic(lambda view, actions: actions**2.0, discount=1))
    assert credits(evidence, [step(0, 0, options=(7, 8, 7, 9))]) == [[0, 64 - 49, 0, 0]]


def test_a_speaker_is_rewarded_for_making_a_difference():
    replies = Replies(
        column(True, True, True), column(True, True, False), column(True, False, False)
    )
    assert influence(replies).value.ravel().tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("case", "floor"),
    [
        (GRID, 1.5),
        (replace(GRID, name="best agent", seats=(3,), trials=5000), 4.4),
        (RESTART, -1.5),
        (Case("broadcast", [Gridworld(broadcast=True)]), 3.0),
        (replace(CARTPOLE, trials=40), 385),
        (REFERENCE, -10.4),
        (MALICIOUS, -21.5),
        (replace(MALICIOUS, name="fifth episode", shots=5), -19.3),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_one_setting_reaches_the_floor_in_every_world(case, floor):
    (score,) = replace(case, trials=min(case.trials, 3000)).scores(Lab(), [{}])
    assert score.mean > floor


@pytest.mark.parametrize("critic", ["default", "none"])
@pytest.mark.parametrize("world", ["gridworld", "cartpole", "reference", "generic"])
def test_scores_do_not_depend_on_the_rewards_units(world, critic):
    def scores(scale):
        options = {"reward_scale": scale, "critic": critic, "max_steps": 60}
        return run_shard(Shard(load_settings(world, options), 0, 20)).scores / scale

    usual = scores(1)
    assert scores(0.001) == pytest.approx(usual)
    assert scores(1000) == pytest.approx(usual)


def test_it_beats_the_best_dirichlet_sampler_on_unseen_maps(monkeypatch):
    monkeypatch.setattr(held_out, "STRENGTHS", (1.0, 5.0, 100.0))
    monkeypatch.setattr(held_out, "TRIALS", 100)
    (table,) = held_out.tables(Lab(), seeds=[2000, 2001, 2002])
    means = {name: mean for name, mean, _ in table.rows}
    assert means["none"] < means["thompson, best e for each case"] < means["adaptive"]


def test_a_team_of_equals_loses_nothing_against_silence():
    settings = Gridworld(skills=(0.8,) * 4)
    (result,) = run_trials([settings], 3000)
    assert result.team_mean > settings.build().alone()[0] - 0.2


def test_it_learns_beside_teammates_with_other_methods():
    (result,) = run_trials([Gridworld(method="adaptive/thompson/none/thompson")], 500)
    assert result.agent_ci95[0][0] > -25.897 + 15


def test_advice_that_is_ruinous_once_in_a_while_ends_up_distrusted():
    assert following(Probe(advice="ruinous"))[-50:].mean() < 0.2
    without = Probe(advice="ruinous", method="veto", add_method=(f"{ablation.__name__}:veto",))
    assert following(without)[-50:].mean() > 0.7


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


def test_every_ablation_changes_the_play_somewhere():
    def play(method):
        added = (f"{ablation.__name__}:{method}",) if method != "adaptive" else ()
        runs = [
            load_settings(world, {"method": method, "add_method": added, "max_steps": 25})
            for world in ("gridworld", "cartpole", "reference")
        ]
        runs += [
            Probe(advice=advice, method=method, add_method=added)
            for advice in ("ruinous", "biased critic")
        ]
        return [run_shard(Shard(run, 0, 20)).scores.sum() for run in runs]

    whole = play("adaptive")
    assert [name for name in ablation.ABLATIONS if play(name) == whole] == []


def test_the_greedy_control_far_outdoes_the_policy_that_its_critic_describes():
    (result,) = run_trials([GreedyCartpole(listener=2, method="none")], 30)
    assert result.team_mean > 400
