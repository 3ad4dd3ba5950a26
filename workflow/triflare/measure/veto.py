"""Search the whole sky and the ground for what a trigger comes from, if that is not the field."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.geometry import axes_about, direction_of, ground_positions_m
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.measure.fitting import fit_peak, position_error_rad
from triflare.measure.fringes import Fringes, phasor
from triflare.measure.imaging import Imager
from triflare.measure.positions import (
    Location,
    NoPositionError,
    SourceFit,
    describe_curvature,
    find_source,
)
from triflare.measure.settings import LocaliseSettings
from triflare.measure.support import alignment, antenna_phasors, log_chance_aligned
from triflare.measure.tones import Tone, measure_tones
from triflare.measure.wavefronts import Wavefront, search_wavefronts

_MIN_ANTENNAS = 8  # fewer cannot rule out chance
_HORIZON_DEG = 5.0
_MIN_ALIGNMENT = 0.7
_LEAD_OVER_FIELD = (0.97, 1.0), (0.15, 0.03)  # at two alignments, the lead that each needs
_EVEN_SCATTER = 0.6  # of the amplitudes, over their mean
_FIELD_PEAKS = 8
_OTHER_LOBE_RAD = 4.0  # rms phase over the baselines, between two directions
_NO_NOISE = 1e-6  # as a variance, so that the scatter of a tone's phases sets its fit's error
_PATCH_ERRORS, _PATCH_RAD = 10.0, 30.0  # the radius imaged about a tone's direction, and its least


class Emitter(NamedTuple):
    wavefront: Wavefront
    found: Location | SourceFit  # near the ground, or on the sky


class EmitterSearch:
    def __init__(
        self,
        fringes: Fringes,
        antenna_xyz_m: NDArray[np.float64],
        radius: float,
        settings: LocaliseSettings,
    ) -> None:
        self._fringes, self._xyz_m = fringes, antenna_xyz_m
        self._radius, self._settings = radius, settings
        enough = len(antenna_xyz_m) >= _MIN_ANTENNAS and np.isfinite(antenna_xyz_m).all()
        self._possible = settings.veto and enough

    def search(self) -> Emitter | None:
        """In all directions and at all distances."""
        if not (self._possible and self._tones):
            return None
        return self._judge(search_wavefronts(self._tones, self._ground_m))

    def confirm(self, wavefront: Wavefront) -> Emitter | None:
        """Put an earlier trigger's wavefront to the same tests."""
        return self._judge([wavefront]) if self._possible else None

    @cached_property
    def _ground_m(self) -> NDArray[np.float64]:
        """(antenna, 3) east, north and up of the array's core."""
        ground_m = ground_positions_m(self._xyz_m)
        return ground_m - np.median(ground_m, axis=0)

    @cached_property
    def _extent_m(self) -> float:
        return np.linalg.norm(self._ground_m, axis=1).max()

    @cached_property
    def _tones(self) -> list[Tone]:
        return measure_tones(self._fringes, self._extent_m)

    def _judge(self, wavefronts: list[Wavefront]) -> Emitter | None:
        for tone in reversed(self._tones):
            max_chance = self._settings.max_chance / len(self._tones)
            fit, wavefront = _best_beyond_chance(tone, wavefronts, max_chance)
            if wavefront is None:
                continue
            # Uncalibrated cables that run out from a hub delay a beat as an emitter there would.
            if tone.is_beat and wavefront.distance_m < self._extent_m and _evenly_received(tone):
                return None
            single, location = (
                _as_fringes(tone, self._fringes),
                _describe(wavefront, tone, self._ground_m),
            )
            direction = _rotation_to_uvw(single, self._ground_m) @ wavefront.direction
            if not location and direction[2] > 0 and np.hypot(*direction[:2]) <= self._radius:
                return None
            lead = np.interp(fit, *_LEAD_OVER_FIELD)
            if fit > _alignment_in_field(single, self._radius) + lead:
                found = location or self._place(single, direction, wavefront.ambiguity_rad)
                return Emitter(wavefront, found)
        return None

    def _place(self, single: Fringes, direction: NDArray, ambiguity_rad: float) -> SourceFit:
        """Fit a plane wave to a tone, and then to all the phases if they allow it."""
        axes = axes_about(direction)
        fit = fit_peak(single.recentred(axes), np.zeros(2))
        axes = axes_about(direction_of(fit.offset) @ axes)
        floor_rad = np.radians(self._settings.phase_floor_deg)
        error_rad = position_error_rad(fit, [], floor_rad)
        if ambiguity_rad * fit.slopes.min() > _OTHER_LOBE_RAD:
            return SourceFit(axes[2], max(error_rad, ambiguity_rad / 2), has_rival=True)
        fringes = self._fringes.recentred(axes)
        finest_rad = 1 / (fit.slopes.min() * fringes.freq_hz[0] / single.freq_hz[0])
        radius = min(max(_PATCH_ERRORS * error_rad, _PATCH_RAD * finest_rad), 0.5)
        try:
            closer = find_source(fringes, radius, self._settings, look_beyond=False)
        except NoPositionError:
            return SourceFit(axes[2], error_rad, has_rival=True)
        return closer._replace(direction=closer.direction @ axes)


def _best_beyond_chance(
    tone: Tone, wavefronts: list[Wavefront], max_chance: float
) -> tuple[float, Wavefront | None]:
    paths_m = np.array([wavefront.path_m for wavefront in wavefronts])
    residuals = tone.phasors * phasor(-paths_m * tone.freq_hz / SPEED_OF_LIGHT_M_S)
    fits = np.abs(residuals.sum(axis=1)) / np.abs(tone.phasors).sum()
    fewest_trials = np.inf
    for index in np.argsort(-fits)[: np.count_nonzero(fits > _MIN_ALIGNMENT)]:
        if wavefronts[index].log_trials < fewest_trials:  # else a better fit has failed already
            fewest_trials = wavefronts[index].log_trials
            if log_chance_aligned(residuals[index])[0] + fewest_trials < np.log(max_chance):
                return fits[index], wavefronts[index]
    return 0.0, None


def _evenly_received(tone: Tone) -> bool:
    amplitudes = np.abs(tone.phasors)[np.abs(tone.phasors) > 1e-9]
    return bool(amplitudes.std() < _EVEN_SCATTER * amplitudes.mean())


def _describe(wavefront: Wavefront, tone: Tone, ground_m: NDArray[np.float64]) -> Location | None:
    """None if the wavefront could be that of a source on the sky."""
    weight = np.abs(tone.phasors)
    plane = np.column_stack([np.ones(len(ground_m)), ground_m[:, :2]]) * weight[:, None]
    level_m = wavefront.path_m - wavefront.direction[2] * ground_m[:, 2]
    bend_m = np.linalg.norm(level_m * weight - plane @ np.linalg.lstsq(plane, level_m * weight)[0])
    bend_rad = 2 * np.pi * bend_m * tone.freq_hz / SPEED_OF_LIGHT_M_S
    bearing = f"at azimuth {wavefront.azimuth_deg:.0f}°"
    if curved := describe_curvature(bend_rad, wavefront.distance_m, tone.freq_hz):
        return Location(remark=f"{curved}, {bearing}", origin="near")
    if wavefront.elevation_deg < _HORIZON_DEG:
        return Location(remark=f"it comes from the horizon, {bearing}", origin="horizon")
    return None


def _as_fringes(tone: Tone, fringes: Fringes) -> Fringes:
    first, second = antenna_pairs(len(tone.phasors))
    band = fringes.variance.argmax(axis=0)
    uvw = fringes.uvw[band, np.arange(len(band))] * (tone.freq_hz / fringes.freq_hz[band])[:, None]
    values = tone.phasors[first].conj() * tone.phasors[second] * fringes.variance.any(axis=0)
    return Fringes(
        (values.astype(np.complex64) * phasor(-uvw[:, 2]))[None],
        (_NO_NOISE * np.abs(values)).astype(np.float32)[None],
        uvw[None],
        np.array([tone.freq_hz]),
        np.zeros(1),
    )


def _rotation_to_uvw(single: Fringes, ground_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """(3, 3) that turns the baselines on the ground into the file's own uvw."""
    first, second = antenna_pairs(len(ground_m))
    left, _, right = np.linalg.svd(single.uvw[0].T @ (ground_m[second] - ground_m[first]))
    return left * (1, 1, np.linalg.det(left @ right)) @ right


def _alignment_in_field(single: Fringes, radius: float) -> float:
    """The best that a plane wave from within the field does."""
    peaks = Imager(single).find_peaks(radius, _FIELD_PEAKS)
    return max(
        (alignment(antenna_phasors(single.toward(peak.offset).values[0])) for peak in peaks),
        default=0.0,
    )
