"""Recognise an emitter near the array or at its horizon."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.localise.fringes import Fringes, phasor
from triflare.localise.imaging import Imager
from triflare.localise.support import alignment, antenna_phasors, log_chance_aligned
from triflare.localise.tones import Tone, measure_tones
from triflare.localise.wavefronts import Wavefront, search_wavefronts
from triflare.simulate.geometry import ground_positions_m

_MIN_ANTENNAS = 8
_HORIZON_DEG = 5.0
_NEAR_FIELD_M = 1e5  # well below the ionosphere, which also bends wavefronts
_MIN_CURVATURE_RAD = 1.0  # rms phase about the best plane
_MIN_ALIGNMENT = 0.7
_FIELD_ALIGNMENT = 0.7  # of the emitter's; no direction in the field may do better


def find_emitter(
    fringes: Fringes, antenna_xyz_m: NDArray[np.float64], radius: float, max_chance: float
) -> str:
    """Where the candidate comes from, if that is clearly not the sky; otherwise empty."""
    if len(antenna_xyz_m) < _MIN_ANTENNAS or np.isnan(antenna_xyz_m).any():
        return ""
    ground_m = ground_positions_m(antenna_xyz_m)
    ground_m -= np.median(ground_m, axis=0)
    tones = measure_tones(fringes, np.linalg.norm(ground_m, axis=1).max())
    in_field = cache(lambda index: _alignment_in_field(tones[index], fringes, radius))
    best_alignment, remark = np.zeros(len(tones)), ""
    for wavefront in search_wavefronts(tones, ground_m):
        for index, tone in enumerate(tones):
            turns = wavefront.path_m * tone.freq_hz / SPEED_OF_LIGHT_M_S
            residual = tone.phasors * phasor(-turns)
            fit = alignment(residual)
            if (
                fit < max(_MIN_ALIGNMENT, best_alignment[index])
                or best_alignment[index + 1 :].any()
            ):
                continue
            log_chance = log_chance_aligned(residual)[0] + wavefront.log_trials
            if log_chance < np.log(max_chance / len(tones)):
                best_alignment[index] = fit
                remark = _describe(wavefront, tone, ground_m)
                if remark and in_field(index) > _FIELD_ALIGNMENT * fit:
                    remark = ""
    return remark


def _describe(wavefront: Wavefront, tone: Tone, ground_m: NDArray[np.float64]) -> str:
    """Empty if the wavefront could be that of a source on the sky, outside the field."""
    weight = np.abs(tone.phasors)
    plane = np.column_stack([np.ones(len(ground_m)), ground_m[:, :2]]) * weight[:, None]
    path_m = (
        wavefront.path_m - np.sin(np.radians(wavefront.elevation_deg)) * ground_m[:, 2]
    ) * weight
    bend_m = np.linalg.norm(path_m - plane @ np.linalg.lstsq(plane, path_m)[0])
    curved = 2 * np.pi * bend_m * tone.freq_hz / SPEED_OF_LIGHT_M_S > _MIN_CURVATURE_RAD
    bearing = f"at azimuth {wavefront.azimuth_deg:.0f}°"
    if curved and wavefront.distance_m < _NEAR_FIELD_M:
        return f"the wavefront is curved: an emitter {wavefront.distance_m / 1e3:.2g} km away, {bearing}"
    return f"it comes from the horizon, {bearing}" if wavefront.elevation_deg < _HORIZON_DEG else ""


def _alignment_in_field(tone: Tone, fringes: Fringes, radius: float) -> float:
    """The best that a plane wave from within the field does."""
    first, second = antenna_pairs(len(tone.phasors))
    band = fringes.variance.argmax(axis=0)
    uvw = fringes.uvw[band, np.arange(len(band))] * (tone.freq_hz / fringes.freq_hz[band])[:, None]
    values = (tone.phasors[first].conj() * tone.phasors[second]).astype(np.complex64)
    placed = fringes.variance.any(axis=0)
    single = Fringes(
        (values * phasor(-uvw[:, 2]) * placed)[None],
        placed[None].astype(np.float32),
        uvw[None],
        np.array([tone.freq_hz]),
        np.zeros(1),
    )
    peaks = Imager(single, radius).find_peaks()
    return max(
        (alignment(antenna_phasors(single.toward(peak.offset).values[0])) for peak in peaks),
        default=0.0,
    )
