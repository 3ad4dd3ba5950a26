"""Measure the null distribution on an observation's own dips, which no source in the sky makes.

Restless gains and a swelling sky scatter the scores more widely than thermal noise does, and in
gusts. Where the dips clearly show that, a score is taken to follow Student's t.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.detect.scores import Scores

_CLEAR_SIGMAS = 2.5
_GUST_SIGMAS = 3.5  # more, as the kurtosis of a sample has a long tail of its own
_OVERLAP = 0.6  # neighbouring trials count as one over this share of a pulse
_FEWEST_DEGREES = 5.0  # with fewer, not even a pulse of 100 sigma would be listed
_NORMAL_KURTOSIS, _KURTOSIS_VARIANCE = 3.0, 24.0  # the second times the number of samples


@dataclass(frozen=True)
class Tails:
    """Both are (level, filter width)."""

    scale: NDArray[np.float64]
    degrees: NDArray[np.float64]  # of freedom; infinite where the scores are standard normal
    width_of_trial: NDArray[np.intp]  # (trial,) along that axis

    def normal_sigmas(self, scores: NDArray, level: NDArray | int, trial: NDArray) -> NDArray:
        """The z whose normal tail is that of t: z^2 = (n - 1/2) ln(1 + t^2 / n) for n degrees."""
        where = level, self.width_of_trial[trial]
        degrees = self.degrees[where].clip(max=1e12)
        squares = (degrees - 0.5) * np.log1p((scores / self.scale[where]) ** 2 / degrees)
        return np.copysign(np.sqrt(squares), scores)


def measure_tails(
    significance: NDArray[np.float32], scores: Scores, usable: NDArray[np.bool_]
) -> Tails:
    """From the (level, trial) significance over the whole band, of the `usable` trials."""
    _, width_of_trial = np.unique(scores.width, return_inverse=True)
    independence = 1 / np.maximum(1, _OVERLAP * scores.filters[:, 1])
    shape = len(significance), width_of_trial.max(initial=0) + 1
    scale, degrees = np.ones(shape), np.full(shape, np.inf)
    for level, row in enumerate(significance):
        dips = usable & (row < 0)
        squares, weight, width = (
            row[dips].astype(float) ** 2,
            independence[dips],
            width_of_trial[dips],
        )
        counts, sums = (np.bincount(width, x, shape[1]) for x in (weight, weight * squares))
        variance = np.ones(shape[1])
        # Of each width, of it and all narrower ones, and of all: the highest that is clear counts.
        for pool in (np.asarray, np.cumsum, np.sum):
            n = np.maximum(pool(counts), 1)
            found = pool(sums) / n
            is_higher = (found > variance) & (_chi_square_sigmas(found, n) > _CLEAR_SIGMAS)
            variance = np.where(is_higher, found, variance)
            degrees[level] = np.where(is_higher, n, degrees[level])
        n = max(weight.sum(), 1)
        kurtosis = weight @ (squares / variance[width]) ** 2 / n
        kurtosis /= max(weight @ (squares / variance[width]) / n, 1) ** 2
        gusts = np.inf
        if kurtosis > _NORMAL_KURTOSIS + _GUST_SIGMAS * np.sqrt(_KURTOSIS_VARIANCE / n):
            gusts = 4 + 6 / (kurtosis - _NORMAL_KURTOSIS)
        degrees[level] = np.maximum(np.minimum(degrees[level], gusts), _FEWEST_DEGREES)
        scale[level] = np.sqrt(variance * (1 - 2 / gusts))
    return Tails(scale, degrees, width_of_trial)


def _chi_square_sigmas(mean_square: NDArray, n: NDArray) -> NDArray[np.float64]:
    """The mean square of n standard normal values, as a normal deviate (Wilson and Hilferty)."""
    return (np.cbrt(mean_square) - 1 + 2 / (9 * n)) / np.sqrt(2 / (9 * n))
