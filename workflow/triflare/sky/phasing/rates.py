"""Place a source by its fringe rates, which steady antenna phases do not change."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter

from triflare.core.baselines import to_matrix
from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.sky.phasing.given import REACH, best_shift, path_gradient
from triflare.sky.phasing.sample import Sample

_MAPPED_BANDS, _MOST_CELLS, _RATES_PER_FRINGE = 12, 41, 4
_SOURCE_SPREAD = 0.8  # rms of each coordinate of a beam's brightest source, in half-power radii
# A quiet ionosphere moves a source by this rms along each axis, times (154 MHz / frequency)^2.
_REFRACTION_RAD, _REFRACTION_HZ, _REFRACTION_S = np.radians(5 / 3600), 154e6, 60.0


def likely_directions(sample: Sample, radius: float, most: int) -> NDArray[np.float64]:
    """(direction, 2), the highest peaks of the sum over baselines of the power at their rates."""
    few = sample.thinned(_MAPPED_BANDS)
    time_s = few.time_s - few.time_s.mean()
    speeds_m_s = np.tensordot(time_s, few.baselines_m, 1) / np.sum(time_s**2)
    reach = min(REACH * radius, 0.9)
    turns_per_m = np.ptp(time_s) * few.freq_hz.mean() / SPEED_OF_LIGHT_M_S
    most_turns = turns_per_m * reach * np.linalg.norm(speeds_m_s, axis=1)
    half = int(np.clip(3 * np.sqrt(np.mean(most_turns**2)), 2, _MOST_CELLS // 2))
    axis = np.linspace(-reach, reach, 2 * half + 1)
    offsets = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    inside = np.linalg.norm(offsets, axis=-1) <= 1.001 * reach

    # Each baseline's power against the turns of a fringe in the stretch, at the mean frequency.
    n_rates = _RATES_PER_FRINGE * len(time_s)
    turns = np.arange(-n_rates // 2, n_rates // 2 + 1) / _RATES_PER_FRINGE
    spectra = np.zeros((len(turns), len(speeds_m_s)), np.float32)
    for values, relative_freq in zip(few.values, few.freq_hz / few.freq_hz.mean(), strict=True):
        waves = np.exp(-2j * np.pi * relative_freq * np.outer(turns, time_s / np.ptp(time_s)))
        spectra += np.sum(np.abs(waves.astype(np.complex64) @ values) ** 2, axis=0)
    spectra -= spectra.mean(axis=0)
    spectra[[0, -1]] = 0  # for rates too fast for the bins
    wanted = from_phase_centre(offsets[inside]) @ speeds_m_s.T * turns_per_m
    rows = np.clip(np.rint((wanted - turns[0]) * _RATES_PER_FRINGE), 0, len(turns) - 1).astype(int)
    power = np.full(inside.shape, -np.inf)
    power[inside] = np.take_along_axis(spectra, rows, axis=0).sum(axis=1)
    peaks = inside & (power == maximum_filter(power, 3))
    return offsets[peaks][np.lexsort((np.sum(offsets[peaks] ** 2, axis=1), -power[peaks]))[:most]]


def fit_rates(
    sample: Sample, offset: NDArray[np.float64], phases: NDArray[np.complex64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The offset that stops the phased source's fringes, and its inverse covariance (2, 2).

    Gains that wander are each antenna's own, so a jackknife over antennas measures them. A source
    that wanders turns the fringes just as a wrong position does, so that is added from a model.
    """
    series = sample.series(offset, phases)
    rad_per_m = 2 * np.pi * sample.freq_hz.mean() / SPEED_OF_LIGHT_M_S
    whole = sample.baselines_m @ path_gradient(offset) * rad_per_m  # (bin, baseline, 2)
    slopes = whole - _weighted_mean(sample, whole)
    shift = best_shift(series.ravel(), slopes.reshape(-1, 2))
    series = series * np.exp(-1j * slopes @ shift)
    curvature = np.einsum("tb,tbi,tbj->ij", series.real, slopes, slopes, optimize=True)
    pulls = to_matrix(np.einsum("tb,tbi->ib", series.imag, slopes)).sum(axis=2)  # (2, antenna)
    n = max(int(pulls.any(axis=0).sum()), 4)
    scatter = pulls @ pulls.T * n / (n - 3)
    responses = np.einsum("tb,tbi,tbj->tij", series.real, slopes, whole, optimize=True)
    lags = (sample.time_s[:, None] - sample.time_s) / _REFRACTION_S
    refraction_rad = _REFRACTION_RAD * (_REFRACTION_HZ / sample.freq_hz.mean()) ** 2
    scatter += refraction_rad**2 * np.einsum(
        "st,sik,tjk->ij", np.exp(-(lags**2)), responses, responses
    )
    return offset + shift, curvature @ np.linalg.pinv(scatter) @ curvature


def within_beam(
    offset: NDArray[np.float64], information: NDArray[np.float64], radius: float
) -> tuple[NDArray[np.float64], float]:
    """The best offset and its rms error, given also that bright sources lie in the beam."""
    covariance = np.linalg.inv(information + np.eye(2) / (_SOURCE_SPREAD * radius) ** 2)
    return covariance @ information @ offset, float(np.sqrt(np.trace(covariance)))


def moved(
    sample: Sample,
    phases: NDArray[np.complex64],
    old: NDArray[np.float64],
    new: NDArray[np.float64],
) -> NDArray[np.complex64]:
    """The phases that put at `new` the source that `phases` put at `old`."""
    path_m = _weighted_mean(sample, sample.antennas_m) @ (
        from_phase_centre(old) - from_phase_centre(new)
    )
    turns = np.outer(sample.freq_hz / SPEED_OF_LIGHT_M_S, path_m)
    return phases * np.exp(2j * np.pi * turns[:, None]).astype(np.complex64)


def _weighted_mean(sample: Sample, series: NDArray[np.float64]) -> NDArray[np.float64]:
    """Over the bins, which are the first axis, as they count in a sum over time."""
    return np.average(series, axis=0, weights=sample.bin_weights)
