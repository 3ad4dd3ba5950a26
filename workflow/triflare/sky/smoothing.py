"""Smooth many noisy series at once, as far as their common spectrum shows that they vary."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_ROUNDS = 6
_BEYOND_CHANCE = 2.0  # sigmas by which a mode's power must exceed that of noise


def wiener_smooth(
    series: NDArray[np.floating],
    variance: NDArray[np.floating],
    *,
    max_rms: float = np.inf,
    free_modes: int = 0,
) -> NDArray[np.float64]:
    """Filter (sample, item) series whose samples have a noise `variance`, (item,).

    Each series is expanded in orthonormal polynomials. Mode k is scaled by P_k / (P_k + variance),
    where P_k is the most likely power of that mode over all items, but no more than a series of
    `max_rms` can have. The first `free_modes` pass unchanged.
    """
    basis, precision = _polynomials(len(series)), 1 / np.maximum(variance, 1e-30)
    modes = basis.T @ series
    excess = modes**2 * precision - 1
    power = np.zeros((len(modes), 1))
    for _ in range(_ROUNDS):
        weight = precision / (1 + power * precision) ** 2
        total = np.maximum((weight * precision).sum(axis=1, keepdims=True), 1e-300)
        power = ((weight * excess).sum(axis=1, keepdims=True) / total).clip(min=0)
    power *= power * np.sqrt(np.sum(precision**2) / 2) > _BEYOND_CHANCE
    passed = np.minimum(power, len(series) * max_rms**2) * precision
    return basis @ (
        modes * np.where(np.arange(len(modes))[:, None] < free_modes, 1, passed / (1 + passed))
    )


@cache
def _polynomials(n_samples: int) -> NDArray[np.float64]:
    """(sample, mode) in order of degree."""
    points = np.linspace(-1, 1, n_samples)
    return np.linalg.qr(np.polynomial.chebyshev.chebvander(points, n_samples - 1))[0]
