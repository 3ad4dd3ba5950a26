"""Name the Sun, the Moon or Jupiter where a trigger is at its place."""

from dataclasses import replace

import erfa
import numpy as np
from numpy.typing import NDArray

from triflare.measure.positions import Location

# How far from its centre each emits, with room for the ephemeris. The Sun's is its corona's.
_RADII_DEG = {"the Sun": 1.0, "the Moon": 0.3, "Jupiter": 0.05}
_ALLOWED_ERRORS = 3.0
_LARGEST_ERROR_DEG = 2.0  # a vaguer position would often fall on one by chance
_JUPITER = 5


def name_body(location: Location, mjd: float, antenna_xyz_m: NDArray[np.float64]) -> Location:
    if location.vetoed or not location.error_deg < _LARGEST_ERROR_DEG:
        return location
    direction = erfa.s2c(*np.radians([location.ra_deg, location.dec_deg]))
    for body, position in find_bodies(mjd, antenna_xyz_m).items():
        apart_deg = np.degrees(erfa.sepp(direction, position))
        if apart_deg < _RADII_DEG[body] + _ALLOWED_ERRORS * location.error_deg:
            return replace(location, body=body, remark=f"it comes from {body}")
    return location


def find_bodies(mjd: float, antenna_xyz_m: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """(3,) ICRS positions in au, as seen from the array: good to about 2 arcminutes."""
    site = erfa.rz(-erfa.era00(erfa.DJM0, mjd), np.eye(3)) @ np.nan_to_num(antenna_xyz_m[0])
    earth = erfa.ufunc.epv00(erfa.DJM0, mjd)[0]["p"]
    jupiter = erfa.ufunc.plan94(erfa.DJM0, mjd, _JUPITER)[0]["p"]
    positions = -earth, erfa.moon98(erfa.DJM0, mjd)["p"], jupiter - earth
    return {body: each - site / erfa.DAU for body, each in zip(_RADII_DEG, positions, strict=True)}
