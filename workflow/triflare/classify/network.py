"""The network's forward pass, and Monte Carlo dropout."""

import numpy as np
from numpy.typing import NDArray

from triflare.classify.model import Model

_SAMPLES_AT_ONCE = 32


def predict(model: Model, features: NDArray, *, passes: int, seed: int) -> NDArray[np.float32]:
    """Class probabilities (sample, pass, class) of features (sample, input).

    A hidden layer is h' = m max(h W + b, 0), where each unit's m is 0 with the probability
    `model.dropout` and else 1 / (1 - dropout). The output is softmax(h W + b).

    A pass is one draw of m that every sample goes through, in double precision, so a sample gets
    the same answer whichever others come with it.
    """
    rng = np.random.default_rng(seed)
    masks = [
        (rng.random((passes, 1, len(bias))) >= model.dropout) / (1 - model.dropout)
        for bias in model.biases[:-1]
    ]
    *hidden_weights, output_weights = (weights.astype(float) for weights in model.weights)
    inputs = ((features - model.input_mean) / model.input_scale).astype(float)
    logits = np.empty((len(features), passes, len(model.biases[-1])))
    for start in range(0, len(features), _SAMPLES_AT_ONCE):
        chunk = slice(start, start + _SAMPLES_AT_ONCE)
        values = inputs[chunk]
        for weights, biases, mask in zip(hidden_weights, model.biases[:-1], masks, strict=True):
            values = (values @ weights + biases).clip(min=0) * mask
        logits[chunk] = (values @ output_weights + model.biases[-1]).swapaxes(0, 1)
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return (odds / odds.sum(-1, keepdims=True)).astype(np.float32)
