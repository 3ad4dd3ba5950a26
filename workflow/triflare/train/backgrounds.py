"""Random quiet observations, over the arrays and skies that the search should cope with."""

from dataclasses import dataclass

import numpy as np

from triflare.core.errors import InputError
from triflare.core.geometry import field_radius_deg
from triflare.core.visibilities import Setup, Visibilities, VisibilitySource
from triflare.filters.noise_level import measure_noise
from triflare.ingest.stretches import plan_stretches, read_stretch
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.interference import log_uniform
from triflare.inject.noise import add_noise, draw_antenna_levels, flag_at_random
from triflare.simulate.arrays import Array, random_array
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import Source, draw_sources

_MAX_SAMPLES = 600_000  # keeps a scene quick
_BACKGROUND_GB = 0.05
_CHANNELS = (1, 1, 2, 3, 4, 8, 8, 12, 16, 16, 16, 32, 32, 64, 128)


@dataclass(frozen=True)
class Background:
    visibilities: Visibilities
    noise: float  # the rms of one visibility's real part


def draw_array(rng: np.random.Generator, fewest: int = 4, most: int = 128) -> Array:
    dish_m = log_uniform(rng, 4, 30)
    n_antennas = int(log_uniform(rng, fewest, most + 1))
    return random_array(rng, n_antennas, dish_m * log_uniform(rng, 20, 700), dish_m)


def draw_setup(rng: np.random.Generator, array: Array) -> Setup:
    """Sub-bands as `ingest` makes them: from no smearing to some at the edge of the field."""
    n_steps = int(
        log_uniform(rng, 5, 40)
        + rng.uniform(0, min(80, 1500 / len(array.antenna_names))) * (rng.random() < 0.8)
    )
    n_polarisations = rng.choice([1, 2, 2])
    per_channel = n_steps * n_polarisations * len(array.antenna_names) ** 2 / 2
    n_channels = rng.choice([n for n in _CHANNELS if n <= max(_MAX_SAMPLES / per_channel, 8)])
    extent_m = np.ptp(array.antenna_xyz_m, axis=0).max()
    share_of_centre = min(array.dish_diameter_m / extent_m * log_uniform(rng, 0.03, 3), 0.01)
    centre_hz = log_uniform(rng, 1e8, 5e9)
    return plan_observation(
        array,
        n_steps=n_steps,
        step_s=log_uniform(rng, 0.3, 10),
        n_channels=n_channels,
        centre_hz=centre_hz,
        bandwidth_hz=centre_hz * min(share_of_centre * n_channels, 0.6),
        polarisations=("XX", "YY")[:n_polarisations],
        hour_angle_h=rng.uniform(-3, 3),
    )


def draw_steady_sources(rng: np.random.Generator, setup: Setup) -> tuple[Source, ...]:
    """Up to eight in the primary beam, or one bright source at its centre."""
    if rng.random() < 0.25:
        return (Source(log_uniform(rng, 1, 100)),)
    brightest = log_uniform(rng, 0.03, 10) if rng.random() < 0.8 else log_uniform(rng, 10, 100)
    return draw_sources(rng, int(rng.integers(1, 9)), field_radius_deg(setup), brightest)


def receive(
    rng: np.random.Generator, sky: Visibilities, *, calibrated: bool = False
) -> Visibilities:
    """Add uneven noise of about 1, drifting gains and flags.

    Antennas differ in sensitivity by up to 0.3 rms in voltage, through their noise or their
    response to the sky, and some arrays have a noisy antenna. The gains then scale both.
    """
    setup = sky.setup
    noisy_antenna = log_uniform(rng, 1.5, 10) if rng.random() < 0.4 else 1
    unevenness, from_noise = rng.uniform(0.02, 0.3), rng.choice([0, 0.5, 1])
    levels = draw_antenna_levels(rng, setup.n_antennas, unevenness * from_noise**0.5, noisy_antenna)
    if calibrated:
        gains = draw_gains(rng, setup, phase_rad=log_uniform(rng, 0.01, 0.3), amplitude=0.03)
        return apply_gains(add_noise(rng, sky, 1.0, levels), gains)
    sky = apply_gains(sky, draw_gains(rng, setup, amplitude=unevenness * (1 - from_noise) ** 0.5))
    drift_rad = rng.choice([0, 0.1, 0.3])
    gains = draw_gains(
        rng,
        setup,
        amplitude=log_uniform(rng, 0.005, 0.5),
        delay_s=rng.choice([0, 0, 0.03, 0.2]) / setup.bandwidth_hz[0],
        ripple=rng.uniform(0, 0.15),
        drift_rad=drift_rad,
        drift_amplitude=drift_rad / 5,
    )
    received = apply_gains(add_noise(rng, sky, 1.0, levels), gains)
    return flag_at_random(rng, received, rng.choice([0.001, 0.03, 0.1]))


def read_background(source: VisibilitySource) -> Background:
    """The first stretch of an observation that is small enough to search many times."""
    vis = read_stretch(source, plan_stretches(source.setup, _BACKGROUND_GB)[0])
    noise = measure_noise(vis)
    if not noise.any():
        raise InputError("the start of the background observation holds no data")
    return Background(vis, float(np.median(noise[noise > 0])))
