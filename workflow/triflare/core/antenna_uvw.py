"""Recover each antenna's uvw from those of the baselines."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.baseline_index import row_origin
from triflare.core.baselines import count_antennas
from triflare.core.jit import kernel


def antenna_uvw_m(uvw_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """(step, antenna, 3) whose differences are (step, baseline, 3), skipping NaN and zero rows."""
    n_antennas = count_antennas(uvw_m.shape[1])
    placed_m = np.zeros((len(uvw_m), n_antennas, 3))
    _walk_baselines(np.ascontiguousarray(uvw_m, np.float64), placed_m)
    return placed_m


@kernel
def _walk_baselines(uvw_m: NDArray[np.float64], placed_m: NDArray[np.float64]) -> None:
    n = placed_m.shape[1]
    for step in range(len(uvw_m)):
        waiting = list(range(n))
        reached = waiting[:0]
        while waiting:
            here = reached.pop() if reached else waiting.pop(0)
            for there in waiting.copy():
                i, j = min(here, there), max(here, there)
                row = uvw_m[step, row_origin(i, n) + j]
                if abs(row[0]) + abs(row[1]) + abs(row[2]) > 0:
                    sign = 1.0 if here < there else -1.0
                    for axis in range(3):
                        placed_m[step, there, axis] = placed_m[step, here, axis] + sign * row[axis]
                    waiting.remove(there)
                    reached.append(there)
