"""Move a phase centre, before channels are averaged.

Under a centre that drifts, the steady sky's fringes turn from step to step, and a time filter
cannot take them out. So a drift scan is phased to centres that stay still on the sky.
"""

from typing import NamedTuple

import erfa
import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import uvw_axes
from triflare.core.visibilities import EARTH_RAD_S, SPEED_OF_LIGHT_M_S
from triflare.ingest.reader import RawSamples
from triflare.ingest.time_grid import TimeGrid

_WIDEST_DRIFT_RAD = np.radians(15)  # for a beam that is wider, or unknown
_FEWEST_STEPS = 16  # that the time filters get, however fast the sky crosses the beam


class HeldDrift(NamedTuple):
    scan: NDArray[np.int64]  # (step,)
    centre_rad: NDArray[np.float64]  # (step, 2)
    is_drifting: NDArray[np.bool_]  # (step,)


def hold_drift_still(grid: TimeGrid, centre_rad: NDArray[np.float64], beam_rad: float) -> HeldDrift:
    """Cut each drift into scans of about a beam's width, each with its middle step's centre."""
    held_rad, is_drifting = centre_rad.copy(), np.zeros(len(grid.scan), bool)
    is_first = np.append(True, np.diff(grid.scan) != 0)
    for steps in np.split(np.arange(len(grid.scan)), np.flatnonzero(is_first)[1:]):
        own = centre_rad[steps]
        if np.isnan(own).any():
            continue
        path_rad = erfa.seps(*own[:-1].T, *own[1:].T).sum()
        if path_rad <= 1e-3 * EARTH_RAD_S * np.ptp(grid.time_s[steps]):
            continue
        n_beams = np.ceil(path_rad / np.fmin(beam_rad, _WIDEST_DRIFT_RAD))
        for piece in np.array_split(steps, max(1, int(min(n_beams, len(steps) // _FEWEST_STEPS)))):
            held_rad[piece], is_first[piece[0]] = centre_rad[piece[len(piece) // 2]], True
        is_drifting[steps] = True
    return HeldDrift(np.cumsum(is_first) - 1, held_rad, is_drifting)


def turn_uvw(
    mjd: NDArray, old_rad: NDArray, v_angle_rad: NDArray, new_rad: NDArray
) -> NDArray[np.float64]:
    """(step, 3, 3) from UVW of the centres `old_rad` to those of `new_rad`, both (step, 2).

    The old v axis lies `v_angle_rad` east of north, and the new one points north.
    """
    rotation = erfa.rz(v_angle_rad, np.eye(3))
    moves = np.isfinite(old_rad[:, 0]) & (old_rad != new_rad).any(axis=1)
    if moves.any():
        old, new = uvw_axes(mjd[moves], old_rad[moves]), uvw_axes(mjd[moves], new_rad[moves])
        rotation[moves] = new @ old.transpose(0, 2, 1) @ rotation[moves]
    return rotation


def shift_phases(samples: RawSamples, path_m: NDArray, freq_hz: NDArray) -> RawSamples:
    """V exp(-2 pi i path freq / c), where `path_m` (row,) is the new w less the one applied.

    `freq_hz` is (channel,), or (row, channel).
    """
    turns = path_m[:, None] * (freq_hz / SPEED_OF_LIGHT_M_S)
    phase = (-2 * np.pi * (turns - np.rint(turns))).astype(np.float32)[..., None]
    with np.errstate(invalid="ignore", over="ignore"):  # such samples are left out later
        return samples._replace(data=samples.data * (np.cos(phase) + 1j * np.sin(phase)))
