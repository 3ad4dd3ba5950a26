"""The one baseline order: (0, 1), (0, 2), ... (1, 2), ..., with no autocorrelations."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray


def count_baselines(n_antennas: int) -> int:
    return n_antennas * (n_antennas - 1) // 2


def count_antennas(n_baselines: int) -> int:
    return (1 + math.isqrt(1 + 8 * n_baselines)) // 2


@cache
def antenna_pairs(n_antennas: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first and the second antenna of each baseline, both (baseline,)."""
    first, second = np.triu_indices(n_antennas, 1)
    first.flags.writeable = second.flags.writeable = False
    return first, second


def baseline_gains(gains: NDArray[np.complexfloating]) -> NDArray[np.complex64]:
    """(..., baseline) conj(g[i]) g[j], from (..., antenna)."""
    first, second = antenna_pairs(gains.shape[-1])
    return np.ascontiguousarray(gains[..., first].conj() * gains[..., second], np.complex64)


def to_matrix(values: NDArray) -> NDArray:
    """Spread (..., baseline) over Hermitian (..., antenna, antenna) with a zero diagonal."""
    n_antennas = count_antennas(values.shape[-1])
    first, second = antenna_pairs(n_antennas)
    matrix = np.zeros((*values.shape[:-1], n_antennas, n_antennas), values.dtype)
    matrix[..., first, second] = values
    matrix[..., second, first] = values.conj()
    return matrix
