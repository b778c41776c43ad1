"""A PettingZoo team of torch policies, with one broken teammate for MATCH to expose.

Three agents must spread out over three landmarks. All run the same network, but the third has its
outputs wired in the wrong order. Needs `pip install torch mpe2`.
"""

import argparse
from itertools import permutations

import torch
from torch import nn

import match_tui

ENV = "mpe2:mpe/simple_spread-v4"
PUSHES = torch.tensor([[0.0, 0.0], [-1.0, 0.0], [1.0, 0.0], [0.0, -1.0], [0.0, 1.0]])


def teacher(observations: torch.Tensor) -> torch.Tensor:
    """Head for one's own landmark, in the assignment with the least distance in all."""
    velocity, landmarks = observations[:, :2], observations[:, 4:10].view(-1, 3, 2)
    agents = torch.cat([torch.zeros_like(velocity), observations[:, 10:14]], 1).view(-1, 3, 2)
    distances = torch.cdist(agents, landmarks)
    orders = torch.tensor(list(permutations(range(3))))
    best = orders[distances[:, torch.arange(3), orders].sum(2).argmin(1)]
    heading = landmarks[torch.arange(len(best)), best[:, 0]] - 0.35 * velocity
    return (heading @ PUSHES.T - 0.05 * PUSHES.norm(dim=1)).argmax(1)


def imitate(updates: int) -> nn.Sequential:
    """Imitation takes seconds where reinforcement learning takes many minutes."""
    network = nn.Sequential(
        nn.Linear(18, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 5)
    )
    optimiser = torch.optim.Adam(network.parameters(), 0.003)
    for _ in range(updates):
        velocity, position, others = (torch.rand(256, 14) * 2 - 1).split([2, 2, 10], 1)
        seen = torch.cat([velocity, position, others - position.repeat(1, 5)], 1)
        seen = nn.functional.pad(seen, (0, 4))  # the agents' unused channel for talk
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(seen), teacher(seen)).backward()
        optimiser.step()
    return network


class Miswired(nn.Module):
    """Swaps left with right, and down with up."""

    def forward(self, scores: torch.Tensor) -> torch.Tensor:
        return scores[:, [0, 2, 1, 4, 3]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=3000, help="of the network's training")
    parser.add_argument("--episodes", type=int, default=200, help="trials for each method")
    parser.add_argument("--practice-steps", type=int, default=5000, help="of each agent, alone")
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    parser.add_argument("--watch", action="store_true", help="show the team on screen at the end")
    given = parser.parse_args()

    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.manual_seed(given.seed)
    sound = imitate(given.updates)
    policies = [sound, sound, nn.Sequential(sound, Miswired())]

    (whole,) = match_tui.evaluate(ENV, sound, method="none", episodes=given.episodes)
    print(f"With nobody broken, the team scores {whole.team_mean:.1f}.")
    print("With the third agent broken (episodes 1 to 5, and the 95% interval of all):")
    methods, practice = "none,random,thompson,adaptive", {"practice_steps": given.practice_steps}
    for result in match_tui.evaluate(
        ENV, policies, method=methods, episodes=given.episodes, shots=5, **practice
    ):
        means = (f"{shot.team_mean:7.1f}" for shot in result.by_shot)
        print(f"  {result.method:10}", *means, "({:.1f} to {:.1f})".format(*result.team_ci95))

    team = match_tui.Team(ENV, policies, **practice)
    team.play(episodes=10)
    print(team.graph())
    if given.watch:
        match_tui.watch(ENV, policies)


if __name__ == "__main__":
    main()
