"""Say which injected event, of any kind, each row of a search comes from."""

from collections.abc import Sequence

import erfa
import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import Candidate
from triflare.core.geometry import tangent_axes, track_uvw_m
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S, Setup
from triflare.inject.backdrop import Backdrop, thermal_snr
from triflare.inject.events import Emission, Event
from triflare.inject.kinds import KINDS
from triflare.inject.sky_events import DriftingBurst
from triflare.inject.transients import Transient

_BEAMS, _ERRORS = 2.0, 3.0
_FEWEST_VOTES = 3
_WARP = 0.1  # of a frame's shift: how far that may differ from place to place
_OUTSIDE_RADII = 2.5
_CLOSURE_SNR = (
    1.8  # times the root of the antennas: a fainter pulse gives no row without a position
)


def find_causes(
    backdrop: Backdrop, events: Sequence[Event], rows: Sequence[Candidate], *, raw: bool = False
) -> list[Event | None]:
    """For each row, the event at its time, in its band and, if both have one, at its position.

    Of several, a placed pulse comes first, then the brief event whose band is most like the row's,
    and then one that lasts. Solved phases of `raw` data may shift all positions alike; a shift on
    which three pulses agree is taken out.
    """
    if not (rows and events):
        return [None] * len(rows)
    setup = backdrop.setup
    likeness = np.array([[_likeness(setup, row, event) for event in events] for row in rows])
    offsets = np.array([_offset_of(setup, row) for row in rows])
    places = np.array([e.offset if isinstance(e, Transient) else (np.nan, np.nan) for e in events])
    apart = np.where(likeness[..., None] > 0, offsets[:, None] - places, np.nan)
    near_rad = np.full(len(rows), _BEAMS * beam_rad(setup))
    if raw and (shift := _common_shift(apart, near_rad[0])) is not None:
        offsets, apart, near_rad = (
            offsets - shift,
            apart - shift,
            near_rad + _WARP * np.hypot(*shift),
        )
    else:
        near_rad += _ERRORS * np.radians([row.position_error_deg for row in rows])
    misses = np.linalg.norm(apart, axis=2) / near_rad[:, None]
    snrs = [
        thermal_snr(setup, backdrop.noise, e) if isinstance(e, Transient) else 0 for e in events
    ]
    steady = np.reshape([source.offset for source in backdrop.sources], (-1, 2))
    outside = np.sin(np.radians(min(_OUTSIDE_RADII * backdrop.radius_deg, 55)))

    def rank(row: int, index: int) -> float:
        event, offset = events[index], offsets[row]
        if not likeness[row, index]:
            return 0
        if np.isfinite(offset).all():
            if isinstance(event, Transient):
                can_be = rows[row].significance < 2 * snrs[index] + _ERRORS
                return 4 - misses[row, index] if misses[row, index] < 1 and can_be else 0
            if event.kind == "outside_burst" and np.hypot(*offset) < outside:
                return 0
            if event.kind == "scintillation":
                return 2.5 * np.any(np.hypot(*(steady - offset).T) < near_rad[row])
        elif isinstance(event, Transient):
            if snrs[index] < _CLOSURE_SNR * np.sqrt(setup.n_antennas):
                return 0
            if np.any(misses[:, index] < 1):  # another row has it already
                return 0.25
        return 0.5 if KINDS[event.kind].lasts else 1 + likeness[row, index]

    ranks = np.array(
        [[rank(row, index) for index in range(len(events))] for row in range(len(rows))]
    )
    return [events[each.argmax()] if each.any() else None for each in ranks]


def beam_rad(setup: Setup) -> float:
    """The FWHM of a naturally weighted image's peak, from its curvature."""
    u_m, v_m, _ = track_uvw_m(setup.select_steps(slice(0, 1)))[0].T
    wavelengths = np.hypot(u_m, v_m) * setup.freq_hz.mean() / SPEED_OF_LIGHT_M_S
    return float(np.sqrt(np.log(2) * 4 / np.mean(wavelengths**2)) / np.pi)


def _likeness(setup: Setup, row: Candidate, event: Event) -> float:
    """From 0, if they are apart in time or frequency, to 1 if both agree."""
    step_s = float(np.interp(row.mjd, setup.mjd, setup.step_s))
    reach_s = event.width_s * (0.5 if event.shape == "top_hat" else 1.5) + row.width_s / 2 + step_s
    if isinstance(event, DriftingBurst):
        reach_s += abs((event.freq_hi_hz - event.freq_lo_hz) / event.drift_hz_s) / 2
    elif not isinstance(event, Emission):  # a dip or a step shows on its flanks
        reach_s += row.width_s + 2 * step_s
    apart_s = abs(row.mjd - event.mjd) * SECONDS_PER_DAY
    lows = row.freq_lo_mhz * 1e6, max(event.freq_lo_hz, setup.edges_hz[0, 0])
    highs = row.freq_hi_mhz * 1e6, min(event.freq_hi_hz, setup.edges_hz[1, -1])
    shared = (min(highs) - max(lows)) / (max(highs) - min(lows))
    if event.kind.endswith("_bursts"):  # each in a narrow band of its own
        shared = max(1 - shared, 0.01)
    return shared * (1 - apart_s / reach_s / 2) if apart_s <= reach_s and shared > 1e-6 else 0.0


def _offset_of(setup: Setup, row: Candidate) -> NDArray[np.float64]:
    """(2,) direction cosines; NaN without a position."""
    if np.isnan(row.ra_deg):
        return np.full(2, np.nan)
    centre_rad = setup.phase_centre_rad[np.abs(setup.mjd - row.mjd).argmin()]
    return tangent_axes(*centre_rad)[:2] @ erfa.s2c(*np.radians([row.ra_deg, row.dec_deg]))


def _common_shift(apart: NDArray[np.float64], near_rad: float) -> NDArray[np.float64] | None:
    """Of (row, event, 2) differences in position, that on which most events agree."""
    known = np.isfinite(apart).all(axis=2)
    shifts, event = apart[known], np.nonzero(known)[1]
    distances = np.linalg.norm(shifts[:, None] - shifts, axis=2)
    agree = distances <= near_rad + _WARP * np.linalg.norm(shifts, axis=1, keepdims=True)
    votes = np.array([len(set(event[each])) for each in agree])
    if votes.max(initial=0) < _FEWEST_VOTES:
        return None
    best = np.lexsort((np.sum(distances * agree, axis=1), -votes))[0]
    return np.median(shifts[agree[best]], axis=0)
