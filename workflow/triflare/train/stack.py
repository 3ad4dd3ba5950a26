"""What the trainer hands to a device: a stack of models, and an epoch's random draws.

A model's parameters are one flat vector: each layer's (input, output) weights, then its biases.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

ADAM_DECAYS = (0.9, 0.999)
ADAM_EPSILON = 1e-8


@dataclass(frozen=True)
class Stack:
    """Models of one shape that learn from the same samples."""

    widths: tuple[int, ...]  # of the input, the hidden layers and the output
    batch_size: int
    training_inputs: NDArray[np.float32]  # (sample, input), scaled
    validation_inputs: NDArray[np.float32]
    state: NDArray[np.float32]  # (3, model, parameter): the values and Adam's two moments


class Epoch(NamedTuple):
    """One model's epoch. It is drawn on the host, so that every device learns alike."""

    order: NDArray[np.int64]  # (sample,) the shuffle
    targets: NDArray[np.float32]  # (sample, class), already shuffled
    mask_pool: NDArray[np.float32]  # independent dropout factors, 0 or 1 / (1 - rate)
    mask_starts: NDArray[np.int64]  # (step,) where each step's (layer, sample, unit) masks begin
    adam: NDArray[np.float32]  # (step, 2) step size and epsilon, corrected for the moments' bias


class Stepper(Protocol):
    """Takes a stack's Adam steps on one kind of device."""

    def run_epoch(self, draw: Callable[[int], Epoch]) -> NDArray[np.int64]:
        """Train each model on `draw(model)`; return (model, validation sample) best classes."""

    def read_state(self) -> NDArray[np.float32]:
        """The present `Stack.state`."""


def split_layers(parameters: Any, widths: Sequence[int]) -> tuple[list, list]:
    """Views of (..., parameter) as weights (..., input, output) and biases (..., 1, output)."""
    weights, biases, start = [], [], 0
    for n_in, n_out in pairwise(widths):
        stop = start + (n_in + 1) * n_out
        layer = parameters[..., start:stop].reshape(*parameters.shape[:-1], n_in + 1, n_out)
        weights.append(layer[..., :-1, :])
        biases.append(layer[..., -1:, :])
        start = stop
    return weights, biases
