"""Small observations of the sorts that random dishes on a few sources do not stand for."""

from dataclasses import replace

import numpy as np

from triflare.core.geometry import ground_axes, half_power_radius_rad
from triflare.core.visibilities import Setup
from triflare.inject.backdrop import Backdrop
from triflare.inject.interference import log_uniform
from triflare.inject.real_sky import EXTRAS, RealSky, plan_real_sky
from triflare.simulate.arrays import Array, random_array
from triflare.simulate.geometry import draw_offset
from triflare.simulate.modes import DAY_RA_DEG, Mode
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import Source, draw_sources

# Of baseline, step and channel, so that a scene takes about a second with images, or less without:
_IMAGED_SAMPLES, _CLOSURE_SAMPLES = 110_000, 700_000


def draw_real_sky(rng: np.random.Generator, raw: bool, imaged: bool) -> RealSky:
    """A crowded field, whose brightest source has 0.02 to 50 times the noise of a visibility.

    If it need not be `imaged`, the array is wider, so that fast fringes leak through the filters.
    """
    dish_m, n_antennas = log_uniform(rng, 4, 25), int(log_uniform(rng, 10, 49))
    across = log_uniform(rng, 15, 70) if imaged else log_uniform(rng, 50, 400)
    array = random_array(rng, n_antennas, dish_m * across, dish_m)
    per_step = (_IMAGED_SAMPLES if imaged else _CLOSURE_SAMPLES) / (n_antennas**2 / 2)
    choices = (1, 4, 8, 8, 16, 16) if imaged else (8, 16, 32, 64)
    n_channels = int(rng.choice([n for n in choices if n <= max(per_step / 16, 4)]))
    centre_hz = log_uniform(rng, 1.5e8, 3e9)
    mode = Mode(
        array,
        centre_hz,
        bandwidth_hz=centre_hz * min(log_uniform(rng, 0.002, 0.02) * n_channels, 0.5),
        n_channels=n_channels,
        n_steps=int(np.clip(per_step / n_channels, 16, log_uniform(rng, 24, 80))),
        step_s=log_uniform(rng, 2, 20),
        sefd_jy=1.0,
        beam_fwhm_deg=2 * np.degrees(half_power_radius_rad(centre_hz, array.dish_diameter_m)),
        ra_deg=DAY_RA_DEG,
        n_sources=int(log_uniform(rng, 2, 40)),
    )
    plan = plan_real_sky(rng, mode, raw=raw, extras=[e for e in EXTRAS if rng.random() < 0.25])
    noise_jy = plan.sky.components.flux_jy[0] / log_uniform(rng, 0.02 if imaged else 1, 50)
    return replace(plan, mode=replace(mode, sefd_jy=noise_jy / mode.noise_jy))


def draw_calibrator(rng: np.random.Generator) -> Backdrop:
    """One source at the phase centre of a small array that can image it."""
    array = random_array(rng, int(rng.integers(10, 20)), log_uniform(rng, 200, 500))
    n_steps, n_channels = int(rng.integers(48, 97)), int(rng.choice([1, 4, 8]))
    setup = plan_observation(array, n_steps=n_steps, n_channels=n_channels, bandwidth_hz=8e6)
    return Backdrop(setup, 1.0, (Source(log_uniform(rng, 0.5, 20)),))


def draw_drift_scan(rng: np.random.Generator) -> Backdrop:
    """A few dishes on a close grid, as HERA's, under a bright sky that fills their side lobes."""
    n_antennas, dish_m = int(log_uniform(rng, 5, 20)), 14.0
    site = random_array(rng, n_antennas, 1, dish_m)
    row, column = np.divmod(rng.permutation(25)[:n_antennas], 5)
    ground_m = 14.6 * np.column_stack([column + row % 2 / 2, row * np.sqrt(0.75), 0 * row])
    xyz_m = site.antenna_xyz_m + ground_m @ ground_axes(site.antenna_xyz_m)
    setup = plan_observation(
        replace(site, antenna_xyz_m=xyz_m),
        n_steps=int(rng.integers(20, 70)),
        step_s=log_uniform(rng, 5, 20),
        n_channels=int(rng.choice([8, 16, 32, 64] if n_antennas < 12 else [8, 16])),
        centre_hz=150e6,
        bandwidth_hz=log_uniform(rng, 30e6, 100e6),
        polarisations=("XX", "YY")[: rng.integers(1, 3)],
    )
    brightest = log_uniform(rng, 3, 200)
    sources = draw_sources(rng, 6, 10, brightest) + draw_sources(rng, 4, 70, brightest / 3)
    return Backdrop(setup, 1.0, sources)


def draw_vlbi(rng: np.random.Generator) -> Backdrop:
    """A few stations over a continent, on one bright source with a jet, in short scans."""
    array = random_array(rng, int(rng.integers(4, 12)), log_uniform(rng, 3e5, 5e6), 25.0)
    setup = _plan_vlbi(rng, array)
    beam_deg = np.degrees(3e8 / setup.freq_hz.mean() / np.ptp(array.antenna_xyz_m, axis=0).max())
    core = log_uniform(rng, 1, 300)
    jet = [
        Source(core * rng.uniform(0.05, 0.8), draw_offset(rng, 5 * beam_deg))
        for _ in range(rng.integers(4))
    ]
    return Backdrop(setup, 1.0, (Source(core), *jet), half_power_radius_deg=10 * beam_deg)


def _plan_vlbi(rng: np.random.Generator, array: Array) -> Setup:
    n_scans = int(rng.integers(1, 6))
    return plan_observation(
        array,
        n_steps=n_scans * int(rng.integers(8, 45)),
        n_scans=n_scans,
        gap_s=300,
        step_s=log_uniform(rng, 1, 30),
        n_channels=int(rng.choice([1, 1, 2, 8])),
        centre_hz=log_uniform(rng, 5e9, 2.3e11),
        bandwidth_hz=64e6,
        polarisations=("RR", "LL")[: rng.integers(1, 3)],
    )
