import json
import subprocess
import sys

import msgspec
import pytest

import match_tui
from match_tui import Member, Team, UserError, Variant, evaluate
from match_tui.traces import Trace
from tests.library.own import Doubled, Totals
from tests.outside.mocks import Counter, Relay

ONE_AND_TWO = [lambda seen: 1, lambda seen: 2]


def test_the_library_needs_neither_textual_nor_torch():
    script = """
import sys
import match_tui
assert "numpy" not in sys.modules
match_tui.Bandits(0, 2).choose_speaker([1])
assert "gymnasium" not in sys.modules
from match_tui import *
Team("CartPole-v1", practice_steps=200).step()
evaluate("CartPole-v1", episodes=1, practice_steps=200)
assert not {"textual", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_public_name_is_documented():
    assert all(getattr(match_tui, name).__doc__ for name in match_tui.__all__)


@pytest.mark.parametrize("scenario", ["gridworld", "FrozenLake-v1"])
def test_evaluate_gives_the_results_of_run(cli, scenario):
    flags = "--method", "none,adaptive", "--episodes", 70, "--shots", 2, "--seed", 3, "--broadcast"
    flags += "--practice-steps", 500, "--max-steps", 20
    printed = json.loads(cli("run", scenario, *flags, "--json").out)["results"]
    results = evaluate(
        scenario,
        method="none,adaptive",
        episodes=70,
        shots=2,
        seed=3,
        broadcast=True,
        practice_steps=500,
        max_steps=20,
    )
    assert json.loads(msgspec.json.encode(results)) == printed


def test_workers_change_nothing_even_for_lambdas_and_own_methods():
    options = {"method": ["thompson", Variant("totals", Totals())], "episodes": 70}
    here = evaluate(Counter, ONE_AND_TWO, **options)
    assert [result.method for result in here] == ["thompson", "totals"]
    assert evaluate(Counter, ONE_AND_TWO, jobs=2, **options) == here


def test_a_teams_episodes_are_the_shots_of_a_trial():
    (result,) = evaluate("CartPole-v1", method="thompson", episodes=1, shots=3)
    ends = Team("CartPole-v1", method="thompson").play(episodes=3)
    assert [end.agents[0].score for end in ends] == [shot.team_mean for shot in result.by_shot]


def test_with_no_critic_adaptive_learns_from_rewards():
    policies = [lambda seen: 1, lambda seen: 0, lambda seen: 2]
    (result,) = evaluate(lambda: Counter(50), policies, episodes=20, practice_steps=2000)
    assert result.team_mean > 75  # alone it earns 50, and the better adviser 100


def test_own_sampler_and_evidence_fill_the_records():
    team = Team(Counter, ONE_AND_TWO, method=Variant("mine", Totals(), Doubled()))
    agent = team.step().agents[0]
    assert team.last.method == "mine"
    assert agent.terms == {"twice the reward": 2 * agent.action}
    assert agent.incoming.estimate[agent.followed] == 2 * agent.action


def test_priors_steer_the_bandits():
    deaf = Member(follow_prior=lambda seen: [0, 1, 0], command_prior=lambda seen: [0, 0, 5])
    steps = list(
        Team(Relay, [Member(command_prior=lambda seen: [0, 1, 0]), deaf, deaf], method="prior")
    )
    assert steps[0].agents[1].outgoing.prior == (0, 0, 1)
    assert [(c.listener, c.fate) for c in steps[0].commands if c.speaker == 0] == [(1, "ignored")]


def test_a_policy_and_a_critic_may_be_given_by_their_command_line_names():
    team = Team(Counter, policy=ONE_AND_TWO, critic=lambda seen: 7.0, method="thompson")
    agent = team.step().agents[0]
    assert (agent.own, agent.terms["expected value"]) == (1, 7)


def test_the_graph_counts_commands_until_the_bandits_are_cleared():
    team = Team(Counter, [Member(name="pupil"), Member(name="coach")], method="obey")
    team.play(episodes=2)
    assert team.graph().splitlines() == [
        "2 coach -> 1 pupil  trust 100%  followed 6 of 6",
        "hierarchy: 2 coach > 1 pupil",
    ]
    team.reset(keep_bandits=False)
    assert "followed" not in team.graph()


def test_your_code_may_make_a_seats_move():
    team = Team(Counter, ONE_AND_TWO, method="obey")
    assert [team.step(actions).agents[0].action for actions in ({0: 0}, {})] == [0, 2]


def test_a_seat_may_be_named_as_in_the_environment_or_on_screen():
    team = Team(Relay, [Member(name="pupil"), "random", "random"], method="obey")
    assert [agent.action for agent in team.step({"pupil": 2, "early": 1}).agents] == [2, 1, None]
    assert team.step({"steady": 0}).agents[0].action == 0


def test_a_seed_at_reset_starts_everything_afresh():
    used, new = Team("gridworld", method="thompson"), Team("gridworld", method="thompson", seed=3)
    used.play()
    used.reset(seed=3)
    assert [end.agents for end in used.play(2)] == [end.agents for end in new.play(2)]
    assert used.graph() == new.graph()


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: Team(Counter).step({0: 7}), "isn't a legal move"),
        (lambda: Team(Counter).step({5: 0}), "isn't one seat"),
        (lambda: [team.step() for team in [Team(Counter)] * 4], "call reset"),
        (lambda: Team("gridworld", "random"), "has its own agents"),
        (lambda: evaluate(Counter, episodes=1e3), "an integer, not 1000.0"),
        (lambda: Team(Counter, {"agent_0": "random"}), "as a list"),
        (lambda: Team(Counter, sed=1), "did you mean 'seed'"),
        (lambda: Team(Counter, Member(critic=len, discount=2)), "discount"),
        (lambda: evaluate(Counter()), "fresh environment"),
        (lambda: evaluate(Counter, method=[Variant("a"), Variant("A")]), "same name"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(UserError, match=cause):
        misuse()


def test_a_team_records_a_trace_that_holds_every_step_and_is_never_overwritten(tmp_path):
    team = Team(Counter, ONE_AND_TWO, method="thompson", record=tmp_path / "mine.jsonl")
    steps = [team.last, team.step({0: 0}), *team, team.reset(), team.step()]
    with Trace.open(team.trace_path) as trace:
        assert list(trace) == steps
        assert trace[1].scene.lines[0] == "Seat 1 (lambda) did action 0 and observes:"
    with pytest.raises(UserError, match="never overwritten"):
        Team(Counter, record=tmp_path / "mine.jsonl")
    with Trace.open(tmp_path / "mine.jsonl") as trace:
        assert len(trace) == len(steps)
