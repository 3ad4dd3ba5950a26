"""A time filter that takes out whatever is steady or slow on each baseline, by its own covariance.

A source that a model lacks is a fringe of nearly one rate on a baseline, in every sub-band. So the
power spectrum over fringe rate, averaged over the sub-bands, shows it as an excess over the flat
floor of noise. With E the covariance of that excess and N that of the noise, the filter is
generalised least squares: (E + N)^-1 V = N^-1 (V - E (E + N)^-1 V).
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.special import gammainccinv

from triflare.core.threads import spread_over

_FEWEST_STEPS = 6
_CHANCE = 1e-3  # that noise passes for an excess at one fringe rate
_BASELINES_AT_ONCE = 64
_FILLING_ROUNDS = 3


def remove_fringes(
    values: NDArray[np.complex64], weight: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Subtract E (E + N)^-1 V in place from one scan's (step, band, baseline) values.

    `weight` is one over the variance of a value's real part, and 0 where it is missing. Returns
    (baseline,) the floor of the spectrum, over that which the weights imply.
    """
    if len(values) < _FEWEST_STEPS:
        return np.ones(values.shape[2], np.float32)
    floors = spread_over(
        lambda some: _remove(values[..., some].T, weight[..., some].T),
        values.shape[2],
        _BASELINES_AT_ONCE,
    )
    return np.concatenate(floors, dtype=np.float32)


def _remove(values: NDArray[np.complex64], weight: NDArray[np.float32]) -> NDArray[np.float32]:
    """Both are (baseline, band, step)."""
    n_steps = values.shape[2]
    weight = np.ascontiguousarray(weight)
    best = weight.max(axis=2, keepdims=True)
    scale = np.sqrt(best / 2)
    presence = weight / np.where(best > 0, best, 1)
    whitened = np.ascontiguousarray(values) * scale
    mean = np.sum(whitened * presence, 2, keepdims=True) / presence.sum(2, keepdims=True).clip(
        min=1
    )
    n_bands = np.maximum(np.count_nonzero(best, axis=(1, 2)), 1)[:, None]
    window = np.hanning(n_steps + 2)[1:-1].astype(np.float32)
    filled = mean + (whitened - mean) * np.sqrt(presence)
    transform = fft.fft(filled * window, 2 * n_steps).view(np.float32)
    power = np.einsum("bsf,bsf->bf", transform, transform).reshape(len(values), -1, 2).sum(axis=2)
    power /= n_bands * np.sum(window**2)
    step_presence = presence.sum(axis=1) / n_bands
    floor = np.median(power, axis=1, keepdims=True) * n_bands / gammainccinv(n_bands, 0.5) + 1e-30
    excess = np.where(power > floor * gammainccinv(n_bands, _CHANCE) / n_bands, power - floor, 0)
    with_noise = np.count_nonzero(presence, axis=1) / n_bands  # whitened, whatever its weight
    floor = floor[:, 0] / np.maximum(with_noise @ window**2 / np.sum(window**2), 1e-3)
    leaky = np.flatnonzero(excess.any(axis=1))
    if len(leaky):
        lags = fft.ifft(excess[leaky] / floor[leaky, None])
        covariance = lags[:, np.subtract.outer(np.arange(n_steps), np.arange(n_steps))]
        noise = 1 / np.maximum(step_presence[leaky], 1e-6)
        total = covariance + noise[:, None] * np.eye(n_steps)
        smoother = np.linalg.solve(total, covariance).conj().astype(np.complex64)
        known = np.minimum(presence[leaky] * noise[:, None], 1).astype(np.float32)
        slow, whitened = mean[leaky], whitened[leaky]
        for _ in range(_FILLING_ROUNDS if known.min() < 0.9 else 1):
            slow = (slow + known * (whitened - slow)) @ smoother
        values[leaky] -= (
            slow / np.where(scale[leaky] > 0, scale[leaky], np.inf) * (weight[leaky] > 0)
        )
    # A floor that is only measured roughly would add noise to the weights.
    return np.where(np.abs(np.log(floor)) * np.sqrt(n_bands[:, 0] * n_steps) > 6, floor, 1)
