"""The flux of a placed trigger, and the steady flux at its place."""

from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

from triflare.core.robust import MEDIAN_SIGMAS
from triflare.measure.changes import Curves, measure_changes

_OUTLIER_SIGMAS = 5.0
_MISFIT_SIGMAS = 4.0
_GAIN_ERROR = 0.01  # of the flux, for what the gains do from step to step
_TOP = 0.93  # of a shape's height
_SIDE_LOBE_SIGMAS = 4.0
_EDGE_TRIALS = np.arange(-5, 6)


@dataclass(frozen=True)
class Brightness:
    """Apparent Stokes I in the data's unit, over the sub-bands that show the event."""

    flux: float = nan  # of the pulse's highest step, above the steady level
    flux_error: float = nan
    steady_flux: float = nan  # at its place
    nearby_flux: float = nan  # of the steady sources, each under the envelope of its side lobes
    scatter: float = nan  # the rms of the place's light curve, on the pulse's time scale

    @property
    def is_of_steady_source(self) -> bool:
        """Whether it is on one, and less than doubles it."""
        return self.flux < self.steady_flux


def measure_brightness(
    curves: Curves, pulse: slice, modelled: tuple[float, float], confusion: float = 0.0
) -> Brightness:
    """From one light curve of flux. `modelled` are the steady and the nearby flux that were
    subtracted from it, and `confusion` is the rms of the steady sky's side lobes in it."""
    flux, precision = _weigh(curves, pulse)
    if not precision.any():
        return Brightness()
    peak, error, level = _fit_peak(flux, precision, pulse)
    usual = measure_changes(Curves(*(each * (precision > 0)[:, None] for each in curves)), pulse)
    scatter = float(usual.scatter[0])
    level *= abs(level) > _SIDE_LOBE_SIGMAS * confusion
    steady_flux, nearby_flux = (max(each + level, 0.0) for each in modelled)
    excess = np.fmax(scatter**2 - usual.error[0] ** 2, 0)
    if peak < steady_flux:  # then the scatter is the source's own, and only blurs its level
        excess *= (pulse.stop - pulse.start) / len(flux)
    error = np.sqrt(error**2 + excess + (_GAIN_ERROR * peak) ** 2)
    return Brightness(peak, float(error), steady_flux, nearby_flux, scatter)


def measure_level(curves: Curves, pulse: slice) -> float:
    """That above which `measure_brightness` counts the flux; 0 if it measures none."""
    flux, precision = _weigh(curves, pulse)
    return _fit_peak(flux, precision, pulse)[2] if precision.any() else 0.0


def _weigh(curves: Curves, pulse: slice) -> tuple[NDArray, NDArray]:
    """(step,) the flux and 1 / its variance, which is 0 throughout if the data are too few."""
    weighted, weight, variance = (each[:, 0] for each in curves)
    present = (weight > 0) & (variance > 0)
    if not present[pulse].any() or not np.delete(present, pulse).any():
        return weighted, np.zeros(len(weighted))
    flux = weighted / np.where(present, weight, np.inf)
    precision = weight**2 / np.where(present, variance, np.inf)
    precision *= ~_find_outliers(flux, precision, pulse)
    return flux, precision


def _find_outliers(flux: NDArray, precision: NDArray, pulse: slice) -> NDArray[np.bool_]:
    """Other pulses, and dropouts, which are no part of the steady level."""
    width = pulse.stop - pulse.start
    beside = precision > 0
    beside[max(pulse.start - width // 2, 0) : pulse.stop + width // 2] = False
    if not beside.any():
        return beside
    sigmas = np.abs(flux - np.median(flux[beside])) * np.sqrt(precision)
    return beside & (sigmas > _OUTLIER_SIGMAS * max(np.median(sigmas[beside]) / MEDIAN_SIGMAS, 1))


def _fit_peak(flux: NDArray, precision: NDArray, pulse: slice) -> tuple[float, float, float]:
    """The peak, its error and the level of flux = level + peak x shape.

    The fits of many shapes are averaged by their likelihood, so the error includes the doubt about
    the shape. As far as the highest steps differ from that result, they speak for themselves.
    """
    shapes = _list_shapes(len(flux), pulse)
    share = precision / precision.sum()
    means = shapes @ share
    centred = shapes - means[:, None]
    variances = 1 / (centred**2 @ precision).clip(min=1e-12 * precision.sum())
    peaks = centred @ (flux * precision) * variances
    log_odds = peaks * np.abs(peaks) / variances / 2
    odds = np.exp(log_odds - log_odds.max())
    odds /= odds.sum()
    peak, level = odds @ peaks, flux @ share - odds @ (peaks * means)
    error = np.sqrt(odds @ (variances + (peaks - peak) ** 2))
    shape = odds @ shapes
    residuals = flux - level - peak * shape
    top = precision * (shape >= _TOP * shape[precision > 0].max())
    excess, variance = residuals @ top / top.sum(), 1 / top.sum()
    gain = 1 - variance / max(excess**2, variance)
    peak, error = peak + gain * excess, np.sqrt(error**2 + gain * variance)
    highest = pulse.start + ((flux - level - peak) * np.sqrt(precision))[pulse].argmax()
    if (flux[highest] - level - peak) * np.sqrt(precision[highest]) > _MISFIT_SIGMAS:
        peak, error = flux[highest] - level, np.hypot(error, precision[highest] ** -0.5)
    if np.average(residuals**2 * precision, weights=shape) > _MISFIT_SIGMAS**2:
        beside = np.median(np.delete(flux, pulse)[np.delete(precision, pulse) > 0])
        peak, level = peak + level - beside, beside
    return float(peak), float(error), float(level)


def _list_shapes(n_steps: int, pulse: slice) -> NDArray[np.float64]:
    """(shape, step) top-hats, Gaussians and sudden rises that decay, whose edges at half height
    are about those of the pulse. The highest step of each is 1."""
    hop = max(0.5, (pulse.stop - pulse.start) / 12)
    starts, stops = np.meshgrid(pulse.start + hop * _EDGE_TRIALS, pulse.stop + hop * _EDGE_TRIALS)
    valid = (starts + 1 <= stops) & (starts + 1 <= pulse.stop) & (stops >= pulse.start + 1)
    starts, widths = starts[valid, None], (stops - starts)[valid, None]
    phase = (np.arange(n_steps) + 0.5 - starts) / widths
    shapes = np.vstack(
        [
            (phase >= 0) & (phase < 1),
            np.exp2(-np.minimum(4 * (phase - 0.5) ** 2, 99)),
            np.exp2(-phase.clip(0, 99)) * (phase >= 0),
        ]
    )
    return shapes / shapes.max(axis=1, keepdims=True)
