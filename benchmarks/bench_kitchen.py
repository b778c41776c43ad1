"""The kitchen beside JaxMARL's Overcooked and the package `overcooked`, in the ring."""

import os
import resource
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial

import numpy as np

from benchmarks.bench_worlds import full_loop
from benchmarks.measure import Row, match_tui, rate
from match_tui import Batched, Member
from match_tui.envs.kitchen import ACTIONS, HORIZON, Kitchen
from match_tui.envs.kitchen_layout import Layout
from match_tui.envs.kitchen_observation import observation
from match_tui.scenarios.kitchen import Overcooked

BATCHES = 64, 256, 1024, 4096, 16_384

Work = Callable[[], int]


def random_actions(batch: int) -> np.ndarray:
    return np.random.default_rng(0).integers(len(ACTIONS), size=(HORIZON, 2, batch), dtype=np.int8)


def bare_kitchen(observe: bool, batch: int) -> Work:
    kitchen, actions = Kitchen(Layout("ring")), random_actions(batch)

    def episode() -> int:
        shift = kitchen.reset(batch)
        for joint in actions:
            shift = kitchen.step(shift, joint).state
            for seat in range(2 * observe):
                observation(kitchen, shift, seat)
        return HORIZON * batch

    return episode


def bare_jaxmarl(observe: bool, batch: int) -> Work:
    """A whole episode is one compiled call, without the automatic resets of its `step`."""
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    import jax

    with redirect_stdout(None):  # it greets, in the middle of the table
        from jaxmarl.environments.overcooked import Overcooked, overcooked_layouts

    env = Overcooked(overcooked_layouts["coord_ring"])
    keys, actions = (
        jax.random.split(jax.random.key(0), batch),
        jax.numpy.array(random_actions(batch)),
    )

    def step(carried, joint):
        by_name = dict(zip(env.agents, joint, strict=True))
        seen, state, reward, *_ = jax.vmap(env.step_env)(keys, carried[1], by_name)
        # The compiler drops observations that nothing keeps.
        return (seen if observe else None, state), reward["agent_0"].sum()

    @jax.jit
    def play(keys, actions):
        seen, state = jax.vmap(env.reset)(keys)
        return jax.lax.scan(step, (seen if observe else None, state), actions)

    def episode() -> int:
        jax.block_until_ready(play(keys, actions))
        return HORIZON * batch

    return episode


def bare_overcooked(observe: bool) -> Work:
    from tests.kitchen.peer import Peer

    peer, actions = Peer("ring"), random_actions(1)[..., 0].tolist()

    def episode() -> int:
        peer.reset()
        for joint in actions:
            peer.step(joint)
            if observe:
                peer.observations()
        return HORIZON

    return episode


def best_rate(make: Callable[[int], Work]) -> tuple[float, int]:
    return max((rate(make(batch), 0.5), batch) for batch in BATCHES)


def rows() -> Iterator[Row]:
    # Memory is measured first, before the peers are imported.
    usage = match_tui("run", "kitchen", "--json")
    yield Row("run kitchen, 5,000 episodes, peak", usage.peak_megabytes, "MB", goal="≤ 500")
    bare = {observe: best_rate(partial(bare_kitchen, observe)) for observe in (False, True)}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    yield Row("bare kitchen, all batches, peak", peak, "MB", goal="≤ 500")

    steps, overcooked = partial(Row, unit="steps/s"), rate(bare_overcooked(False))
    for method, goal in ("none", ""), ("adaptive", "≥ 5"):
        ours = full_loop(Overcooked(method=method))
        yield steps(
            f"kitchen, {method}", ours, peer="bare overcooked", theirs=overcooked, goal=goal
        )
    anything = Batched(lambda seen, rng: rng.integers(len(ACTIONS), size=len(seen)))
    ours, observing = full_loop(Overcooked(seats=(Member(anything),))), rate(bare_overcooked(True))
    what = "kitchen, adaptive, a user's policy"
    yield steps(what, ours, peer="overcooked with observations", theirs=observing)
    for observe, (ours, batch) in bare.items():
        what = f"bare kitchen {'with' if observe else 'without'} observations, batch {batch:,}"
        yield steps(what, ours, peer="overcooked", theirs=rate(bare_overcooked(observe)))
        theirs, their_batch = best_rate(partial(bare_jaxmarl, observe))
        yield steps(what, ours, peer=f"JaxMARL, batch {their_batch:,}", theirs=theirs, goal="≥ 2")
