"""The kinds of input that a network may take, by the name that a method and a model give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.classify import features
from triflare.closure import paper_features
from triflare.core.visibilities import Setup
from triflare.measure.measurements import Measurement


@dataclass(frozen=True)
class FeatureSet:
    vector: Callable[[Setup, Measurement], NDArray[np.float32]]  # (input,)
    # Which of (trigger, input) vectors are no transient, whatever the network says.
    is_gain_change: Callable[[NDArray[np.float32]], NDArray[np.bool_]]


FEATURE_SETS = {
    features.FEATURES: FeatureSet(features.feature_vector, features.is_gain_change),
    paper_features.FEATURES: FeatureSet(
        vector=lambda _, measurement: paper_features.feature_vector(measurement.closure_products),
        is_gain_change=lambda vectors: np.zeros(len(vectors), bool),
    ),
}
