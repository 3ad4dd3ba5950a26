"""A trained classifier."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Model:
    """A multilayer perceptron with ReLU and dropout after each hidden layer."""

    weights: tuple[NDArray[np.float32], ...]  # one (input, output) a layer
    biases: tuple[NDArray[np.float32], ...]  # one (output,) a layer
    dropout: float
    input_mean: NDArray[np.float32]  # (input,) subtracted from the features,
    input_scale: NDArray[np.float32]  # (input,) which are then divided by this
    features: str  # the name of the feature vector that it takes
    epoch: int  # after which these weights were kept, counted from 1
    validation_mcc: float
