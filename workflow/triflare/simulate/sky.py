"""The steady sky."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import Setup, Visibilities
from triflare.simulate.geometry import draw_offset
from triflare.simulate.predict import add_point_source, polarisation_shares
from triflare.simulate.schedule import blank_visibilities


@dataclass(frozen=True)
class Source:
    """An unpolarised point source. Its flux is the apparent one, in each parallel hand."""

    flux: float  # at the mean frequency
    offset: tuple[float, float] = (0.0, 0.0)  # direction cosines east and north
    spectral_index: float = 0.0


def draw_sources(
    rng: np.random.Generator, n_sources: int, radius_deg: float, max_flux: float
) -> tuple[Source, ...]:
    """One source of `max_flux`, and the rest down to a tenth of it."""
    fluxes = max_flux * 0.1 ** np.append(0, rng.random(n_sources))[:n_sources]
    return tuple(
        Source(float(flux), draw_offset(rng, radius_deg), rng.normal(-0.7, 0.3)) for flux in fluxes
    )


def observe_sky(setup: Setup, sources: Sequence[Source], *, smear: bool = True) -> Visibilities:
    """Noiseless, calibrated visibilities. Without `smear`, each channel is a single frequency."""
    vis = blank_visibilities(setup)
    antennas_m = antenna_uvw_m(vis.uvw_m)
    for source in sources:
        spectrum = source.flux * (setup.freq_hz / setup.freq_hz.mean()) ** source.spectral_index
        flux = np.outer(spectrum, polarisation_shares(setup))[..., None]
        path_m = antennas_m @ from_phase_centre(source.offset)
        add_point_source(
            vis, np.broadcast_to(flux, setup.shape[:3]), path_m, setup.bandwidth_hz * smear
        )
    return vis
