"""A planned observation of a steady sky, from which any stretch can be predicted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from triflare.core.errors import InputError
from triflare.core.geometry import ground_axes, uvw_axes
from triflare.core.visibilities import Setup, Visibilities
from triflare.simulate.arrays import Array, load_array
from triflare.simulate.schedule import plan_observation
from triflare.simulate.settings import SimulateSettings
from triflare.simulate.sky import Source, draw_sources, observe_sky

_SAMPLES_PER_BLOCK = 2**21


@dataclass(frozen=True)
class SkyModel:
    setup: Setup
    sources: tuple[Source, ...]
    field_radius_deg: float

    def blocks(self) -> Iterator[Visibilities]:
        """Noiseless visibilities, a few steps at a time."""
        n_channels, n_polarisations, n_steps, n_baselines = self.setup.shape
        length = max(1, _SAMPLES_PER_BLOCK // (n_channels * n_polarisations * n_baselines))
        for start in range(0, n_steps, length):
            yield observe_sky(self.setup.select_steps(slice(start, start + length)), self.sources)


def simulate_sky(settings: SimulateSettings, seed: int = 0, array: Array | None = None) -> SkyModel:
    """`array`, if given, takes the place of the one that the settings name."""
    array = array or load_array(settings.array)
    setup = plan_observation(
        array.select(settings.n_antennas) if settings.n_antennas else array,
        n_steps=settings.n_steps,
        step_s=settings.step_s,
        n_channels=settings.n_channels,
        centre_hz=settings.centre_mhz * 1e6,
        bandwidth_hz=settings.bandwidth_mhz * 1e6,
        polarisations=tuple(settings.polarisations.split()),
        n_scans=settings.n_scans,
        gap_s=settings.gap_s,
        ra_deg=settings.ra_deg,
        dec_deg=settings.dec_deg,
        hour_angle_h=settings.hour_angle_h,
    )
    towards_field = uvw_axes(setup.mjd, setup.phase_centre_rad)[:, 2]
    if np.min(towards_field @ ground_axes(setup.antenna_xyz_m)[2]) < 0:
        raise InputError(
            f"a field at declination {settings.dec_deg:g} is below the horizon of "
            f"{array.telescope}; change dec_deg or hour_angle_h"
        )
    rng = np.random.default_rng(seed)
    sources = draw_sources(rng, settings.n_sources, settings.field_radius_deg, settings.max_flux)
    return SkyModel(setup, sources, settings.field_radius_deg)
