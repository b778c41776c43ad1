import numpy as np
import pytest
from msgspec.structs import replace
from pettingzoo.test import parallel_api_test, parallel_seed_test

from match_tui.envs.grid import Grid
from match_tui.envs.grid_map import PAPER_MAP
from match_tui.envs.grid_parallel import GridEnv
from match_tui.experiments.runner import run_trials
from match_tui.policies.grid import Planner
from match_tui.scenarios import load_settings

MAPS = [PAPER_MAP, "S...\n.#o.\n..oE", "..E#.\no#.o.\n...S.\nEo..o", "E..o.o..S\n.o......."]
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def textbook_model(text, pits):
    """P[action, cell, next cell], the rewards and the start, written straight from the rules."""
    rows = text.split()
    tiles, width = "".join(rows), len(rows[0])
    model = np.zeros((4, len(tiles), len(tiles)))
    for cell, tile in enumerate(tiles):
        row, column = divmod(cell, width)
        for action in range(4) if tile != "E" else ():
            for way, (down, across) in enumerate(MOVES):
                r, c = row + down, column + across
                inside = 0 <= r < len(rows) and 0 <= c < width and rows[r][c] != "#"
                target = r * width + c if inside else cell
                if tile == "o":
                    chance = 0.34 if way == action else 0.22
                    target = tiles.index("S") if pits == "restart" else target
                else:
                    chance = 0.8 if way == action else 0.1 * ((way - action) % 2)
                model[action, cell, target] += chance
    rewards = np.array([{"o": -1.05, "E": 10}.get(tile, -0.05) for tile in tiles])
    return model, rewards, tiles.index("S")


def solved(text, pits, skills):
    """The optimal values by value iteration, and each skill's exact score over 500 steps."""
    model, rewards, start = textbook_model(text, pits)
    optimal = np.zeros(len(rewards))
    for _ in range(3000):
        worth = model @ (rewards + 0.99 * optimal)
        optimal = worth.max(axis=0)
    planned = model[worth.round(9).argmax(axis=0), np.arange(len(rewards))]
    scores = []
    for skill in skills:
        chain, values = skill * planned + (1 - skill) * model.mean(axis=0), 0 * optimal
        for _ in range(500):
            values = chain @ (rewards + 0.99 * values)
        scores.append(values[start])
    return optimal, scores


@pytest.mark.parametrize("pits", ["slip", "restart"])
@pytest.mark.parametrize("text", MAPS, ids=range(len(MAPS)))
def test_silent_agents_score_the_solved_value(text, pits):
    skills = (0.3, 1.0, 0.0)
    optimal, exact = solved(text, pits, skills)
    options = {"method": "none", "pits": pits, "skills": skills}
    settings = replace(load_settings("gridworld", options), map=text)
    scenario = settings.build()
    assert Planner(scenario.world).optimal_values == pytest.approx(optimal, abs=1e-6)
    assert scenario.alone() == pytest.approx(exact, abs=1e-6)
    (result,) = run_trials([settings], episodes=2000)
    errors = np.array(result.agent_std) / 2000**0.5
    assert (np.abs(np.array(result.agent_means) - exact) < 4 * errors).all()


@pytest.mark.parametrize(
    ("pits", "published"),
    [("slip", [-9.317, -6.35, -5.2, 3.87]), ("restart", [-7.005, -9.3, -8.9, 1.06])],
)
def test_team_means_agree_with_independent_ports(pits, published):
    methods = "none", "random", "thompson", "oracle"
    runs = [load_settings("gridworld", {"pits": pits, "method": name}) for name in methods]
    assert [r.team_mean for r in run_trials(runs, 2000)] == pytest.approx(published, abs=0.5)
    assert np.mean(runs[0].build().alone()) == pytest.approx(published[0], abs=0.001)


def test_an_agents_own_critic_expects_what_it_scores_alone():
    scenario = load_settings("gridworld", {"critic": "own", "max_steps": 5000}).build()
    cells = scenario.world.reset(1, None)
    expected = [agent.critic(cells).item() for agent in scenario.agents]
    assert expected == pytest.approx(scenario.alone())


def test_moves_slip_as_often_as_the_rules_say():
    world, rng = Grid(("...", ".So", "..E"), 2), np.random.default_rng(0)
    cells = np.repeat([[4], [5]], 50_000, axis=1)
    after = world.step(cells, np.zeros_like(cells), None, rng).state
    from_path, from_pit = (np.bincount(row, minlength=9) / 50_000 for row in after)
    assert from_path == pytest.approx([0, 0.8, 0, 0.1, 0, 0.1, 0, 0, 0], abs=0.01)
    assert from_pit == pytest.approx([0, 0, 0.34, 0, 0.22, 0.22, 0, 0, 0.22], abs=0.01)


def test_the_pettingzoo_view_conforms():
    parallel_api_test(GridEnv(), num_cycles=600)
    parallel_api_test(GridEnv("S.E", agents=3, pits="restart"))
    parallel_seed_test(GridEnv)


def test_the_pettingzoo_view_pays_an_agent_once_for_leaving():
    env = GridEnv("SE", agents=2, max_steps=30)
    env.reset(seed=0)
    assert env.render() == "2E"
    paid = []
    while env.agents:
        _, rewards, _, truncated, _ = env.step({"agent_1": 1, "agent_2": 3})
        paid += [rewards["agent_1"]] if "agent_1" in rewards else []
    assert paid == [-0.05] * (len(paid) - 1) + [10]
    assert truncated == {"agent_2": True}
