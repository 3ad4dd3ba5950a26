"""What looks like the sky and is not in the field: satellites, aircraft, and bursts elsewhere."""

from dataclasses import replace
from typing import Any

import erfa
import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.geometry import direction_of, ground_axes, ground_positions_m, uvw_axes
from triflare.core.visibilities import EARTH_RAD_S, Setup
from triflare.inject.backdrop import Cue
from triflare.inject.emitters import Emitter
from triflare.inject.interference import log_uniform
from triflare.simulate.arrays import array_of
from triflare.simulate.geometry import draw_offset, offset_at

_EARTH_RADIUS_M, _EARTH_GM = 6.371e6, 3.986e14
_FAR_M = 1.5e11
_LOWEST = np.sin(np.radians(10))  # of a burst above the horizon
_SUN_RADIUS_DEG = 0.25


def draw_crossing(rng: np.random.Generator, cue: Cue) -> Emitter:
    """An aircraft at 10 km, or a satellite at 500 km up to the geostationary orbit, in the main
    beam. It shines for three steps or more, unless it has crossed the beam sooner."""
    towards = _to_ground(cue, direction_of(draw_offset(rng, cue.backdrop.radius_deg * 0.7)))
    height_m, speed_m_s = 1e4, 230.0
    if cue.kind == "satellite":
        height_m = log_uniform(rng, 5e5, 3.58e7)
        orbit_m = _EARTH_RADIUS_M + height_m
        speed_m_s = np.sqrt(_EARTH_GM / orbit_m) - EARTH_RAD_S * orbit_m
    position_m = towards * height_m / max(towards[2], _LOWEST)
    heading = np.cross(towards, rng.normal(size=3))
    velocity_m_s = speed_m_s * heading / np.linalg.norm(heading)
    against_sky_m_s = velocity_m_s - _with_the_sky(cue.setup, position_m)
    rate_rad_s = np.linalg.norm(against_sky_m_s) / np.linalg.norm(position_m)
    crossing_s = 2 * np.radians(cue.backdrop.radius_deg) / rate_rad_s
    when: dict[str, Any] = cue.when | {"width_s": min(max(cue.width, 3) * cue.step_s, crossing_s)}
    track: dict[str, Any] = {"position_m": position_m, "velocity_m_s": velocity_m_s}
    return cue.at_strength(Emitter(**when, **track, **_draw_light(rng, cue.setup, 0.5)))


def draw_outside_burst(rng: np.random.Generator, cue: Cue) -> Emitter:
    """A burst in the sky, from 3 half-power radii to 70 degrees out."""
    nearest_deg = min(3 * cue.backdrop.radius_deg, 60)
    offsets = (
        offset_at(log_uniform(rng, nearest_deg, 70), rng.uniform(0, 360)) for _ in range(100)
    )
    for offset in offsets:
        if (towards := _to_ground(cue, direction_of(offset)))[2] > _LOWEST:
            return _burst_from(rng, cue, towards)
    raise InputError("the field is below the horizon")


def draw_solar_burst(rng: np.random.Generator, cue: Cue) -> Emitter:
    """From a point on the Sun's disc."""
    mjd = cue.when["mjd"]
    sun_rad = np.array(erfa.c2s(-erfa.epv00(erfa.DJM0, mjd)[0]["p"]))
    axes = uvw_axes(np.array([mjd]), sun_rad[None])[0] @ ground_axes(cue.setup.antenna_xyz_m).T
    towards = direction_of(draw_offset(rng, _SUN_RADIUS_DEG)) @ axes
    if towards[2] < _LOWEST:
        raise InputError("the Sun is not up during this observation")
    return _burst_from(rng, cue, towards)


def draw_ground_transmitter(rng: np.random.Generator, cue: Cue) -> Emitter:
    """Broadband, 1.2 to 10 array radii away, and received equally by all antennas."""
    antennas_m = ground_positions_m(array_of(cue.setup).antenna_xyz_m)
    distance_m = np.linalg.norm(antennas_m, axis=1).max() * log_uniform(rng, 1.2, 10)
    bearing = rng.uniform(0, 2 * np.pi)
    position_m = np.array([distance_m * np.sin(bearing), distance_m * np.cos(bearing), 20])
    track: dict[str, Any] = {"position_m": position_m, "velocity_m_s": np.zeros(3)}
    emitter = Emitter(**cue.when, **track, **_draw_light(rng, cue.setup, 0))
    return cue.at_strength(replace(emitter, shape="top_hat", smeared=False, swept=False))


def _burst_from(rng: np.random.Generator, cue: Cue, towards: NDArray[np.float64]) -> Emitter:
    """The antennas' near side lobes differ by up to 2 dB rms."""
    position_m = _FAR_M * towards
    track: dict[str, Any] = {
        "position_m": position_m,
        "velocity_m_s": _with_the_sky(cue.setup, position_m),
    }
    return cue.at_strength(Emitter(**cue.when, **track, **_draw_light(rng, cue.setup, 2)))


def _draw_light(rng: np.random.Generator, setup: Setup, uneven_db: float) -> dict[str, Any]:
    response = 10 ** (rng.normal(0, rng.uniform(0, uneven_db), setup.n_antennas) / 20)
    smeared = bool(rng.random() < 0.7)
    return {
        "flux": 1.0,
        "shape": "gaussian",
        "response": response.astype(complex),
        "spectral_index": rng.uniform(-3, 1),
        "smeared": smeared,
        "swept": smeared,
    }


def _to_ground(cue: Cue, direction: NDArray[np.float64]) -> NDArray[np.float64]:
    """(3,) east, north and up, of a direction in the phase centre's uvw frame."""
    centre_rad = cue.setup.phase_centre_rad[int(cue.step)]
    if np.isnan(centre_rad).any():
        raise InputError(f"{cue.kind} needs an observation with a phase centre")
    axes = uvw_axes(np.array([cue.when["mjd"]]), centre_rad[None])[0]
    return direction @ axes @ ground_axes(array_of(cue.setup).antenna_xyz_m).T


def _with_the_sky(setup: Setup, position_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """(3,) the velocity over the ground that keeps a point fixed among the stars."""
    return -EARTH_RAD_S * np.cross(ground_axes(setup.antenna_xyz_m)[:, 2], position_m)
