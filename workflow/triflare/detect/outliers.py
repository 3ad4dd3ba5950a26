"""Find the groups that stand out of the band."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel

_BRIGHT_SCORE = 4.5  # a group this bright is found without averaging
MIN_GROUPS_FOR_OUTLIERS = 4
_OUTLIER_RATIO = 5.0  # a broadband spectrum may rise this far above its median


@kernel
def find_outliers(scores: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which of (group, trial) are bright, or deep, compared with the rest of the band."""
    medians, judged = np.zeros(scores.shape[1]), np.zeros(scores.shape[1], np.bool_)
    for trial in range(len(medians)):
        band = scores[:, trial]
        if np.any(np.abs(band) > _BRIGHT_SCORE):
            known = band[~np.isnan(band)]
            medians[trial] = abs(np.sort(known)[len(known) // 2])
            judged[trial] = len(known) >= MIN_GROUPS_FOR_OUTLIERS
    outliers = np.zeros(scores.shape, np.bool_)
    for trial in np.flatnonzero(judged):
        # A broadband pulse may spill into the trials beside it in only part of the band.
        typical = medians[max(trial - 2, 0) : trial + 3].max()
        outliers[:, trial] = np.abs(scores[:, trial]) > _BRIGHT_SCORE + _OUTLIER_RATIO * typical
    return outliers
