"""Pulse shapes. Each has a peak of 1 and is above half of that from -0.5 to 0.5."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

_LN2 = np.log(2)
# The paper's flare rises by 8, 4, 2 and 1 in four equal intervals, then falls by the same.
_SHARK_FIN = np.cumsum([0, 8, 4, 2, 1, -8, -4, -2]) / 15

Times = NDArray[np.float64]


def _top_hat(time: Times) -> Times:
    return np.clip(time, -0.5, 0.5)


def _gaussian(time: Times) -> Times:
    return np.sqrt(np.pi / _LN2) / 4 * erf(2 * np.sqrt(_LN2) * time)


def _shark_fin(time: Times) -> Times:
    return np.interp(time, np.arange(len(_SHARK_FIN)) / 4 - 0.5, np.cumsum(_SHARK_FIN) / 4)


def _exponential(time: Times) -> Times:
    """A sudden rise and an exponential decay."""
    return -np.exp(-_LN2 * np.maximum(time + 0.5, 0)) / _LN2


# The integral of each shape over time, which is in widths from the centre.
SHAPES: dict[str, Callable[[Times], Times]] = {
    "top_hat": _top_hat,
    "gaussian": _gaussian,
    "shark_fin": _shark_fin,
    "exponential": _exponential,
}
