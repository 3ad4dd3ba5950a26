"""Recognise trials that are raised by something on their flanks.

Only trials of one filter are compared. A bright event inflates the measured noise of each filter
by a different amount, so scores of different filters say little about its true shape.
"""

import numpy as np
from numpy.typing import NDArray

from triflare.core.simd import kernel

# The most that a side lobe reaches, as a share of what causes it:
PEAK_SIDE_LOBE = 0.4
_EDGE_SIDE_LOBE = 0.8  # near the end of a scan, where the straight line is extrapolated
_DIP_SIDE_LOBE = 0.9  # beside a dip, such as a dropout


@kernel
def find_side_lobes(
    scores: NDArray[np.float32], edges: NDArray[np.intp], filters: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """(trial,) whether the best of some (row, trial) scores is explained by a trial on its flanks.

    Row r of `filters` is the TimeFilter of the run of trials edges[r]:edges[r + 1].
    """
    highest, lowest = np.zeros(scores.shape[1]), np.zeros(scores.shape[1])
    for row in scores:
        highest, lowest = np.fmax(highest, row), np.fmin(lowest, row)
    is_lobe = np.zeros(len(highest), np.bool_)
    for run in range(len(edges) - 1):
        _, pulse_bins, flank_bins, bins_after = filters[run]
        start, stop = edges[run], edges[run + 1]
        for trial in range(start, stop if bins_after else start):
            reach = pulse_bins + flank_bins
            near = slice(max(trial - reach, start), min(trial + reach + 1, stop))
            at_edge = min(trial - start, stop - 1 - trial) < flank_bins / 2
            share = _EDGE_SIDE_LOBE if at_edge else PEAK_SIDE_LOBE
            limit = max(share * highest[near].max(), -_DIP_SIDE_LOBE * lowest[near].min())
            is_lobe[trial] = highest[trial] < limit
    return is_lobe
