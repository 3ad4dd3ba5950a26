"""What the Shark-Fin flare is added to: a simulated MWA observation, or part of a real one."""

from pathlib import Path

import numpy as np

from triflare.core.visibilities import Visibilities
from triflare.evaluate.public_data import background_path
from triflare.ingest.averaging import average_visibilities
from triflare.ingest.product import StoredVisibilities, stored_temporarily
from triflare.ingest.settings import IngestSettings
from triflare.ingest.stretches import read_stretch
from triflare.inject.noise import add_noise
from triflare.paper.settings import SIMULATED_BACKGROUND, MwaSettings
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import draw_sources, observe_sky

_SIMULATED_STEPS = 16
_MAX_STEPS = 32  # of a real observation: enough to measure its noise


def make_background(
    name: str, mwa: MwaSettings, reading: IngestSettings, seed: int, scratch: Path
) -> Visibilities:
    """One scan, averaged to sub-bands. A real observation is ingested under `scratch` first."""
    if name == SIMULATED_BACKGROUND:
        return average_visibilities(_simulate_mwa(mwa, np.random.default_rng(seed)), reading)
    with stored_temporarily([background_path(name)], reading, parent=scratch) as source:
        return _middle_of_longest_scan(source)


def _simulate_mwa(settings: MwaSettings, rng: np.random.Generator) -> Visibilities:
    setup = plan_observation(
        load_array("mwa").select(np.linspace(0, 127, settings.n_tiles).round().astype(int)),
        n_steps=_SIMULATED_STEPS,
        step_s=2,
        n_channels=settings.n_channels,
        centre_hz=154.24e6,
        bandwidth_hz=30.72e6,
        polarisations=("XX",),
    )
    sources = draw_sources(rng, 20, radius_deg=12.5, max_flux=0.25)
    return add_noise(rng, observe_sky(setup, sources), sigma=np.sqrt(settings.n_channels / 512))


def _middle_of_longest_scan(source: StoredVisibilities) -> Visibilities:
    scan = max(source.setup.scans, key=len)
    steps = scan[max(len(scan) - _MAX_STEPS, 0) // 2 :][:_MAX_STEPS]
    return read_stretch(source, steps)
