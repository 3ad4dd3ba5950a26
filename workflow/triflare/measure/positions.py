"""Give each transient a position where its phases support one, or else try the veto."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import Candidate, SearchResult, SkyImage
from triflare.core.geometry import offset_to_radec_deg, tangent_axes
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, Setup
from triflare.measure.fitting import Fit, fit_peak, position_error_rad
from triflare.measure.fringes import Fringes
from triflare.measure.imaging import Imager, transform
from triflare.measure.settings import LocaliseSettings
from triflare.measure.support import chance_of_fit, explained_share
from triflare.measure.veto import find_emitter

_WIDEST_FIELD_RAD = np.radians(75)
_CHEAP_PIXELS = 512  # a compact array looks past its field, for a source that a grating lobe mimics
_MIN_EXPLAINED = 0.5  # antenna phases 30 degrees rms off the plane wave leave this much
_MAX_ERROR = 0.1  # of the field's radius
_EARTH_TURNS_RAD_S = 7.292e-5
_IMAGE_PIXELS = 65
_IMAGE_PIXEL_RAD = 0.5  # rms phase over the baselines


class _NoPositionError(Exception):
    """Says why."""


def localise_candidates(
    result: SearchResult, settings: LocaliseSettings, *, threads: int = 1
) -> SearchResult:
    with ThreadPoolExecutor(threads) as pool:
        located = pool.map(lambda each: _localise(each, result.setup, settings), result.candidates)
        return replace(result, candidates=tuple(located))


def field_radius(setup: Setup, settings: LocaliseSettings) -> float:
    """As a direction cosine. With no dish size, most of the sky."""
    beam_rad = SPEED_OF_LIGHT_M_S / setup.freq_hz[0] / setup.dish_diameter_m
    return np.sin(np.fmin(np.radians(settings.field_radius_deg) or beam_rad, _WIDEST_FIELD_RAD))


def _localise(candidate: Candidate, setup: Setup, settings: LocaliseSettings) -> Candidate:
    if candidate.evidence is None:
        return candidate
    if candidate.label != "transient":
        return replace(candidate, remark=candidate.remark or "only transients are imaged")
    fringes, centre_rad = Fringes.of(candidate.evidence, setup), candidate.evidence.phase_centre_rad
    if not fringes.variance.any():
        return replace(candidate, remark="the file gives no baseline coordinates")
    radius = field_radius(setup, settings)
    try:
        fit, error_rad = _find_source(fringes, radius, settings)
    except _NoPositionError as reason:
        emitter = settings.veto and find_emitter(
            fringes, setup.antenna_xyz_m, radius, settings.max_chance
        )
        return (
            candidate.overruled("rfi", emitter)
            if emitter
            else replace(candidate, remark=str(reason))
        )
    if np.isnan(centre_rad).any():
        return replace(candidate, remark="the file gives no phase centre")
    # The array turns about the phase centre in the time by which the event's centre is unsure.
    unsure_s = np.sqrt(candidate.width_s * np.median(setup.step_s) / 12)
    error_rad = np.hypot(error_rad, np.hypot(*fit.offset) * _EARTH_TURNS_RAD_S * unsure_s)
    ra_deg, dec_deg = offset_to_radec_deg(fit.offset, centre_rad)
    axes = tangent_axes(*np.radians([ra_deg, dec_deg])) @ tangent_axes(*centre_rad).T
    return replace(
        candidate,
        ra_deg=ra_deg,
        dec_deg=dec_deg,
        position_error_deg=float(np.degrees(error_rad)),
        image=_close_up(fit, axes[:2]),
    )


def _find_source(fringes: Fringes, radius: float, settings: LocaliseSettings) -> tuple[Fit, float]:
    imager = Imager(fringes)
    searched = np.clip(imager.reach(_CHEAP_PIXELS), radius, np.sin(_WIDEST_FIELD_RAD))
    fits = [fit_peak(fringes, peak.offset) for peak in imager.find_peaks(searched)]
    fits.sort(key=lambda fit: -fit.fringes.significance)
    if not fits or chance_of_fit(fits[0]) > settings.max_chance:
        raise _NoPositionError(
            "no direction in the field fits the phases beyond chance: the data are uncalibrated, "
            "the antennas too few, or the source elsewhere"
        )
    if explained_share(fits[0].fringes) < _MIN_EXPLAINED:
        raise _NoPositionError("the image's peak holds too little of the event")
    error_rad = position_error_rad(fits[0], fits[1:], np.radians(settings.phase_floor_deg))
    if error_rad > _MAX_ERROR * radius:
        raise _NoPositionError("directions far apart fit the phases equally well")
    if np.hypot(*fits[0].offset) > radius:
        raise _NoPositionError("the direction that fits best is outside the field")
    return fits[0], error_rad


def _close_up(fit: Fit, east_and_north: NDArray[np.float64]) -> SkyImage:
    """`east_and_north` (2, 3) are the directions at the source, in the uvw frame."""
    fringes, pixel_rad = fit.fringes, _IMAGE_PIXEL_RAD / fit.slopes.max()
    uv = fringes.uvw.reshape(-1, 3) @ east_and_north.T
    image = transform(fringes.values.ravel(), uv, pixel_rad, _IMAGE_PIXELS)
    return SkyImage(image / np.float32(fringes.sigma), float(np.degrees(pixel_rad)))
