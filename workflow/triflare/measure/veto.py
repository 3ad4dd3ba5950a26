"""Recognise an emitter near the array or at its horizon."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.geometry import ground_positions_m
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.measure.fringes import Fringes, phasor
from triflare.measure.imaging import Imager
from triflare.measure.positions import Location
from triflare.measure.settings import LocaliseSettings
from triflare.measure.support import alignment, antenna_phasors, log_chance_aligned
from triflare.measure.tones import Tone, measure_tones
from triflare.measure.wavefronts import Wavefront, search_wavefronts

_MIN_ANTENNAS = 8  # fewer cannot rule out chance
_HORIZON_DEG = 5.0
_NEAR_FIELD_M = 1e5  # well below the ionosphere, which also bends wavefronts
_MIN_CURVATURE_RAD = 1.0  # rms phase about the best plane
_MIN_ALIGNMENT = 0.7
_LEAD_OVER_FIELD = 0.15  # in alignment
_EVEN_SCATTER = 0.6  # of the amplitudes, over their mean


class Emitter(NamedTuple):
    wavefront: Wavefront
    location: Location


class EmitterSearch:
    """Looks for what a trigger comes from, if that is clearly not the sky."""

    def __init__(
        self,
        fringes: Fringes,
        antenna_xyz_m: NDArray[np.float64],
        radius: float,
        settings: LocaliseSettings,
    ) -> None:
        self._fringes, self._xyz_m = fringes, antenna_xyz_m
        self._radius, self._max_chance = radius, settings.max_chance
        enough = len(antenna_xyz_m) >= _MIN_ANTENNAS and np.isfinite(antenna_xyz_m).all()
        self._possible = settings.veto and enough

    def search(self) -> Emitter | None:
        """In all directions and at all distances."""
        if not self._possible:
            return None
        return self._judge(list(search_wavefronts(self._tones, self._ground_m)))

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
        tones = self._tones
        for tone in reversed(tones):
            fit, wavefront = _best_beyond_chance(tone, wavefronts, self._max_chance / len(tones))
            if wavefront is None:
                continue
            location = _describe(wavefront, tone, self._ground_m)
            is_beat, is_inside = tone is not tones[-1], wavefront.distance_m < self._extent_m
            # Uncalibrated cables that run out from a hub delay a beat as an emitter there would.
            if not location or is_beat and is_inside and _evenly_received(tone):
                return None
            if fit > _alignment_in_field(tone, self._fringes, self._radius) + _LEAD_OVER_FIELD:
                return Emitter(wavefront, location)
        return None


def _best_beyond_chance(
    tone: Tone, wavefronts: list[Wavefront], max_chance: float
) -> tuple[float, Wavefront | None]:
    best_fit, best = _MIN_ALIGNMENT, None
    for wavefront in reversed(wavefronts):
        residual = tone.phasors * phasor(-wavefront.path_m * tone.freq_hz / SPEED_OF_LIGHT_M_S)
        fit = alignment(residual)
        if fit > best_fit:
            log_chance = log_chance_aligned(residual)[0] + wavefront.log_trials
            if log_chance < np.log(max_chance):
                best_fit, best = fit, wavefront
    return best_fit, best


def _evenly_received(tone: Tone) -> bool:
    amplitudes = np.abs(tone.phasors)[np.abs(tone.phasors) > 1e-9]
    return bool(amplitudes.std() < _EVEN_SCATTER * amplitudes.mean())


def _describe(wavefront: Wavefront, tone: Tone, ground_m: NDArray[np.float64]) -> Location | None:
    """None if the wavefront could be that of a source on the sky, outside the field."""
    weight = np.abs(tone.phasors)
    plane = np.column_stack([np.ones(len(ground_m)), ground_m[:, :2]]) * weight[:, None]
    level_m = wavefront.path_m - np.sin(np.radians(wavefront.elevation_deg)) * ground_m[:, 2]
    bend_m = np.linalg.norm(level_m * weight - plane @ np.linalg.lstsq(plane, level_m * weight)[0])
    curved = 2 * np.pi * bend_m * tone.freq_hz / SPEED_OF_LIGHT_M_S > _MIN_CURVATURE_RAD
    bearing = f"at azimuth {wavefront.azimuth_deg:.0f}°"
    if curved and wavefront.distance_m < _NEAR_FIELD_M:
        distance_km = wavefront.distance_m / 1e3
        remark = f"its wavefront is curved: an emitter {distance_km:.2f} km away, {bearing}"
        return Location(remark=remark, origin="near")
    if wavefront.elevation_deg < _HORIZON_DEG:
        return Location(remark=f"it comes from the horizon, {bearing}", origin="horizon")
    return None


def _alignment_in_field(tone: Tone, fringes: Fringes, radius: float) -> float:
    """The best that a plane wave from within the field does."""
    first, second = antenna_pairs(len(tone.phasors))
    band = fringes.variance.argmax(axis=0)
    uvw = fringes.uvw[band, np.arange(len(band))] * (tone.freq_hz / fringes.freq_hz[band])[:, None]
    values = (tone.phasors[first].conj() * tone.phasors[second]).astype(np.complex64)
    placed = fringes.variance.sum(axis=0) > 0
    single = Fringes(
        (values * phasor(-uvw[:, 2]) * placed)[None],
        placed[None].astype(np.float32),
        uvw[None],
        np.array([tone.freq_hz]),
        np.zeros(1),
    )
    peaks = Imager(single).find_peaks(radius)
    return max(
        (alignment(antenna_phasors(single.toward(peak.offset).values[0])) for peak in peaks),
        default=0.0,
    )
