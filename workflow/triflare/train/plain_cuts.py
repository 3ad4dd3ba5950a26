"""The network's rival: a shallow tree of thresholds on the same features."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from triflare.core.candidates import CLASSES
from triflare.train.samples import LabelledFeatures

_FEWEST_IN_LEAF = 10


@dataclass(frozen=True)
class Cuts:
    shares: NDArray[np.float64]  # (class,) of the training examples that reach it
    feature: int = 0
    threshold: float = 0.0
    sides: tuple["Cuts", ...] = ()  # up to the threshold and above it; none in a leaf

    def predict(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        """(sample, class) probabilities."""
        if not self.sides:
            return np.tile(self.shares, (len(features), 1))
        below, above = (side.predict(features) for side in self.sides)
        return np.where(features[:, [self.feature]] > self.threshold, above, below)


def fit_cuts(samples: LabelledFeatures, depth: int) -> Cuts:
    """Each cut is that, of all features and values, which leaves the least entropy."""
    features, one_hot = samples.features, np.eye(len(CLASSES))[samples.labels]
    total = one_hot.sum(axis=0)
    leaf = Cuts((total + 0.5) / (total + 0.5).sum())
    if not depth or len(features) < 2 * _FEWEST_IN_LEAF:
        return leaf
    order = features.argsort(axis=0)
    values = np.take_along_axis(features, order, axis=0)
    below = one_hot[order].cumsum(axis=0)[:-1]  # (cut, feature, class)
    entropy = np.where(values[1:] > values[:-1], _entropy(below) + _entropy(total - below), np.inf)
    entropy[: _FEWEST_IN_LEAF - 1] = entropy[len(features) - _FEWEST_IN_LEAF :] = np.inf
    cut, feature = np.unravel_index(entropy.argmin(), entropy.shape)
    if not entropy[cut, feature] < _entropy(total):
        return leaf
    above = features[:, feature] > values[cut, feature]
    parts = (LabelledFeatures(features[side], samples.labels[side]) for side in (~above, above))
    sides = tuple(fit_cuts(part, depth - 1) for part in parts)
    return Cuts(leaf.shares, int(feature), float(values[cut, feature]), sides)


def _entropy(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """In nats, of all the samples that (..., class) counts."""
    total = counts.sum(axis=-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)
