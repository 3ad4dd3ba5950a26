"""How like one distant point a placed trigger is."""

from dataclasses import dataclass
from math import inf, nan

import numpy as np
from numpy.typing import NDArray

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.baselines import antenna_pairs, to_matrix
from triflare.core.geometry import axes_about
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.measure.fringes import Fringes, phasor

_ALLOWED_SIGMAS = 2.0  # of the power that the point leaves
_BEND_SPACING_RAD = 0.5
_BENDS_RAD = _BEND_SPACING_RAD * np.arange(-4, 25)


@dataclass(frozen=True)
class Focus:
    """The scatters are over the antennas, with thermal noise taken out."""

    snr: float = nan  # of the point source, against thermal noise
    explained: float = nan  # the share of the event's power that it holds
    unevenness: float = nan  # the rms of the amplitudes, over their mean
    phase_scatter_rad: float = nan
    antenna_error: float = nan  # what thermal noise gives to each of those two
    bend_rad: float = nan  # the wavefront's rms phase about a plane; above 0 if the source is near
    bend_sigmas: float = nan  # by which the sphere fits better than the plane
    distance_m: float = nan  # to the sphere's centre


def measure_focus(phased: Fringes, direction: NDArray[np.float64]) -> Focus:
    """Of fringes that are phased to a (3,) direction in their uvw frame."""
    values, variance = phased.values.sum(axis=0, dtype=complex), phased.variance.sum(0, dtype=float)
    present = variance > 0
    if present.sum() < 3 or not values.real.sum() > 0:
        return Focus()
    snr, amplitude = phased.significance, values.real.sum() / variance.sum()
    misfit = values - amplitude * variance
    freedom = 2 * present.sum()
    left = 2 * np.sum(np.abs(misfit[present]) ** 2 / variance[present]) - freedom
    left = max(left - _ALLOWED_SIGMAS * np.sqrt(2 * freedom), 0)
    sums, weights = (to_matrix(each).sum(axis=1) for each in (misfit, variance))
    sums, weights = sums[weights > 0] / amplitude, weights[weights > 0]
    noise = len(weights) / (2 * amplitude**2 * weights.sum())
    unevenness, phase_scatter = (
        np.sqrt(max(np.sum(part**2 / weights) / weights.sum() - noise, 0))
        for part in (sums.real, sums.imag)
    )
    scatters = unevenness, phase_scatter, np.sqrt(noise)
    bend = _fit_sphere(phased, values, variance, direction)
    return Focus(*map(float, (snr, snr**2 / (snr**2 + left), *scatters, *bend)))


def _fit_sphere(
    phased: Fringes, values: NDArray, variance: NDArray, direction: NDArray[np.float64]
) -> tuple[float, float, float]:
    """A source at the distance R adds the phase -pi (r_j^2 - r_i^2) / (wavelength R), where r is
    an antenna's distance from the line of sight. What a shift of the source can mimic is left out.
    """
    band = phased.variance.sum(axis=1).argmax()
    freq_hz = np.average(phased.freq_hz, weights=phased.variance.sum(axis=1, dtype=float))
    across_m = phased.uvw[band] @ axes_about(direction)[:2].T
    across_m *= SPEED_OF_LIGHT_M_S / phased.freq_hz[band]
    antennas_m = antenna_uvw_m(np.pad(across_m, ((0, 0), (0, 1)))[None])[0]
    first, second = antenna_pairs(len(antennas_m))
    squares, root = np.sum(antennas_m**2, axis=1), np.sqrt(variance / variance.sum())
    sag = -np.pi * freq_hz / SPEED_OF_LIGHT_M_S * (squares[second] - squares[first])
    sag -= across_m @ np.linalg.lstsq(across_m * root[:, None], sag * root)[0]
    rms = np.linalg.norm(sag * root)
    if not rms > 1e-6:
        return nan, nan, nan
    turns = sag / (2 * np.pi * rms)
    bend = max(_BENDS_RAD, key=lambda each: np.vdot(phasor(each * turns), values).real)
    straightened = values * phasor(-bend * turns)
    move = straightened.imag @ sag / rms / straightened.real.sum()
    bend += np.clip(move, -_BEND_SPACING_RAD, _BEND_SPACING_RAD)
    gain = (np.vdot(phasor(bend * turns), values).real / phased.sigma) ** 2 - phased.significance**2
    return bend, np.sqrt(max(gain, 0)), rms / bend if bend > 0 else inf
