"""When a source's pulses pass the barycentre of the solar system."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from erfa import DAU, DJM0
from erfa import ufunc as erfa  # the plain ufuncs do not warn about years past the leap seconds
from numpy.typing import NDArray

from triflare.core.candidates import Candidate
from triflare.core.dispersion import delay_s
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S, Setup


class Arrivals(NamedTuple):
    """Distinct pulses in time order, each (pulse,)."""

    time_s: NDArray[np.float64]  # TDB at the barycentre, from MJD 0, at infinite frequency
    width_s: NDArray[np.float64]
    step_s: NDArray[np.float64]


def list_arrivals(
    events: Sequence[tuple[Candidate, Setup]], ra_deg: float, dec_deg: float
) -> Arrivals:
    """Of events that overlap, as when two beams see one pulse, the first that is given counts."""
    dms = [candidate.dm for candidate, _ in events if np.isfinite(candidate.dm)]
    dm = float(np.median(dms)) if dms else 0.0
    rows = np.empty((len(events), 3))
    n_kept = 0
    for candidate, setup in events:
        time_s = arrival_s(candidate.mjd, setup, ra_deg, dec_deg, dm)
        step_s = np.interp(candidate.mjd, setup.mjd, setup.step_s)
        others_s, widths_s, _ = rows[:n_kept].T
        if np.all(abs(others_s - time_s) > (widths_s + candidate.width_s + step_s) / 2):
            rows[n_kept] = time_s, candidate.width_s, step_s
            n_kept += 1
    return Arrivals(*rows[np.argsort(rows[:n_kept, 0])].T)


def arrival_s(mjd: float, setup: Setup, ra_deg: float, dec_deg: float, dm: float) -> float:
    """At the barycentre and infinite frequency, of what reaches the top of the band at `mjd`."""
    time_s = barycentre_s(mjd, ra_deg, dec_deg, _site_m(setup))
    return time_s - float(delay_s(dm, setup.edges_hz.max(), np.inf))


def barycentre_s(mjd: float, ra_deg: float, dec_deg: float, site_m: NDArray[np.float64]) -> float:
    """t_TDB + r . s / c, in seconds from MJD 0, for the telescope at r and the source towards s.

    `mjd` is UTC and `site_m` (3,) is ITRF. It is good to a millisecond.
    """
    tt = erfa.taitt(*erfa.utctai(DJM0, mjd)[:2])[:2]
    tdb_s = ((tt[0] - DJM0) + tt[1]) * SECONDS_PER_DAY + erfa.dtdb(*tt, 0, 0, 0, 0)
    earth_m = erfa.epv00(*tt)[1]["p"] * DAU
    turned_m = erfa.trxp(erfa.c2t00b(*tt, DJM0, mjd, 0, 0), site_m)
    direction = erfa.s2c(*np.radians([ra_deg, dec_deg]))
    return float(tdb_s + (earth_m + turned_m) @ direction / SPEED_OF_LIGHT_M_S)


def _site_m(setup: Setup) -> NDArray[np.float64]:
    known = setup.antenna_xyz_m[np.isfinite(setup.antenna_xyz_m[:, 0])]
    return known.mean(axis=0) if len(known) else np.zeros(3)
