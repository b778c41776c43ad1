"""The reference world beside VMAS and mpe2, and the full loop in the other two small worlds."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.measure import Row, match_tui, rate
from match_tui.core.world import Mail
from match_tui.envs.reference import AGENTS, Landmarks
from match_tui.experiments.shards import Shard, run_shard
from match_tui.scenarios.base import Settings
from match_tui.scenarios.cartpole import Cartpole
from match_tui.scenarios.generic import Generic
from match_tui.scenarios.reference import Reference

STEPS = Landmarks.max_steps
BATCHES = 1024, 4096, 16_384, 65_536, 262_144


def bare_reference(batch: int) -> Callable[[], int]:
    """Resets, physics, commands, rewards and every agent's observation."""
    world, rng = Landmarks(), np.random.default_rng(0)
    commands = rng.uniform(-1, 1, (AGENTS, AGENTS, 2, batch)).astype(np.float32)
    mail = Mail(rng.random((AGENTS, AGENTS, batch)) < 1 / 3, commands)

    def episode() -> int:
        field = world.reset(batch, rng)
        for _ in range(STEPS):
            field = world.step(field, commands[0], mail, rng).state
            world.observe(field)
        return STEPS * batch

    return episode


def bare_vmas(batch: int) -> Callable[[], int]:
    """Its simple_spread has three agents and three landmarks. Collisions are off, as in ours."""
    import torch
    import vmas

    torch.set_num_threads(1)
    env = vmas.make_env("simple_spread", batch, seed=0, n_agents=AGENTS)
    for agent in env.agents:
        agent._collide = False
    actions = env.get_random_actions()

    def episode() -> int:
        env.reset()
        for _ in range(STEPS):
            env.step(actions)
        return STEPS * batch

    return episode


def bare_mpe2() -> Callable[[], int]:
    from mpe2 import simple_spread_v4

    env = simple_spread_v4.parallel_env(N=AGENTS, max_cycles=STEPS, continuous_actions=True)
    for agent in env.unwrapped.world.agents:
        agent.collide = False
    actions = {name: env.action_space(name).sample() for name in env.possible_agents}

    def episode() -> int:
        env.reset()
        for _ in range(STEPS):
            env.step(actions)
        return STEPS

    return episode


def bare_cart_pole() -> Callable[[], int]:
    import gymnasium

    env = gymnasium.make("CartPole-v1")

    def episode() -> int:
        (seen, _), steps, over = env.reset(), 0, False
        while not over:
            seen, _, fell, cut, _ = env.step(int(seen[2] + seen[3] > 0))
            steps, over = steps + 1, fell or cut
        return steps

    return episode


def full_loop(settings: Settings) -> float:
    scenario = settings.build()
    shard = Shard(settings, 0, scenario.shard_size)
    return rate(lambda: run_shard(shard, scenario).steps)


def best_rate(make: Callable[[int], Callable[[], int]]) -> tuple[float, int]:
    return max((rate(make(batch), 0.5), batch) for batch in BATCHES)


def rows() -> Iterator[Row]:
    # A child's peak memory starts from its parent's, so this comes before torch is imported.
    for name in "reference", "cartpole", "generic":
        usage = match_tui("run", name, "--method", "thompson", "--episodes", "50000", "--json")
        yield Row(f"run {name}, 50,000 episodes, peak", usage.peak_megabytes, "MB", goal="≤ 500")
    yield Row("reproduce, wall time", match_tui("reproduce").wall_seconds, "s", goal="≤ 60")

    steps = partial(Row, unit="steps/s")
    mpe2, gymnasium = rate(bare_mpe2()), rate(bare_cart_pole())
    for method in "thompson", "adaptive":
        ours = full_loop(Reference(method=method))
        yield steps(f"reference, {method}", ours, peer="bare mpe2", theirs=mpe2, goal="≥ 30")
        ours = full_loop(Cartpole(method=method))
        yield steps(f"cartpole, {method}", ours, peer="bare CartPole-v1", theirs=gymnasium)
        yield steps(f"generic, {method}", full_loop(Generic(method=method)))

    (ours, batch), (theirs, their_batch) = best_rate(bare_reference), best_rate(bare_vmas)
    what, peer = f"bare reference, batch {batch:,}", f"VMAS, batch {their_batch:,}"
    yield steps(what, ours, peer=peer, theirs=theirs, goal="≥ 2")
