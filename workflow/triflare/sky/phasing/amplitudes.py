"""The amplitudes of the antennas' gains, from the power on their baselines."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs, to_matrix

_N_STEPS, _ORDER = 16, 4
_MOST_MISFIT = 0.3  # rms of the log; noise alone gives 0.22


def measure_amplitudes(
    data: NDArray[np.complex64], weight: NDArray[np.float32]
) -> NDArray[np.float32]:
    """(antenna,) a, with a median of 1, such that the rms of (step, baseline) goes as a[i] a[j].

    The rms is the noise's, from high-order differences in time, since a resolved source does not
    change that. Where fast, bright fringes spoil the fit, it is that of the data themselves.
    """
    middle = slice(max(len(data) - _N_STEPS, 0) // 2, (len(data) + _N_STEPS) // 2)
    samples = np.where(weight[middle] > 0, data[middle], np.nan)
    logs, misfit = _fit_antennas(np.diff(samples, _ORDER, axis=0))
    if misfit > _MOST_MISFIT:
        logs, _ = _fit_antennas(samples)
    return np.exp(logs).astype(np.float32)


def _fit_antennas(samples: NDArray[np.complex64]) -> tuple[NDArray[np.float64], float]:
    """(antenna,) log amplitudes by least squares, and the rms misfit. NaN marks missing samples."""
    valid = np.isfinite(samples)
    power = np.sum(np.where(valid, np.abs(samples), 0) ** 2, axis=0, dtype=float)
    known = power > 0
    log_rms = np.log(np.where(known, power / np.maximum(valid.sum(axis=0), 1), 1)) / 2
    pairs = to_matrix(known.astype(float))
    count = pairs.sum(axis=1)
    if not known.any():
        return count, np.inf
    logs = np.linalg.solve(pairs + np.diag(count + 1e-6), to_matrix(log_rms).sum(axis=1))
    first, second = antenna_pairs(len(logs))
    misfit = np.std((log_rms - logs[first] - logs[second])[known])
    return np.where(count > 0, logs - np.median(logs[count > 0]), 0), float(misfit)
