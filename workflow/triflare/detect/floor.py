"""Remove what the steady sky adds to a run of scores.

A moving source leaks through a symmetric filter as a lasting, positive closure product. A pulse
has to stand above that floor, by more than the floor's own uncertainty.
"""

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.detect.tuning import ClosureTuning

_HALF_WINDOW = 16  # trials that overlap by at most half
_MIN_TRIALS = 3
_ENOUGH_TRIALS = 11  # that a pulse does not set its own floor
_MEDIAN_VARIANCE = 1.57  # of n standard normal values, times n
_QUARTILE_RANGE = 1.349  # of standard normal values
_MIN_TRIALS_FOR_SCATTER = 8
_SCATTER_TOLERANCE = 2.5  # times 1 / sqrt(n)
_VERY_BRIGHT_SIGMAS = 15.0
# Steady sources beat against each other, so the floor wanders by a share of itself, and few trials
# may miss its top by a further share, times 1 / sqrt(n).
_FLOOR_WANDER = 0.1
_FLOOR_ERROR = 0.4


def remove_floors(
    scores: NDArray[np.float32],
    edges: NDArray[np.intp],
    filters: NDArray[np.int64],
    tuning: ClosureTuning = ClosureTuning(),
) -> NDArray[np.float32]:
    """(score - floor) / scatter, all (row, trial), but 0 between 0 and the floor.

    Only a score below 0 is a dip; at the ends of a scan it is normal to be below the floor. A very
    bright event raises the scatter itself, and is not held to that.
    """
    if not tuning.removes_floor:
        return scores
    floor, error, scatter = _measure_floors(scores, edges, filters)
    scatter = np.minimum(scatter, tuning.max_scatter_rise * error)
    excess = scores - np.minimum(floor, np.maximum(scores, 0))
    size = np.abs(excess)
    return np.copysign(np.maximum(size / scatter, size / error - _VERY_BRIGHT_SIGMAS), excess)


@kernel
def _measure_floors(
    scores: NDArray[np.float32], edges: NDArray[np.intp], filters: NDArray[np.int64]
) -> NDArray[np.float32]:
    """(3, row, trial) the results of `_measure_floor` along each row of (row, trial).

    Row r of `filters` is the TimeFilter of the run of trials edges[r]:edges[r + 1].
    """
    results = np.empty((3, *scores.shape), np.float32)
    for row in range(len(scores)):
        for run in range(len(edges) - 1):
            trials = slice(edges[run], edges[run + 1])
            _follow_floor(scores[row, trials], filters[run], results[:, row, trials])
    return results


@kernel
def _follow_floor(scores: NDArray[np.float32], time_filter: NDArray, results: NDArray) -> None:
    """Fill in the (3, trial) results of one run.

    Trials near the ends lack part of a flank, which lowers their floor, so as few of them as
    possible set it.
    """
    _, pulse_bins, flank_bins, _ = time_filter
    skip = max(1, pulse_bins // 2)
    # In a short scan the narrowest filter risks a low floor, for nothing else finds a pulse there.
    least_margin = 2 if pulse_bins == 1 else (3 * flank_bins + 3) // 4
    margin = max((len(scores) - _ENOUGH_TRIALS * skip) // 2, least_margin)
    margin = max(0, min(margin, flank_bins, (len(scores) - 1 - (_MIN_TRIALS - 1) * skip) // 2))
    inner = scores[margin : len(scores) - margin : skip]
    length = min(2 * _HALF_WINDOW + 1, len(inner))
    ordered = np.empty(length, np.float32)
    count = stop = 0
    for trial in range(len(scores)):
        while stop < min(max((trial - margin) // skip + _HALF_WINDOW + 1, length), len(inner)):
            if stop >= length:
                count = _remove(ordered, count, inner[stop - length])
            count = _insert(ordered, count, inner[stop])
            stop += 1
        results[0, trial], results[1, trial], results[2, trial] = _measure_floor(ordered[:count])


@kernel
def _measure_floor(ordered: NDArray[np.float32]) -> tuple[float, float, float]:
    """The floor under some sorted scores, the scatter that it implies, and that which they show.
    These keep their values in noise, 0, 1 and 1, unless the scores give good reason."""
    count = len(ordered)
    if count < _MIN_TRIALS:
        return 0.0, 1.0, 1.0
    median = max(0.0, (ordered[(count - 1) // 2] + ordered[count // 2]) / 2)
    median_variance = _MEDIAN_VARIANCE / count
    belief = median**2 / (median**2 + median_variance)
    wander = (_FLOOR_WANDER + _FLOOR_ERROR / np.sqrt(count)) * median
    error = scatter = np.sqrt(1 + belief * median_variance + wander**2)
    if count >= _MIN_TRIALS_FOR_SCATTER:
        low, middle, high = ordered[count // 4], ordered[count // 2], ordered[-1 - count // 4]
        # A bright pulse's ringing widens the lower half alone.
        measured = min(high - low, 3 * (high - middle)) / _QUARTILE_RANGE
        if measured > 1 + _SCATTER_TOLERANCE / np.sqrt(count):
            scatter = max(measured, scatter)
    return belief * median, error, scatter


@kernel
def _insert(ordered: NDArray[np.float32], count: int, value: float) -> int:
    if np.isnan(value):
        return count
    index = count
    while index and ordered[index - 1] > value:
        ordered[index] = ordered[index - 1]
        index -= 1
    ordered[index] = value
    return count + 1


@kernel
def _remove(ordered: NDArray[np.float32], count: int, value: float) -> int:
    if np.isnan(value):
        return count
    for index in range(count - 1):
        if ordered[index] >= value:
            ordered[index] = ordered[index + 1]
    return count - 1
