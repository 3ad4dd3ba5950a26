"""The level of noise, measured so that outliers do not raise it."""

import numpy as np
from numpy.typing import NDArray

MEDIAN_SIGMAS = 0.6745  # the median size of normal noise


def robust_rms(values: NDArray, axis: int | tuple[int, ...] | None = None) -> NDArray:
    """median |x| / 0.6745, for values that scatter about 0."""
    return np.median(np.abs(values), axis=axis) / MEDIAN_SIGMAS
