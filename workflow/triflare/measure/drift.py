"""Recognise a peak of the image search that drifts while it lasts."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import axes_about, direction_of
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.detect.image_triggers import ImageTrigger
from triflare.imaging.field_images import FieldImages
from triflare.imaging.field_search import near
from triflare.imaging.product import StoredImages
from triflare.imaging.trials import Trial
from triflare.measure.fitting import fit_peak, measure_misfit
from triflare.measure.image_fringes import phase_trial
from triflare.measure.motion import SLOWEST_RAD_S
from triflare.measure.positions import Location

_CLEAR_SIGMAS = 5.0
_HALF_SIGMAS = 4.0  # that half of a pulse needs to have a place


def follow_drift(
    images: StoredImages,
    field: FieldImages,
    trigger: ImageTrigger,
    location: Location,
) -> Location:
    """As `moving` if the peak of the pulse's second half is clearly not that of its first."""
    trial, half = trigger.trial, trigger.trial.width // 2
    if not half:
        return location
    halves = trial._replace(width=half), trial._replace(start=trial.stop - half, width=half)
    fringes = [phase_trial(images, field, trigger.offset, each) for each in halves]
    if not all(each.variance.any() for each in fringes):
        return location
    axes = axes_about(direction_of(trigger.offset))
    fits = [fit_peak(replace(each, uvw=each.uvw @ axes.T), np.zeros(2)) for each in fringes]
    first, second = (_follow_flare(field, trigger.offset, each) for each in halves)
    move = (
        fits[1].offset - fits[0].offset + (direction_of(second) - direction_of(first)) @ axes[:2].T
    )
    uv = fringes[0].uvw.reshape(-1, 3) @ axes[:2].T
    turn_rad = (
        2 * np.pi * np.sqrt(np.average((uv @ move) ** 2, weights=fringes[0].variance.ravel()))
    )
    heights = np.array([fit.fringes.significance for fit in fits])
    at_rest = np.array([each.significance for each in fringes])
    heights, at_rest = np.array([heights, at_rest]) * trigger.significance / trigger.thermal_snr
    if heights.min() < _HALF_SIGMAS:
        return location
    # Restless gains tilt the wavefront too, but only as far as they scatter the antennas about it.
    misfits = np.array([measure_misfit(fit.fringes) for fit in fits])
    thermal = np.array([fit.fringes.significance for fit in fits])
    sigmas = turn_rad / np.sqrt(np.sum(np.maximum(misfits / thermal**2, heights**-2)))
    if np.array_equal(first, second):  # far from its peak the beam is no parabola
        sigmas = min(sigmas, np.sqrt(max(heights @ heights - at_rest @ at_rest, 0)))
    mjd = images.setup.mjd[field.steps[[each.start for each in halves]]]
    rate_rad_s = np.hypot(*move) / np.ptp(mjd) / SECONDS_PER_DAY
    is_moving = sigmas > _CLEAR_SIGMAS and rate_rad_s > SLOWEST_RAD_S
    return location.moving(rate_rad_s, sigmas) if is_moving else location


def _follow_flare(field: FieldImages, offset: NDArray, trial: Trial) -> NDArray[np.float64]:
    """(2,) the offset, moved as far as a flare at that place was followed during a trial."""
    is_here, moved, total = near(field, offset, trial), np.zeros(2), 1e-300
    for chunk, own, _ in field.overlaps(range(trial.start, trial.stop)):
        for flare in (each for each in chunk.flares if is_here(each.offset)):
            flux = np.abs(flare.flux[own].sum(axis=1, dtype=float))
            moved, total = moved + flux @ flare.shift[own], total + flux.sum()
    return offset + moved / total
