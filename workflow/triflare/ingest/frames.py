"""Directions on the sky: from a file's frame to ICRS, with no table to download."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from erfa import ufunc as erfa  # the plain ufuncs do not warn about years past the leap seconds
from numpy.typing import ArrayLike, NDArray

from triflare.core.geometry import tangent_axes
from triflare.core.visibilities import EARTH_RAD_S

MJD_ZERO_JD = 2_400_000.5
_NUDGE_RAD = 1e-6
_SAME_DIRECTION_RAD = 1e-6  # above what single precision and degrees cost a header


@dataclass(frozen=True)
class Field:
    """A phase centre as the file states it."""

    frame: str = "unknown"  # or icrs, fk5, fk4, apparent, galactic, altaz
    longitude_rad: float = 0.0
    latitude_rad: float = 0.0
    equinox: float = 2000.0
    projected: bool = True  # False if the correlator's phases were never tracked to the centre
    uvw_in_icrs: bool = False  # True if v points to ICRS north whatever the frame
    name: str = ""


ZENITH = Field("altaz", 0.0, np.pi / 2, projected=False)


def geodetic_to_itrf(longitude_deg: float, latitude_deg: float, height_m: float) -> NDArray:
    return erfa.gd2gc(1, np.radians(longitude_deg), np.radians(latitude_deg), height_m)[0]


def tai_minus_utc_s(mjd: ArrayLike) -> NDArray[np.float64]:
    """The leap seconds so far; 0 for a time that is no date."""
    day = np.clip(np.nan_to_num(mjd), 0, 1e6)
    return erfa.dat(*erfa.jd2cal(MJD_ZERO_JD, day)[:4])[0]


def are_same_field(
    fields: Sequence[Field],
    first: NDArray[np.int64],
    second: NDArray[np.int64],
    turn_s: ArrayLike = 0,
) -> NDArray[np.bool_]:
    """Whether pairs of `fields` point the same way once the Earth has turned for `turn_s`."""
    frames = np.array([f"{f.frame.replace('fk5', 'icrs')} {f.projected}" for f in fields])
    longitude, latitude = np.array([(f.longitude_rad, f.latitude_rad) for f in fields]).T
    kinds, turn = np.unique(frames, return_inverse=True)[1], EARTH_RAD_S * np.asarray(turn_s)
    apart = erfa.seps(longitude[first] + turn, latitude[first], longitude[second], latitude[second])
    limit = _SAME_DIRECTION_RAD + 0.05 * turn * np.cos(latitude[first])
    return (first == second) & (turn == 0) | (kinds[first] == kinds[second]) & (apart < limit)


def offset_direction(longitude_rad: float, latitude_rad: float, offset_rad: NDArray) -> NDArray:
    """(2,) the direction that lies (east, north) of another, as ASKAP defines a beam's offset.

    First north along the meridian, and then east along a great circle.
    """
    east, _, outward = tangent_axes(longitude_rad, latitude_rad + offset_rad[1])
    return np.array(erfa.c2s(outward * np.cos(offset_rad[0]) + east * np.sin(offset_rad[0])))


def locate_field(
    field: Field, mjd: NDArray[np.float64], site_xyz_m: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """ICRS RA and Dec, (time, 2), and the position angle of the v axis there, (time,)."""
    frame = field.frame
    longitude = np.full(len(mjd), field.longitude_rad)
    latitude = np.full(len(mjd), field.latitude_rad)
    if frame == "altaz" and np.isfinite(site_xyz_m).all():
        site_longitude, site_latitude = erfa.gc2gd(1, site_xyz_m)[:2]
        hour_angle, latitude = erfa.ae2hd(longitude, latitude, site_latitude)
        longitude = erfa.gst00b(MJD_ZERO_JD, mjd) + site_longitude - hour_angle
        frame = "apparent"
    nudged = latitude + np.array([[0], [_NUDGE_RAD]])  # the centre, and a point along v from it
    ra, dec = _to_icrs(frame, field.equinox, np.broadcast_to(longitude, nudged.shape), nudged, mjd)
    v_angle = np.zeros(len(mjd))
    if not (field.uvw_in_icrs or _is_icrs(frame, field.equinox) or np.isnan(ra).any()):
        v_angle = erfa.pas(ra[0], dec[0], ra[1], dec[1])
    return np.stack([ra[0] % (2 * np.pi), dec[0]], axis=1), v_angle


def uvw_direction(uvw_m: NDArray, baseline_m: NDArray, mjd: NDArray, centre_rad: NDArray) -> int:
    """1 if rows' UVW point along their ITRF baselines, -1 if against, and 0 if neither."""
    expected = _towards_sky(baseline_m, mjd, centre_rad)
    known = np.isfinite(expected).all(axis=1)
    uvw_m, expected = uvw_m[known], expected[known]
    agreement = np.vdot(uvw_m, expected)
    is_clear = abs(agreement) > 0.8 * np.linalg.norm(uvw_m) * np.linalg.norm(expected)
    return int(np.sign(agreement)) * bool(is_clear)


def _towards_sky(
    baseline_m: NDArray[np.float64], mjd: NDArray[np.float64], centre_rad: NDArray[np.float64]
) -> NDArray[np.float64]:
    """UVW, (row, 3), of ITRF baselines, to the 1% that ignoring precession allows."""
    hour_angle, dec = erfa.era00(MJD_ZERO_JD, mjd) - centre_rad[:, 0], centre_rad[:, 1]
    x, y, z = baseline_m.T
    meridian = x * np.cos(hour_angle) - y * np.sin(hour_angle)
    u = x * np.sin(hour_angle) + y * np.cos(hour_angle)
    v = z * np.cos(dec) - meridian * np.sin(dec)
    return np.stack([u, v, z * np.sin(dec) + meridian * np.cos(dec)], axis=1)


def _to_icrs(
    frame: str, equinox: float, longitude: NDArray, latitude: NDArray, mjd: NDArray
) -> tuple[NDArray, NDArray]:
    if _is_icrs(frame, equinox):
        return longitude, latitude
    if frame == "fk5":
        precession = erfa.pmat76(*erfa.epj2jd(equinox))
        return erfa.c2s(erfa.trxp(precession, erfa.s2c(longitude, latitude)))
    if (frame, equinox) == ("fk4", 1950):
        return erfa.fk45z(longitude, latitude, 1950.0)
    if frame == "galactic":
        return erfa.g2icrs(longitude, latitude)
    if frame == "apparent":
        astrometry, origin_offset = erfa.apci13(MJD_ZERO_JD, mjd)
        return erfa.aticq(longitude + origin_offset, latitude, astrometry)
    return np.full_like(longitude, np.nan), np.full_like(latitude, np.nan)


def _is_icrs(frame: str, equinox: float) -> bool:
    return frame == "icrs" or (frame, equinox) == ("fk5", 2000)  # to 0.03 arcseconds
