"""The network's forward pass, and Monte Carlo dropout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triflare.classify.model import Model
from triflare.core.device import choose_device

_SAMPLES_AT_ONCE = {"cpu": 32, "cuda": 4096}


def forward(values: Any, weights: Sequence, biases: Sequence, masks: Sequence = ()) -> Any:
    """Logits of (..., sample, input) arrays or tensors. A mask multiplies each hidden layer."""
    for layer in range(len(weights) - 1):
        values = (values @ weights[layer] + biases[layer]).clip(min=0)
        if masks:
            values = values * masks[layer]
    return values @ weights[-1] + biases[-1]


def predict(
    model: Model, features: NDArray, *, passes: int, seed: int, device: str = "auto"
) -> NDArray[np.float32]:
    """Class probabilities (sample, pass, class) of features (sample, input).

    A pass is one thinned network that every sample goes through, in double precision, so a sample
    gets the same answer whichever others come with it.
    """
    device = choose_device(device)
    rng = np.random.default_rng(seed)
    masks = [
        (rng.random((passes, 1, len(bias))) >= model.dropout) / (1 - model.dropout)
        for bias in model.biases[:-1]
    ]
    layers = [
        [_place(array, device) for array in arrays]
        for arrays in (model.weights, model.biases, masks)
    ]
    inputs = _place((features - model.input_mean) / model.input_scale, device)
    logits = np.empty((len(features), passes, len(model.biases[-1])))
    for start in range(0, len(features), _SAMPLES_AT_ONCE[device]):
        chunk = slice(start, start + _SAMPLES_AT_ONCE[device])
        values = forward(inputs[chunk], *layers).swapaxes(0, 1)
        logits[chunk] = values if device == "cpu" else values.cpu().numpy()
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return (odds / odds.sum(-1, keepdims=True)).astype(np.float32)


def _place(array: NDArray, device: str) -> Any:
    if device == "cpu":
        return array.astype(np.float64)
    import torch

    return torch.tensor(array, dtype=torch.float64, device=device)
