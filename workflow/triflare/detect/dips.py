"""Judge peaks and dips by the other dips of their filter, which no source in the sky makes."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.robust import MEDIAN_SIGMAS
from triflare.detect.false_alarms import LOWEST_THRESHOLD

_NEARBY_WIDTHS = 8
_DEEP_SIGMAS = 4.5  # noise gives shallower dips


@kernel
def discount_by_dips(
    significance: NDArray[np.float32], edges: NDArray[np.intp], filters: NDArray[np.int64]
) -> NDArray[np.float32]:
    """(row, trial) with 0 for each peak that is lower than a deep dip nearby, and with the dips in
    units of their own median.

    Where the dip is a fault, or a bright event's ringing, the peak is back once that is taken out.
    Where the sky curves, a wide filter dips all the time, and nothing is to be taken out.
    Row r of `filters` is the TimeFilter of the run of trials edges[r]:edges[r + 1].
    """
    discounted = significance.copy()
    for row, run in np.ndindex(len(significance), len(edges) - 1):
        values = significance[row, edges[run] : edges[run + 1]]
        out, dips = discounted[row, edges[run] : edges[run + 1]], -values[values < 0]
        if not len(dips):
            continue
        usual, deepest = max(np.median(dips) / MEDIAN_SIGMAS, 1), dips.max()
        reach = _NEARBY_WIDTHS * filters[run, 1]
        for trial, value in enumerate(values):
            if value < 0:
                out[trial] = value / usual
            elif LOWEST_THRESHOLD < value < deepest:
                nearby = values[max(trial - reach, 0) : trial + reach + 1]
                out[trial] = 0 if np.any(nearby < -max(value, _DEEP_SIGMAS)) else value
    return discounted
