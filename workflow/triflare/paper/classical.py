"""The rule of Law and Bower (2012): a high mean closure product with a small spread."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import CLASSES
from triflare.train.metrics import confusion_matrix, mcc

_NOISE, _TRANSIENT, _RFI = (CLASSES.index(name) for name in ("noise", "transient", "rfi"))
_SPREAD_MARGIN = 1.3


def transient_score(products: NDArray[np.complex64]) -> NDArray[np.float64]:
    """(sample,) the mean real part of (sample, band, bin) products; -inf if they spread too far.

    The rule's noise unit is the rms of a visibility's real part, 1/sqrt(2) of ours.
    """
    real = products.real.astype(float) * 2**1.5
    mean, spread = real.mean((1, 2)), real.std((1, 2))
    snr = np.cbrt(mean.clip(min=0))
    return np.where(spread < _SPREAD_MARGIN * np.sqrt(4 + 6 * snr**2 + 3 * snr**4), mean, -np.inf)


def apply_rule(score: NDArray[np.float64], threshold: float) -> NDArray[np.int64]:
    """Too wide a spread is RFI; the rest is a transient above the threshold, or else noise."""
    return np.select([np.isneginf(score), score > threshold], [_RFI, _TRANSIENT], _NOISE)


def best_threshold(score: NDArray[np.float64], labels: NDArray[np.int64]) -> float:
    """The threshold with the highest MCC."""
    return max(
        np.unique(score), key=lambda at: mcc(confusion_matrix(labels, apply_rule(score, at)))
    )


def matching_threshold(score: NDArray, labels: NDArray, predicted: NDArray) -> float:
    """The lowest threshold that gives no more false transients than `predicted` has."""
    others = labels != _TRANSIENT
    n_false = np.count_nonzero(predicted[others] == _TRANSIENT)
    return float(np.append(np.sort(score[others])[::-1], -np.inf)[n_false])
