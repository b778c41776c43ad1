"""Three robots, each with `Bandits` in a process of its own, which exchange commands over pipes.

Each robot walks along a line towards 0, and is paid for its progress. All see where everyone is,
but only the first has a good compass. No process knows which that is.
"""

import argparse
import random
from itertools import combinations
from multiprocessing import get_context
from multiprocessing.connection import Connection

from match_tui import Bandits

COMPASSES = 0.95, 0.5, 0.1  # the chance that each robot's policy points the right way
STEPS = 20


def robot(seat: int, method: str, body: Connection, radios: dict[int, Connection]) -> None:
    """`body` leads to the robot's sensors and motors, and `radios` to its teammates."""
    bandits, rng = Bandits(seat, len(COMPASSES), method), random.Random(seat)

    def policy(place: int) -> int:
        right_way = -1 if place > 0 else 1
        return right_way if rng.random() < COMPASSES[seat] else -right_way

    while (places := body.recv()) is not None:
        listener = bandits.choose_listener()
        for other, radio in radios.items():
            radio.send(policy(places[other]) if other == listener else None)
        heard = {other: radio.recv() for other, radio in radios.items()}
        commands = {other: command for other, command in heard.items() if command is not None}

        actions = {seat: policy(places[seat]), **commands}
        speaker = bandits.choose_speaker(commands)
        for other in commands:
            radios[other].send(other == speaker)
        if listener is not None:
            bandits.learn_reply(listener, followed=radios[listener].recv())

        body.send(actions[speaker])
        reward, done = body.recv()
        bandits.observe(reward, actions, done=done)
    body.send(bandits.trust())


def play(method: str, episodes: int) -> None:
    """This process stands in for the physical world, and never sees a command."""
    context, seats = get_context("spawn"), range(len(COMPASSES))
    radios: list[dict[int, Connection]] = [{} for _ in seats]
    for one, other in combinations(seats, 2):
        radios[one][other], radios[other][one] = context.Pipe()
    bodies = []
    for seat in seats:
        ours, theirs = context.Pipe()
        arguments = seat, method, theirs, radios[seat]
        context.Process(target=robot, args=arguments, daemon=True).start()
        bodies.append(ours)

    rng, totals = random.Random(0), [0] * len(seats)
    for _ in range(episodes):
        places = [rng.choice([-STEPS, STEPS]) for _ in seats]
        for step in range(1, STEPS + 1):
            for body in bodies:
                body.send(places)
            for seat, body in enumerate(bodies):
                moved = places[seat] + body.recv()
                reward, places[seat] = abs(places[seat]) - abs(moved), moved
                totals[seat] += reward
                body.send((reward, step == STEPS))

    for seat, body in enumerate(bodies):
        body.send(None)
        trust = ", ".join(f"{n + 1}: {p:.0%}" for n, p in enumerate(body.recv()) if n != seat)
        alone, score = STEPS * (2 * COMPASSES[seat] - 1), totals[seat] / episodes
        print(f"Robot {seat + 1} scored {score:.1f} ({alone:.1f} alone), and trusts {trust}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="adaptive")
    parser.add_argument("--episodes", type=int, default=50)
    play(**vars(parser.parse_args()))
