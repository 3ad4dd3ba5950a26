"""Find the groups that stand out of the band, and the trials that their events reach."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel

# A group this bright is found without averaging. Keeping it out of wider groups and of the sum over
# the band stops narrow-band interference from swamping them.
BRIGHT_GROUP_SCORE = 4.5
MIN_GROUPS_FOR_OUTLIERS = 4
_OUTLIER_RATIO = 5.0  # a broadband spectrum may rise this far above its median
_CORE_SHARE = 0.7  # of the brightest trial nearby; fainter ones are its ringing


@kernel
def find_outliers(scores: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which of (group, trial) are bright, or deep, compared with the rest of the band."""
    medians, judged = np.zeros(scores.shape[1]), np.zeros(scores.shape[1], np.bool_)
    for trial in range(len(medians)):
        band = scores[:, trial]
        if np.any(np.abs(band) > BRIGHT_GROUP_SCORE):
            known = band[~np.isnan(band)]
            medians[trial] = abs(np.sort(known)[len(known) // 2])
            judged[trial] = len(known) >= MIN_GROUPS_FOR_OUTLIERS
    outliers = np.zeros(scores.shape, np.bool_)
    for trial in np.flatnonzero(judged):
        # A broadband pulse may spill into the trials beside it in only part of the band.
        typical = medians[max(trial - 2, 0) : trial + 3].max()
        outliers[:, trial] = np.abs(scores[:, trial]) > outlier_limit(typical)
    return outliers


@kernel
def outlier_limit(typical_score: float) -> float:
    return BRIGHT_GROUP_SCORE + _OUTLIER_RATIO * typical_score


@kernel
def find_contaminated(
    brightness: NDArray[np.float32],
    starts: NDArray[np.int64],
    edges: NDArray[np.intp],
    filters: NDArray[np.int64],
) -> NDArray[np.bool_]:
    """Which of (row, trial) are bright, or read a step of a bright event in their row.

    `brightness` is 0 but for the bright trials. Row r of `filters` is the TimeFilter of the run of
    trials edges[r]:edges[r + 1], and `starts` holds each trial's first step.
    """
    contaminated = brightness > 0
    origin = starts.min()
    for row in range(len(brightness)):
        if not contaminated[row].any():
            continue
        in_event = np.zeros(
            starts.max() - origin + (filters[:, 0] * filters[:, 1]).max() + 1, np.int64
        )
        for run in range(len(edges) - 1):
            bin_steps, pulse_bins, flank_bins, _ = filters[run]
            own, reach = brightness[row, edges[run] : edges[run + 1]], pulse_bins + flank_bins
            for trial in np.flatnonzero(own):
                if own[trial] >= _CORE_SHARE * own[max(trial - reach, 0) : trial + reach + 1].max():
                    start = starts[edges[run] + trial] - origin
                    in_event[start + 1 : start + 1 + bin_steps * pulse_bins] = 1
        n_before = np.cumsum(in_event)
        for run in range(len(edges) - 1):
            bin_steps, pulse_bins, flank_bins, _ = filters[run]
            own_starts = starts[edges[run] : edges[run + 1]] - origin
            first = np.maximum(own_starts - flank_bins * bin_steps, own_starts[0])
            stop = np.minimum(own_starts + flank_bins * bin_steps, own_starts[-1])
            reached = n_before[stop + pulse_bins * bin_steps] > n_before[first]
            contaminated[row, edges[run] : edges[run + 1]] |= reached
    return contaminated
