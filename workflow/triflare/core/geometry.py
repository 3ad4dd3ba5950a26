"""Frames: the ground (ITRF, east-north-up), the sky (ICRS) and a phase centre's uvw."""

import erfa
import numpy as np
from numpy.typing import ArrayLike, NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, Setup

Offset = tuple[float, float]  # direction cosines east and north of the phase centre
_NORTHWARD_RAD = 1e-5
_BEAM_WIDTH = 1.13  # of a tapered dish at half power, in wavelengths over its diameter
_UNKNOWN_FIELD_DEG, _WIDEST_FIELD_DEG = 1.0, 30.0


def half_power_radius_rad(freq_hz: float, dish_diameter_m: float) -> float:
    """Of the primary beam: 0.5 x 1.13 lambda / D. NaN if the diameter is."""
    return 0.5 * _BEAM_WIDTH * SPEED_OF_LIGHT_M_S / freq_hz / dish_diameter_m


def field_radius_deg(setup: Setup) -> float:
    """The half-power radius in mid-band, up to 30 degrees; 1 degree if the dish size is unknown."""
    radius_deg = np.degrees(half_power_radius_rad(setup.freq_hz.mean(), setup.dish_diameter_m))
    return min(float(np.nan_to_num(radius_deg, nan=_UNKNOWN_FIELD_DEG)), _WIDEST_FIELD_DEG)


def tangent_axes(longitude_rad: ArrayLike, latitude_rad: ArrayLike) -> NDArray[np.float64]:
    """(..., 3, 3): the unit vectors east, north and outward at a point of a sphere."""
    outward = erfa.s2c(longitude_rad, latitude_rad)
    north = erfa.s2c(longitude_rad, np.add(latitude_rad, np.pi / 2))
    return np.stack([erfa.pxp(north, outward), north, outward], axis=-2)


def axes_about(direction: NDArray[np.float64]) -> NDArray[np.float64]:
    """(3, 3): two unit vectors across a direction, and the direction itself."""
    return tangent_axes(*erfa.c2s(direction))


def ground_axes(xyz_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """(3, 3): east, north and up in ITRF at the middle of (antenna, 3) positions."""
    longitude, latitude, _ = erfa.gc2gd(erfa.WGS84, xyz_m.mean(axis=0))
    return tangent_axes(longitude, latitude)


def ground_positions_m(xyz_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """(antenna, 3) east, north and up of the array's middle."""
    return (xyz_m - xyz_m.mean(axis=0)) @ ground_axes(xyz_m).T


def uvw_axes(mjd: NDArray[np.float64], centre_rad: NDArray[np.float64]) -> NDArray[np.float64]:
    """(step, 3, 3): u, v and w in ITRF, for ICRS phase centres (step, 2).

    w points at the apparent place and v at ICRS north, as in CASA and pyuvdata. UT1 is taken as
    UTC, which needs no tables and turns the array by 14 arcseconds at most.
    """
    astrometry, _ = erfa.apci13(erfa.DJM0, mjd[0])
    rotation = erfa.era00(erfa.DJM0, mjd)

    def apparent(dec_rad: NDArray[np.float64]) -> NDArray[np.float64]:
        ra, dec = erfa.atciqz(centre_rad[:, 0], dec_rad, astrometry)
        return erfa.s2c(ra - rotation, dec)

    w = apparent(centre_rad[:, 1])
    u = np.cross(apparent(centre_rad[:, 1] + _NORTHWARD_RAD), w)
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    return np.stack([u, np.cross(w, u), w], axis=1)


def track_uvw_m(setup: Setup) -> NDArray[np.float64]:
    """(step, baseline, 3) as the Earth turns under the phase centre."""
    first, second = antenna_pairs(setup.n_antennas)
    baselines_m = setup.antenna_xyz_m[second] - setup.antenna_xyz_m[first]
    return baselines_m @ uvw_axes(setup.mjd, setup.phase_centre_rad).transpose(0, 2, 1)


def from_phase_centre(offset: ArrayLike) -> NDArray[np.float64]:
    """(..., 3) l, m and n - 1 of offsets (..., 2): times uvw, the extra path to the source."""
    offset = np.asarray(offset, float)
    n = np.sqrt(np.maximum(1 - np.vecdot(offset, offset), 0))[..., None]
    return np.concatenate([offset, n - 1], axis=-1)


def dip_of_warped(x: NDArray, y: NDArray, tilt: NDArray[np.float64]) -> NDArray[np.float64]:
    """n - 1 at the coordinates (x, y) = (l, m) + (a, b) (n - 1), which an array in the plane
    w = a u + b v images; NaN below its horizon. `tilt` is (a, b)."""
    half, squared = 1 - tilt[0] * x - tilt[1] * y, x**2 + y**2
    with np.errstate(invalid="ignore"):
        return -squared / (half + np.sqrt(half**2 - (1 + tilt @ tilt) * squared))


def direction_of(offset: ArrayLike) -> NDArray[np.float64]:
    """(..., 3) unit vectors in the uvw frame."""
    return from_phase_centre(offset) + (0, 0, 1)


def radec_deg_to_direction(
    ra_deg: float, dec_deg: float, centre_rad: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(3,) the direction cosines l, m and n of an ICRS position; NaN if it or the centre is."""
    if np.isnan([ra_deg, *centre_rad]).any():
        return np.full(3, np.nan)
    return tangent_axes(*centre_rad) @ erfa.s2c(*np.radians([ra_deg, dec_deg]))


def offset_to_radec_deg(offset: ArrayLike, centre_rad: NDArray[np.float64]) -> tuple[float, float]:
    return direction_to_radec_deg(direction_of(offset), centre_rad)


def direction_to_radec_deg(
    direction: NDArray[np.float64], centre_rad: NDArray[np.float64]
) -> tuple[float, float]:
    """Of (3,) direction cosines l, m and n, which may point away from the phase centre."""
    if np.isnan(centre_rad).any():
        return np.nan, np.nan
    ra, dec = erfa.c2s(direction @ tangent_axes(*centre_rad))
    return float(np.degrees(ra) % 360), float(np.degrees(dec))
