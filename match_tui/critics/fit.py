"""Fits a network to Monte Carlo returns, bootstrapped where an episode was cut off (section 4)."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from match_tui.core.arrays import Floats
from match_tui.critics.network import Layer, Network
from match_tui.critics.rollouts import Samples

HIDDEN = (64, 64)
LEARNING_RATE = 0.001
BATCH = 256
ROUNDS = 50  # the value at the cuts is estimated afresh before each


class Perceptron(nn.Module):
    """Standardises what goes in and comes out, so that no world's units matter."""

    def __init__(self, features: Tensor, returns: Tensor) -> None:
        super().__init__()
        sizes = features.shape[1], *HIDDEN, 1
        self.layers = [nn.Linear(*pair) for pair in pairwise(sizes)]
        hidden = (part for layer in self.layers[:-1] for part in (layer, nn.ReLU()))
        self.body = nn.Sequential(*hidden, self.layers[-1])
        self.feature_mean, self.feature_size = _standard(features)
        self.return_mean, self.return_size = _standard(returns)

    def forward(self, features: Tensor) -> Tensor:
        """[samples, features] in, [samples] out."""
        standard = self.body((features - self.feature_mean) / self.feature_size)
        return standard[:, 0] * self.return_size + self.return_mean

    def to_numpy(self) -> Network:
        """The same function, with the standardising folded into the first and last layers."""
        weights = [layer.weight.detach() for layer in self.layers]
        biases = [layer.bias.detach() for layer in self.layers]
        weights[0] = weights[0] / self.feature_size
        biases[0] = biases[0] - weights[0] @ self.feature_mean
        weights[-1] = weights[-1] * self.return_size
        biases[-1] = biases[-1] * self.return_size + self.return_mean
        return Network(
            tuple(Layer(w.numpy(), b.numpy()) for w, b in zip(weights, biases, strict=True))
        )


def fit(
    samples: Samples, cuts: Floats, updates: int, seed: int, progress: Callable[[int], None]
) -> Perceptron:
    features, ends = (torch.from_numpy(array.T.copy()) for array in (samples.features, cuts))
    returns, remainder = (
        torch.tensor(array).float() for array in (samples.returns, samples.remainder)
    )
    episodes = torch.tensor(samples.episodes)
    # The first estimate is the one constant that is consistent with the returns.
    targets = returns + remainder * returns.sum() / (1 - remainder).sum()

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))
        model = Perceptron(features, targets)
        optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
        for share in np.array_split(np.arange(updates), min(ROUNDS, updates)):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - share[0] / updates)
            for batch in torch.randint(len(features), (len(share), BATCH)):
                error = (model(features[batch]) - targets[batch]) / model.return_size
                optimiser.zero_grad()
                error.square().mean().backward()
                optimiser.step()
            with torch.no_grad():
                targets = returns + remainder * model(ends)[episodes]
            progress(len(share))
    return model


def _standard(values: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the deviation. What hardly varies is measured by its own size instead."""
    mean, deviation = values.mean(0), values.std(0, correction=0)
    size = torch.maximum(deviation, 1e-3 * mean.abs())
    return mean, torch.where(size > 0, size, 1.0)
