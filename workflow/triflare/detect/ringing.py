"""Recognise ringing: trials that are raised by something on their filter's flanks.

Trials are compared within one filter. A bright event inflates the measured noise of each filter
by a different amount, so scores of different filters say little about its true shape.
"""

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel

# The most that ringing reaches, as a share of what causes it:
PEAK_RINGING = 0.4
_EDGE_RINGING = 0.8  # beside a gap or the end of a scan, where the straight line is extrapolated
_DIP_RINGING = 0.9  # beside a dip, such as a dropout


@kernel
def find_ringing(
    scores: NDArray[np.float32],
    starts: NDArray[np.int64],
    edges: NDArray[np.intp],
    filters: NDArray[np.int64],
) -> NDArray[np.bool_]:
    """(trial,) whether the best of some (row, trial) scores is explained by a trial on its flanks.

    Row r of `filters` is the TimeFilter of the run of trials edges[r]:edges[r + 1]. Runs are in
    order of width, and `starts` holds each trial's first step.
    """
    highest = lowest = np.full(len(starts), np.nan, np.float32)
    for row in scores:
        highest, lowest = np.fmax(highest, row), np.fmin(lowest, row)
    one_step = np.full(starts.max() + 1, np.nan, np.float32)  # the narrowest filter's lowest
    is_ringing = np.zeros(len(starts), np.bool_)
    for run in range(len(edges) - 1):
        bin_steps, pulse_bins, flank_bins, bins_after = filters[run]
        first, stop, reach = edges[run], edges[run + 1], pulse_bins + flank_bins
        if bins_after == 0:  # one difference has no ringing but the pulse's own fall
            continue
        if pulse_bins == 1:
            one_step[starts[first:stop]] = lowest[first:stop]
        for trial in first + np.flatnonzero(highest[first:stop] > 1):
            near = slice(max(trial - reach, first), min(trial + reach + 1, stop))
            start, width, flank = starts[trial], pulse_bins * bin_steps, flank_bins * bin_steps
            before = one_step[max(start - flank, starts[first]) : start]
            after = one_step[start + width : min(start + flank, starts[stop - 1]) + width]
            shorter = min(np.sum(~np.isnan(before)), np.sum(~np.isnan(after)))
            share = _EDGE_RINGING if shorter < flank / 2 else PEAK_RINGING
            dip = np.nanmin(lowest[near])
            if shorter < flank:
                # A short dip weighs more on a cut flank than in this filter's own trials.
                for value in np.concatenate((before, after)):
                    dip = np.fmin(dip, value)
            limit = max(share * np.nanmax(highest[near]), -_DIP_RINGING * dip)
            is_ringing[trial] = highest[trial] < limit
    return is_ringing
