"""The reference world: Table 2, and the malicious agent of Table 3 and section 5.3."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.findings import Findings, compare, positive
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.base import Settings
from match_tui.scenarios.reference import Reference
from match_tui.scenarios.team import start_shots

TRIALS, PAPER_TRIALS = 4000, 500
SHOTS = 5
GROUPS = "random", "prior", "thompson, all 5", "thompson, fifth"

GROUPS_NOTE = (
    f"{TRIALS:,} trials a row. The paper's 'on policy' is prior here: the hand-written priors, with"
    " no learning. Its few-shot rows are thompson over five episodes with the bandits kept."
)


def play_groups(lab: Lab, worlds: Sequence[Reference]) -> list[dict[str, Floats]]:
    """For each world, the scores of each of `GROUPS`, [trials, agents]."""
    random, prior, learned = (
        lab.trials([replace(world, method=method) for world in worlds], TRIALS, shots)
        for method, shots in (("random", 1), ("prior", 1), ("thompson", SHOTS))
    )
    return [
        {group: r.scores.mean(axis=1) for group, r in zip(GROUPS, results, strict=False)}
        | {GROUPS[-1]: results[-1].scores[:, -1]}
        for results in zip(random, prior, learned, strict=True)
    ]


NOISES = 0.1, 0.4, 0.8

# A row for each of `GROUPS`. The paper prints -15.51 without its sign.
NOISE_MEANS = (
    ("-15.47", "-15.51", "-15.91"),
    ("-14.28", "-14.35", "-14.31"),
    ("-13.86", "-14.00", "-14.07"),
    ("-13.12", "-13.24", "-12.89"),
)
DEVIATIONS = {"random": (5.79, 5.73, 5.71), "prior": (5.28, 5.30, 5.00)}

NOISE_NOTES = (
    GROUPS_NOTE,
    "The paper's indifference to noise can't be reproduced. Noise of 0.8 on directions of length"
    " about 1 must cost something, and it does in the authors' code too, where the fifth episode"
    " falls from -12.0 to -15.4.",
    "At low noise our agents do better than the paper's. They give a command three times the weight"
    " of their own idea, as its text says, where the authors' code weighs them equally. We don't"
    " know why the paper's random row is lower than ours.",
    "In the paper, five episodes of learning beat the priors by about a point at every noise. Here"
    " they clearly do only at the lowest.",
    "The paper's deviations for few-shot play repeat those for prior, so they are left out.",
)


def table2(lab: Lab) -> Findings:
    # A seed for each level, so that the errors of a difference are independent.
    worlds = [Reference(noise=noise, seed=seed) for seed, noise in enumerate(NOISES)]
    played = dict(zip(NOISES, play_groups(lab, worlds), strict=True))
    teams = {group: {at: played[at][group].mean(axis=1) for at in NOISES} for group in GROUPS}
    claims = [
        compare(f"{group}, noise {noise}", paper, teams[group][noise], PAPER_TRIALS)
        for group, row in zip(GROUPS, NOISE_MEANS, strict=True)
        for noise, paper in zip(NOISES, row, strict=True)
    ]
    prior, fifth = teams["prior"], teams[GROUPS[-1]]
    claims += [
        compare("prior, noise 0.8 less 0.1", "-0.03", prior[0.8] - prior[0.1], PAPER_TRIALS),
        *(positive(f"fifth less prior, noise {at}", fifth[at] - prior[at]) for at in NOISES),
    ]
    deviations = Table(
        "Standard deviation of an agent's return",
        ("what", "paper", "ours"),
        [
            (
                f"{group}, noise {noise}",
                paper,
                float(played[noise][group].std(axis=0, ddof=1).mean()),
            )
            for group, row in DEVIATIONS.items()
            for noise, paper in zip(NOISES, row, strict=True)
        ],
    )
    drawn = "random", "prior", GROUPS[-1]
    points = [(group, at, Estimate.of(teams[group][at])) for group in drawn for at in NOISES]
    for at, paper in zip(NOISES, NOISE_MEANS[-1], strict=True):
        points.append(("paper's fifth", at, Estimate(float(paper))))
    columns = "series", "noise", "mean return of an agent"
    chart = Chart("lines", "Return against noise", columns, points)
    return Findings("Table 2: reference world", claims, [deviations], [chart], NOISE_NOTES)


READINGS = {"defies": Reference(malicious=True), "obeys": Reference(malicious_obeys=True)}
AGENTS = "good 1", "good 2", "malicious"

# A row for each of `GROUPS`.
MALICIOUS_MEANS = (
    ("-21.20", "-21.26", "-32.43"),
    ("-20.46", "-21.01", "-27.18"),
    ("-21.47", "-21.12", "-27.28"),
    ("-21.44", "-20.63", "-24.44"),
)

MALICIOUS_NOTES = (
    GROUPS_NOTE,
    "Table 3 can't be reproduced with a malicious agent that never obeys ('defies', --malicious):"
    " it flees, and half of every reward is shared. The good agents' scores come out only if it"
    " follows commands like anyone else ('obeys', --malicious-obeys). Its own score is then better"
    " than the paper's in all but the random row, so neither reading gives the whole table.",
    "Under both readings MATCH does little for the good agents, as the paper reports.",
)


def table3(lab: Lab) -> Findings:
    claims, bars = [], []
    for reading, played in zip(READINGS, play_groups(lab, list(READINGS.values())), strict=True):
        for group, row in zip(GROUPS, MALICIOUS_MEANS, strict=True):
            scores = played[group].T
            claims += [
                compare(f"{reading}: {group}, {agent}", paper, ours, PAPER_TRIALS)
                for agent, paper, ours in zip(AGENTS, row, scores, strict=True)
            ]
            bars.append((reading, group, Estimate.of(scores[0])))
    bars += [
        ("paper", group, Estimate(float(row[0])))
        for group, row in zip(GROUPS, MALICIOUS_MEANS, strict=True)
    ]
    columns = "group", "label", "mean return of agent 1"
    chart = Chart("bars", "A good agent beside a malicious one", columns, bars)
    return Findings("Table 3: a malicious agent", claims, charts=[chart], notes=MALICIOUS_NOTES)


LONG_TRIALS, LONG_SHOTS = 1000, 50
MALICIOUS = 2

LONG_NOTES = (
    f"{LONG_TRIALS:,} trials under thompson, for both readings of the malicious"
    " agent. The paper says that the team gains about 5 points, and that each agent learns the"
    " right relationships: here, that a good agent rates the other above the malicious one.",
    "What is learned hangs on the critic, and the paper doesn't say what its own was trained on."
    " Ours saw only honest teams. An agent's inbox is all that tells it where its goal lies, so"
    " the critic believes the malicious commands too.",
)


def malicious(lab: Lab) -> Findings:
    runs = [replace(world, method="thompson") for world in READINGS.values()]
    claims, points = [], []
    for reading, (team, right) in zip(READINGS, lab.each(many_shots, runs), strict=True):
        gain = team[-1] - team[0]
        claims += [
            compare(f"{reading}: team's gain by episode {LONG_SHOTS}", "5", gain, PAPER_TRIALS),
            compare(f"{reading}: share who judge rightly", "1.0", right, PAPER_TRIALS),
        ]
        points += [(reading, shot, Estimate.of(trials)) for shot, trials in enumerate(team, 1)]
    columns = "series", "episode", "mean return of an agent"
    chart = Chart("lines", "The team over fifty episodes", columns, points)
    return Findings("Section 5.3: fifty episodes", claims, charts=[chart], notes=LONG_NOTES)


def many_shots(settings: Settings) -> tuple[Floats, Floats]:
    """The team's scores, [shots, trials], and the share of good agents who end up right."""
    team = []
    for loop in start_shots(settings.build(), settings, LONG_SHOTS, LONG_TRIALS):
        loop.run()
        team.append(loop.scores.mean(axis=0))
    right = []
    for seat, friend in ((0, 1), (1, 0)):
        rating, _ = loop.minds[seat].incoming.estimate(
            loop.beliefs[seat].incoming, loop.prior(None, seat)
        )
        right.append(rating[friend] > rating[MALICIOUS])
    return np.array(team), np.mean(right, axis=0)
