"""The paper's multi-layer perceptron (section 4), as NumPy runs it."""

from dataclasses import dataclass

import numpy as np

from match_tui.core.arrays import Floats


@dataclass(frozen=True)
class Layer:
    weights: Floats  # [outputs, inputs]
    biases: Floats  # [outputs]


@dataclass(frozen=True)
class Network:
    """ReLU layers, then a linear one with a single output."""

    layers: tuple[Layer, ...]

    @property
    def inputs(self) -> int:
        return self.layers[0].weights.shape[1]

    def __call__(self, features: Floats) -> Floats:
        """[features, episodes] in, [episodes] out."""
        signal: Floats = features.astype(np.float32, copy=False)
        for layer in self.layers:
            signal = layer.weights @ signal
            signal += layer.biases[:, None]
            if layer is not self.layers[-1]:
                np.maximum(signal, 0, out=signal)
        return signal[0].astype(float)
