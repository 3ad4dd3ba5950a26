"""Give a trigger a position, where its phases support one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import SkyImage
from triflare.core.geometry import (
    direction_of,
    direction_to_radec_deg,
    half_power_radius_rad,
    radec_deg_to_direction,
    tangent_axes,
)
from triflare.core.visibilities import EARTH_RAD_S, Setup
from triflare.measure.fitting import Fit, fit_peak, position_error_rad
from triflare.measure.fringes import Fringes
from triflare.measure.imaging import Imager, Peak, transform
from triflare.measure.settings import LocaliseSettings
from triflare.measure.support import alignment, antenna_phasors, chance_of_fit, explained_share

_HALF_POWER_RADII = 2  # searched by default: to about the primary beam's first null
_WIDEST_FIELD_RAD = np.radians(75)
_CHEAP_PIXELS = 512  # a compact array looks past its field, for a source that a grating lobe mimics
_FIRST_PEAKS = 3
_MIN_EXPLAINED = 0.5  # antenna phases 30 degrees rms off the plane wave leave this much
_MAX_ERROR = 0.1  # of the field's radius
_KNOWN_ALIGNMENT = 0.95  # only a grating lobe fits as well, and a known source has none
_ABERRATION = 1e-4  # by which it and the file's frame may change the angle from the phase centre
_NEAR_FIELD_M = 1e5  # well below the ionosphere, which also bends wavefronts
_BENT_RAD = 1.0  # rms phase about the best plane
_IONOSPHERE_RAD_HZ = 5.0 * 150e6  # the most that it bends one by, times the frequency
_IMAGE_PIXELS = 65
_IMAGE_PIXEL_RAD = 0.5  # rms phase over the baselines


ORIGINS = ("unknown", "field", "outside", "near", "horizon", "moving")
IN_FIELD = "it images to one point in the field"


@dataclass(frozen=True)
class Location:
    """Where a trigger comes from. Positions are ICRS, and NaN if not known."""

    ra_deg: float = nan
    dec_deg: float = nan
    error_deg: float = nan
    remark: str = ""  # the origin in words, or why it is unknown
    origin: str = "unknown"  # one of ORIGINS; "outside" is on the sky, but not in the field
    body: str = ""  # "the Sun", "the Moon" or "Jupiter", if it is at the place of one
    rate_deg_s: float = nan  # of a moving source
    motion_sigmas: float = nan  # how clearly it does move

    @property
    def vetoed(self) -> bool:
        """Whether it is no source on the sky."""
        return self.origin in ("near", "horizon", "moving")

    def moving(self, rate_rad_s: float, sigmas: float, *, at_least: bool = False) -> "Location":
        """The same place, as that of a source which moves."""
        rate_deg_s = float(np.degrees(rate_rad_s))
        rate = f"{'at least ' * at_least}{rate_deg_s:.2g}° a second"
        remark = f"it moves across the sky by {rate}, as a satellite or an aircraft does"
        return replace(
            self, remark=remark, origin="moving", rate_deg_s=rate_deg_s, motion_sigmas=float(sigmas)
        )


class SourceFit(NamedTuple):
    direction: NDArray[np.float64]  # (3,) l, m and n
    error_rad: float
    has_rival: bool  # another peak that fits as well, and widens the error


class NoPositionError(Exception):
    """Says why."""


def search_radius(setup: Setup, settings: LocaliseSettings) -> float:
    """As a direction cosine. With no dish size, most of the sky."""
    beam_rad = _HALF_POWER_RADII * half_power_radius_rad(setup.freq_hz[0], setup.dish_diameter_m)
    return np.sin(np.fmin(np.radians(settings.field_radius_deg) or beam_rad, _WIDEST_FIELD_RAD))


def find_source(
    fringes: Fringes, radius: float, settings: LocaliseSettings, *, look_beyond: bool = True
) -> SourceFit:
    """Image the field and fit its peaks. Raises NoPositionError.

    Most triggers have no position, so rivals are sought only once the highest peaks promise one.
    """
    imager = Imager(fringes)
    _require_support(_fit_peaks(fringes, imager.find_peaks(radius, _FIRST_PEAKS)), settings)
    wide = imager.reach(_CHEAP_PIXELS) if look_beyond else radius
    searched = max(min(wide, np.sin(_WIDEST_FIELD_RAD)), radius)
    return _judge(_fit_peaks(fringes, imager.find_peaks(searched)), radius, settings)


def refit_known_source(
    fringes: Fringes,
    centre_rad: NDArray[np.float64],
    known: Sequence[Location],
    radius: float,
    settings: LocaliseSettings,
) -> tuple[int, SourceFit] | None:
    """Which known position the trigger is at, if any, and its own fit there. Makes no image."""
    offsets = {}
    for index, each in enumerate(known):
        direction = radec_deg_to_direction(each.ra_deg, each.dec_deg, centre_rad)
        if direction[2] > 0 and np.hypot(*direction[:2]) <= radius:
            offsets[index] = direction[:2]
    if not offsets:
        return None
    best = max(offsets, key=lambda index: fringes.toward(offsets[index]).significance)
    fit = fit_peak(fringes, offsets[best])
    if alignment(antenna_phasors(fit.fringes.values.sum(axis=0))) < _KNOWN_ALIGNMENT:
        return None
    try:
        return best, _judge([fit], radius, settings)
    except NoPositionError:
        return None


def place(
    fit: SourceFit, centre_rad: NDArray[np.float64], radius: float, unsure_s: float
) -> Location:
    """The error grows by the angle from the centre x the Earth's rotation in `unsure_s`."""
    if np.isnan(centre_rad).any():
        return Location(remark="the file gives no phase centre")
    chord = np.linalg.norm(fit.direction - (0, 0, 1))
    error_rad = np.hypot(fit.error_rad, chord * EARTH_RAD_S * unsure_s)
    remark, origin = IN_FIELD, "field"
    if fit.direction[2] < 0 or np.hypot(*fit.direction[:2]) > radius:
        angle_deg = np.degrees(2 * np.arcsin(min(chord / 2, 1)))
        remark, origin = f"it is outside the field, {angle_deg:.3g}° from its centre", "outside"
        error_rad = np.hypot(error_rad, chord * _ABERRATION)
        if error_rad > _MAX_ERROR * chord:
            return Location(remark="it is outside the field", origin=origin)
    ra_deg, dec_deg = direction_to_radec_deg(fit.direction, centre_rad)
    return Location(ra_deg, dec_deg, float(np.degrees(error_rad)), remark, origin)


def image_source(fringes: Fringes, centre_rad: NDArray[np.float64], source: Location) -> SkyImage:
    """A small dirty image about a position, in sigmas."""
    fit = fit_peak(fringes, radec_deg_to_direction(source.ra_deg, source.dec_deg, centre_rad)[:2])
    return close_up(fit.fringes, centre_rad, source, fit.slopes.max())


def close_up(
    phased: Fringes, centre_rad: NDArray[np.float64], source: Location, slope: float
) -> SkyImage:
    """Of fringes phased to the source. `slope` is their rms phase for each radian moved."""
    axes = tangent_axes(*np.radians([source.ra_deg, source.dec_deg])) @ tangent_axes(*centre_rad).T
    pixel_rad = _IMAGE_PIXEL_RAD / slope
    uv = phased.uvw.reshape(-1, 3) @ axes[:2].T
    image = transform(phased.values.ravel(), uv, pixel_rad, _IMAGE_PIXELS)
    return SkyImage(image / np.float32(phased.sigma), float(np.degrees(pixel_rad)))


def describe_curvature(bend_rad: float, distance_m: float, freq_hz: float) -> str:
    """Empty if a source on the sky could give that wavefront."""
    if bend_rad > max(_BENT_RAD, _IONOSPHERE_RAD_HZ / freq_hz * (distance_m > _NEAR_FIELD_M)):
        return f"its wavefront is curved: an emitter {float(f'{distance_m / 1e3:.3g}'):g} km away"
    return ""


def _fit_peaks(fringes: Fringes, peaks: list[Peak]) -> list[Fit]:
    fits = (fit_peak(fringes, peak.offset) for peak in peaks)
    return sorted(fits, key=lambda fit: -fit.fringes.significance)


def _require_support(fits: list[Fit], settings: LocaliseSettings) -> None:
    if not fits or chance_of_fit(fits[0]) > settings.max_chance:
        raise NoPositionError(
            "no direction in the field fits the phases beyond chance: the data are uncalibrated, "
            "the antennas too few, or the source elsewhere"
        )


def _judge(fits: list[Fit], radius: float, settings: LocaliseSettings) -> SourceFit:
    """The first and best of the fits, if it passes every test."""
    _require_support(fits, settings)
    best, floor_rad = fits[0], np.radians(settings.phase_floor_deg)
    if explained_share(best.fringes) < _MIN_EXPLAINED:
        raise NoPositionError("the image's peak holds too little of the event")
    error_rad = position_error_rad(best, fits[1:], floor_rad)
    if error_rad > _MAX_ERROR * radius:
        raise NoPositionError("directions far apart fit the phases equally well")
    has_rival = error_rad > position_error_rad(best, [], floor_rad)
    return SourceFit(direction_of(best.offset), error_rad, has_rival)
