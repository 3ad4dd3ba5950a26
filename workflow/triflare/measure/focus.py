"""How like one distant point a placed trigger is."""

from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np
from numpy.typing import NDArray

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.baselines import antenna_pairs, to_matrix
from triflare.core.geometry import axes_about
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.measure.fringes import Fringes, phasor
from triflare.measure.positions import Location, describe_curvature

_CLEAR_SIGMAS = 5.0
_ALLOWED_SIGMAS = 2.0  # of the power that the point leaves
_NEWTON_STEPS = 3
_BEND_SPACING_RAD = 0.5
_BENDS_RAD = _BEND_SPACING_RAD * np.arange(25)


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


def judge_curvature(location: Location, focus: Focus, freq_hz: float) -> Location:
    """The location, as `near` if a sphere fits far better than the sky can explain."""
    is_clear = focus.bend_sigmas > max(_CLEAR_SIGMAS, focus.snr / 2)
    if is_clear and (remark := describe_curvature(focus.bend_rad, focus.distance_m, freq_hz)):
        return replace(location, remark=remark, origin="near")
    return location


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
    squares = np.sum((antennas_m - np.median(antennas_m, axis=0)) ** 2, axis=1)
    root = np.sqrt(variance / variance.sum())
    sag = -np.pi * freq_hz / SPEED_OF_LIGHT_M_S * (squares[second] - squares[first])
    pure = sag - across_m @ np.linalg.lstsq(across_m * root[:, None], sag * root)[0]
    rms = np.linalg.norm(pure * root)
    if not rms > 1e-6:
        return nan, nan, nan

    def straighten(phase: NDArray[np.float64]) -> NDArray[np.complex128]:
        return values * phasor(-phase / (2 * np.pi))

    def climb(phase: NDArray, terms: NDArray, used: NDArray) -> tuple[NDArray, NDArray]:
        """Newton steps in the (baseline, term) terms of the phase; and how far each has moved."""
        scaled, moved = terms * (root * used)[:, None], np.zeros(terms.shape[1])
        inverse = np.linalg.pinv(scaled.T @ scaled, hermitian=True) * np.sum((root * used) ** 2)
        for _ in range(_NEWTON_STEPS):
            left = straighten(phase + terms @ moved) * used
            move = inverse @ (left.imag @ terms) / (np.abs(left.sum()) + 1e-30)
            moved += move / max(np.linalg.norm(scaled @ move) / _BEND_SPACING_RAD, 1)
        return phase + terms @ moved, moved

    # A slightly curved wave has its peak where the whole array sees it. A strongly curved one is
    # followed outward from where the array's core does.
    lengths = np.hypot(*across_m.T)
    in_core, _ = climb(0 * sag, across_m, lengths <= np.median(lengths[variance > 0]))
    trials = ((bend, in_core + bend / rms * sag) for bend in _BENDS_RAD)
    starts = (0.0, 0 * sag), max(trials, key=lambda trial: straighten(trial[1]).real.sum())
    fits = [
        (bend, *climb(phase, np.column_stack([pure / rms, across_m]), variance > 0))
        for bend, phase in starts
    ]
    bend, phase, moved = max(fits, key=lambda fit: straighten(fit[1]).real.sum())
    bend += moved[0]
    gain = (straighten(phase).real.sum() / phased.sigma) ** 2 - phased.significance**2
    return bend, np.sqrt(max(gain, 0)), rms / bend if bend > 0 else inf
