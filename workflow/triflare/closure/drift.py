"""Closure sums in a scan of two steps, where no time filter can remove the steady sky's drift."""

import numpy as np
from numpy.typing import NDArray

_TRACY_WIDOM_MEAN = -1.8  # of a noise matrix's top eigenvalue; see `eigenvalue_score`


def discount_drift(sums: NDArray[np.float32], n_antennas: int) -> NDArray[np.float32]:
    """`closure_sums` (3, 2) of the two trials, D and -D, as triangle sums that allow for drift.

    A pulse gives D one large eigenvalue, and a moving source one of each sign. So the top
    eigenvalue e of the other trial measures noise and drift alone. The triangle sum is divided by
    (e / e0)^3, where e0 = (2 - 1.8 / n^(2/3)) sqrt(2 power / n) is what noise gives n antennas.
    """
    triangles, power, eigenvalues = sums
    in_noise = (2 + _TRACY_WIDOM_MEAN * n_antennas ** (-2 / 3)) * np.sqrt(2 * power / n_antennas)
    rise = np.maximum(eigenvalues[::-1] / np.where(in_noise > 0, in_noise, np.inf), 1)
    return np.array([triangles / rise**3, power, np.zeros(2)], np.float32)
