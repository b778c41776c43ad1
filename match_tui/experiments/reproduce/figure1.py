"""Figure 1: how soon listeners and speakers are right about each other."""

import numpy as np

from match_tui.core.arrays import Floats
from match_tui.core.loop import Loop
from match_tui.envs.generic import Advantages
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.reproduce.findings import Findings, compare, positive
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.base import Settings
from match_tui.scenarios.generic import Generic
from match_tui.scenarios.team import start_loop

TRIALS, PAPER_TRIALS = 2000, 100
ROLES = "listeners", "speakers"
STEPS = 10, 25, 50, 100
EARLY = 25
COLUMNS = "series", "step", "share of pairs"

# The figure prints no numbers. These are from the authors' code, for each role at `STEPS`.
AUTHORS = {
    "egreedy": ("0.66 0.76 0.82 0.82", "0.51 0.51 0.69 0.77"),
    "ucb": ("0.66 0.78 0.86 0.88", "0.50 0.51 0.76 0.87"),
    "thompson": ("0.67 0.76 0.82 0.86", "0.52 0.54 0.58 0.69"),
}

NOTES = (
    f"{TRIALS:,} trials a sampler. A listener is right about a speaker if it rates that speaker"
    " above or below itself as the matrix does. A speaker is right about a listener if it rates"
    " that listener on the right side of its row's mean. A tie counts as half.",
    "The figure prints no numbers, so those under 'paper' come from the authors' code. It keeps a"
    " two-arm bandit for each pair, where Algorithm 1 has one bandit for all teammates. Expect the"
    " same shape, with speakers behind listeners, but not the same digits.",
)


def figure1(lab: Lab) -> Findings:
    curves = lab.each(accuracy_over_time, [Generic(method=method) for method in AUTHORS])
    leads, digits, charts = [], [], []
    for (method, printed), curve in zip(AUTHORS.items(), curves, strict=True):
        lead = curve[0, EARLY] - curve[1, EARLY]
        leads.append(positive(f"{method}: listeners' lead, step {EARLY}", lead))
        points = []
        for role, numbers, shares in zip(ROLES, printed, curve, strict=True):
            points += [(role, step, Estimate.of(trials)) for step, trials in enumerate(shares)]
            digits += [
                compare(f"{method}: {role}, step {at}", paper, shares[at], PAPER_TRIALS)
                for at, paper in zip(STEPS, numbers.split(), strict=True)
            ]
        charts.append(Chart("lines", f"Accuracy under {method}", COLUMNS, points, (0.4, 1)))
    return Findings("Figure 1: generic communication", leads + digits, charts=charts, notes=NOTES)


def accuracy_over_time(settings: Settings) -> Floats:
    """The share of pairs judged rightly, [roles, steps from 0, trials]."""
    loop = start_loop(settings.build(), settings, TRIALS)
    shares = [_accuracy(loop)]
    while not loop.done:
        loop.resolve(loop.propose())
        shares.append(_accuracy(loop))
    return np.stack(shares, axis=1)


def _accuracy(loop: Loop) -> Floats:
    assert isinstance(loop.world, Advantages)
    truth, seats = loop.world.matrix[..., None], loop.seats
    uniform = loop.prior(None, 0)
    team = list(zip(loop.minds, loop.batch.beliefs, strict=True))
    # Both are [speakers, listeners, trials], as the truth is.
    heard = np.stack([mind.incoming.estimate(held.incoming, uniform)[0] for mind, held in team], 1)
    spoken = np.stack([mind.outgoing.estimate(held.outgoing, uniform)[0] for mind, held in team])
    matches = (
        _side(heard - heard[seats, seats]) * _side(truth - truth[seats, seats]),
        _side(spoken - spoken.mean(1, keepdims=True)) * _side(truth - truth.mean(1, keepdims=True)),
    )
    pairs = ~np.eye(len(seats), dtype=bool)
    return np.array([(1 + match[pairs].mean(axis=0)) / 2 for match in matches])


def _side(difference: Floats) -> Floats:
    return np.sign(difference.round(9))
