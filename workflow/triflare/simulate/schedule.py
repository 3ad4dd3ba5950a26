"""Plan an observation: its times, channels and phase centre."""

import erfa
import numpy as np

from triflare.core.errors import InputError
from triflare.core.geometry import track_uvw_m
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, Visibilities
from triflare.simulate.arrays import Array

_DATE_MJD = 60_000.0  # 2023-02-25, which the Earth-orientation tables of CASA and astropy cover
_TURNS_PER_DAY = 1.002737811911354


def plan_observation(
    array: Array,
    *,
    n_steps: int = 96,
    step_s: float = 1.0,
    n_channels: int = 16,
    centre_hz: float = 1.4e9,
    bandwidth_hz: float = 16e6,
    polarisations: tuple[str, ...] = ("XX", "YY"),
    n_scans: int = 1,
    gap_s: float = 60.0,
    ra_deg: float = 150.0,
    dec_deg: float | None = None,
    hour_angle_h: float = 0.0,
) -> Setup:
    """Track one field for `n_steps` in all, over a band `bandwidth_hz` wide in all.

    The observation starts at the given hour angle. With no declination, the field passes overhead.
    """
    if bandwidth_hz >= 2 * centre_hz:
        raise InputError(f"a band of {bandwidth_hz:g} Hz about {centre_hz:g} Hz reaches below 0 Hz")
    longitude, latitude, _ = erfa.gc2gd(erfa.WGS84, array.antenna_xyz_m.mean(axis=0))
    centre_rad = np.radians(ra_deg), latitude if dec_deg is None else np.radians(dec_deg)
    to_turn_rad = centre_rad[0] - longitude - erfa.era00(erfa.DJM0, _DATE_MJD)
    start_mjd = _DATE_MJD + (to_turn_rad / (2 * np.pi) + hour_angle_h / 24) % 1 / _TURNS_PER_DAY
    steps = np.arange(n_steps)
    scan = steps * min(n_scans, n_steps) // n_steps
    channel_hz = bandwidth_hz / n_channels
    return Setup(
        telescope=array.telescope,
        antenna_names=array.antenna_names,
        antenna_xyz_m=array.antenna_xyz_m,
        dish_diameter_m=array.dish_diameter_m,
        mjd=start_mjd + (steps * step_s + scan * gap_s) / SECONDS_PER_DAY,
        step_s=np.full(n_steps, float(step_s)),
        scan=scan,
        phase_centre_rad=np.tile(centre_rad, (n_steps, 1)),
        freq_hz=centre_hz + (np.arange(n_channels) - (n_channels - 1) / 2) * channel_hz,
        bandwidth_hz=np.full(n_channels, channel_hz),
        polarisations=polarisations,
    )


def blank_visibilities(setup: Setup) -> Visibilities:
    """An empty sky with no noise, and a weight of 1 everywhere."""
    data, weight = np.zeros(setup.shape, np.complex64), np.ones(setup.shape, np.float32)
    return Visibilities(setup, data, weight, track_uvw_m(setup))


def mjd_at(setup: Setup, step: float) -> float:
    """The time of a step. 10.5 is the end of step 10, and so the centre of steps 10 and 11."""
    whole = min(max(int(step), 0), len(setup.mjd) - 1)
    return float(setup.mjd[whole] + (step - whole) * setup.step_s[whole] / SECONDS_PER_DAY)


def nearest_step(setup: Setup, mjd: float) -> int:
    return int(np.abs(setup.mjd - mjd).argmin())
