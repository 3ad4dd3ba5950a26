"""Climb to a peak of the exact phase sum, and measure how well the phases pin it down."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.core.geometry import axes_about, direction_of
from triflare.measure.fringes import Fringes

_MAX_STEPS = 8
_CONVERGED = 0.1  # of the thermal error
_MAX_STEP_RAD = 0.5  # rms over the baselines
_BLIND = 1e-6  # a line of antennas takes no step across itself
RIVAL_LOG_ODDS = 7.0  # a peak this much less likely than the best is dismissed
_GRATING_LOSS = 0.1  # but never a grating lobe: there may be more of them than were followed


@dataclass(frozen=True)
class Fit:
    offset: NDArray[np.float64]  # (2,) direction cosines
    fringes: Fringes  # phased to it
    # (2,) the rms phase over the baselines for each radian moved along the beam's two axes
    slopes: NDArray[np.float64]


def fit_peak(fringes: Fringes, offset: NDArray[np.float64]) -> Fit:
    """Maximise Re sum V exp(-2 pi i (u l + v m + w (n - 1))), by Gauss-Newton steps from (l, m)."""
    axes = axes_about(direction_of(offset))[:2]
    gradients = fringes.uvw.reshape(-1, 3) @ (2 * np.pi * axes.T)
    phased = fringes.toward(offset)
    weight = phased.variance.ravel() / phased.variance.sum(dtype=float)
    curvature = (gradients.T * weight) @ gradients
    for _ in range(_MAX_STEPS):
        significance = max(phased.significance, 1)
        pull = phased.values.imag.ravel() @ gradients / (significance * phased.sigma)
        step = np.linalg.pinv(curvature, _BLIND) @ pull
        step_rad = np.sqrt(abs(step @ curvature @ step))
        if step_rad * significance < _CONVERGED:
            break
        offset = offset + min(1, _MAX_STEP_RAD / step_rad) * step @ axes[:, :2]
        phased = fringes.toward(offset)
    return Fit(offset, phased, np.sqrt(np.maximum(np.linalg.eigvalsh(curvature), 1e-12)))


def position_error_rad(best: Fit, others: list[Fit], floor_rad: float) -> float:
    """The rms distance from the truth, widened to reach halfway to any peak that fits as well.

    error^2 = (chi^2 / significance^2 + floor^2) sum(slopes^-2), with chi^2 from `measure_misfit`.
    """
    significance = best.fringes.significance
    phase_variance = measure_misfit(best.fringes) / significance**2 + floor_rad**2
    error = np.sqrt(phase_variance * np.sum(best.slopes**-2.0))
    for other in others:
        loss = 1 - (other.fringes.significance / significance) ** 2
        if loss < max(2 * phase_variance * RIVAL_LOG_ODDS, _GRATING_LOSS):
            apart = np.linalg.norm(direction_of(other.offset) - direction_of(best.offset))
            error = max(error, apart / 2)
    return float(error)


def measure_misfit(phased: Fringes) -> float:
    """The reduced chi-square of the antennas' phases about the plane wave, at least 1."""
    weight = to_matrix(phased.variance.sum(axis=0, dtype=float)).sum(axis=0)
    residual = to_matrix(phased.values.sum(axis=0, dtype=complex)).imag.sum(axis=0)
    present = weight > 0
    return max(
        np.sum(2 * residual[present] ** 2 / weight[present]) / max(present.sum() - 3, 1), 1.0
    )
