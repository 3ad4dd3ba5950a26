"""Compare a file's UVW with its antennas' positions and its phase centres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import uvw_axes
from triflare.core.visibilities import EARTH_RAD_S, SECONDS_PER_DAY
from triflare.ingest.frames import uvw_direction
from triflare.ingest.indexed_files import IndexedFile
from triflare.ingest.schedule import Schedule

# Writers differ by 20 arcseconds over aberration and UT1, and clocks by some seconds.
_TOLERANCE_RAD = np.radians(3 / 60)
_SAME_LENGTH = 1e-3


@dataclass(frozen=True)
class UvwCheck:
    sign: int  # 1 if the file's UVW are antenna 2 minus antenna 1, else -1
    wrong_fields: dict[int, float]  # by number: about how far from the centre its w points, in rad


def check_uvw(indexed: IndexedFile, xyz_m: NDArray[np.float64], schedule: Schedule) -> UvwCheck:
    """`xyz_m` is (antenna, 3): the ITRF position of each antenna of the file's row index.

    Writers disagree with their formats on the sign, so the positions decide if they can.

    A baseline b has w = b . s for a centre s. If w was computed for a centre that is an angle a
    away, the median of |w - b . s| / |b| is about a / sqrt(2). Nothing can be told from rows
    whose UVW have another length than b, or no w at all.
    """
    sign = -1 if indexed.header.uvw_reversed else 1
    rows, grid = indexed.row_index.example, schedule.time_grid
    if not len(rows.time_s):
        return UvwCheck(sign, {})
    places = np.searchsorted(indexed.row_index.antennas, [rows.antenna1, rows.antenna2])
    first, second = np.minimum(places, len(xyz_m) - 1)
    baseline_m, mjd = xyz_m[second] - xyz_m[first], rows.time_s / SECONDS_PER_DAY
    step = np.rint(np.interp(rows.time_s, grid.time_s, np.arange(len(grid.time_s)))).astype(int)
    centre_rad = schedule.stated_centre_rad[step]
    sign = uvw_direction(rows.uvw_m, baseline_m, mjd, centre_rad) or sign

    length_m, w_m = np.linalg.norm(baseline_m, axis=1), sign * rows.uvw_m[:, 2]
    tells = abs(np.linalg.norm(rows.uvw_m, axis=1) - length_m) < _SAME_LENGTH * length_m
    tells &= (w_m != 0) & np.isfinite(centre_rad[:, 0])
    wrong = {}
    for field in np.unique(rows.field).tolist():
        own = tells & (rows.field == field)
        if 2 * own.sum() > np.sum(rows.field == field):
            towards = uvw_axes(mjd[own], centre_rad[own])[:, 2]
            miss = abs(w_m[own] - np.sum(baseline_m[own] * towards, axis=1)) / length_m[own]
            angle_rad = float(np.sqrt(2) * np.median(miss))
            # UVW may be those of the start or the end of a step.
            if angle_rad > _TOLERANCE_RAD + EARTH_RAD_S * grid.step_s[step[own]].max():
                wrong[field] = angle_rad
    if 2 * len(wrong) > len(np.unique(rows.field)):  # then so are the fields without an example
        unseen = np.setdiff1d(indexed.row_index.stamps["field"], rows.field).tolist()
        wrong |= dict.fromkeys(unseen, max(wrong.values()))
    return UvwCheck(sign, wrong)
