"""Measure the null distribution on an observation's own dips, which no source in the sky makes.

Restless gains and a swelling sky scatter the scores more widely than thermal noise does, and in
gusts. Where the dips clearly show that, a score is taken to follow Student's t.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.detect.scores import Scores

_CLEAR_SIGMAS, _LIKELY_SIGMAS, _CLIP_SIGMAS = 3.5, 1.0, 4.0
_GUST_SIGMAS = 3.5
_THERMAL_VARIANCE = 1.12  # at most: the eigenvalue's null is fitted to its peaks, not its dips
_PRIOR_DEGREES = 12  # the other widths say something of one that has few trials
_OVERLAP = 0.6  # neighbouring trials count as one over this share of a pulse
_FEWEST_DEGREES = 5.0  # with fewer, not even a pulse of 100 sigma would be listed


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
    significance: NDArray[np.float32], scores: Scores, in_deepest_dip: NDArray[np.bool_]
) -> Tails:
    """From the (level, trial) significance over the whole band. The (trial,) of the deepest dip
    may be a lone fault: they show no gusts, and no dip counts for over 4 sigma in a test."""
    _, width = np.unique(scores.width, return_inverse=True)
    squares = np.where(significance < 0, significance, 0).astype(float) ** 2
    weight = (squares > 0) / np.maximum(1, _OVERLAP * scores.filters[:, 1])
    n, mean_square, clipped = (
        _pool(weight * each, width) for each in (1, squares, squares.clip(max=_CLIP_SIGMAS**2))
    )
    n = n.clip(min=1)
    sigmas = _chi_square_sigmas(clipped / n / _THERMAL_VARIANCE, n)
    # Once the observation is known to be restless, less will do for each level and width.
    is_high = sigmas > (_LIKELY_SIGMAS if sigmas.max() > _CLEAR_SIGMAS else np.inf)
    is_high[-1] = False  # what a curving sky does to wide filters says little of narrow ones
    # A floor may widen the dips alone, so the peaks have an equal say, short of any pulse's height.
    peaks = np.where(significance > 0, significance, 0).clip(max=_CLIP_SIGMAS)
    n_peaks, peak_squares = (_pool((peaks > 0) * each, width) for each in (1, peaks**2))
    both = np.sqrt(mean_square / n * peak_squares / n_peaks.clip(min=1))
    variances = np.where(is_high, both.clip(min=1), 1)
    best = variances.argmax(axis=0)[None]
    variance, degrees = (
        np.take_along_axis(each, best, 0)[0]
        for each in (variances, np.where(is_high, n + _PRIOR_DEGREES, np.inf))
    )
    gusts = _measure_gusts(squares / variance[:, width], weight * ~in_deepest_dip)[:, None]
    degrees = np.minimum(degrees, gusts).clip(min=_FEWEST_DEGREES)
    return Tails(np.sqrt(variance * (1 - 2 / gusts)), degrees, width)


def _pool(values: NDArray[np.float64], width: NDArray[np.intp]) -> NDArray[np.float64]:
    """(3, level, width) sums of (level, trial): of a width, of it and narrower ones, and of all."""
    sums = np.array([np.bincount(width, row, 1) for row in values])
    return np.array([sums, sums.cumsum(axis=1), sums.sum(axis=1, keepdims=True) + 0 * sums])


def _measure_gusts(squares: NDArray, weight: NDArray) -> NDArray[np.float64]:
    """(level,) the degrees of freedom, 4 + 6 / (kurtosis - 3); infinite unless that is clear."""
    n = weight.sum(axis=1).clip(min=1)
    kurtosis = (
        np.sum(weight * squares**2, 1) / n / (np.sum(weight * squares, 1) / n).clip(min=1) ** 2
    )
    is_clear = kurtosis - 3 > _GUST_SIGMAS * np.sqrt(24 / n)
    return np.where(is_clear, 4 + 6 / (kurtosis - 3).clip(min=1e-9), np.inf)


def _chi_square_sigmas(mean_square: NDArray, n: NDArray) -> NDArray[np.float64]:
    """The mean square of n standard normal values, as a normal deviate (Wilson and Hilferty)."""
    return (np.cbrt(mean_square) - 1 + 2 / (9 * n)) / np.sqrt(2 / (9 * n))
