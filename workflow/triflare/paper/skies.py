"""The paper's static skies, as ATCA sees them."""

from pathlib import Path

import numpy as np
from tqdm import trange

from triflare.core.visibilities import Setup
from triflare.paper.settings import PaperSkySettings
from triflare.simulate.arrays import load_array
from triflare.simulate.casa import simulate_with_casa
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import Source, draw_sources

FIELD_RADIUS_DEG = 7.5 / 60
N_CHANNELS = 10
N_STEPS = 48


def draw_sky(
    rng: np.random.Generator, settings: PaperSkySettings
) -> tuple[Setup, tuple[Source, ...]]:
    """A short look at the paper's field, at a random hour angle, and its 4 to 8 sources."""
    setup = plan_observation(
        load_array("atca"),
        n_steps=N_STEPS,
        step_s=settings.step_s,
        n_channels=N_CHANNELS,
        centre_hz=1.42e9,
        bandwidth_hz=N_CHANNELS * 0.1e6,
        polarisations=("XX",),
        ra_deg=15 * (1 + 11 / 60 + 13 / 3600),
        dec_deg=-45.75,
        hour_angle_h=rng.uniform(-4, 4),
    )
    return setup, draw_sources(rng, int(rng.integers(4, 9)), FIELD_RADIUS_DEG, settings.max_flux)


def simulate_skies(
    folder: Path, settings: PaperSkySettings, seed: int, progress: bool = False
) -> None:
    """Write one Measurement Set a sky."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    for index in trange(settings.n_skies, desc="skies", disable=not progress):
        simulate_with_casa(folder / f"sky_{index:04d}.ms", *draw_sky(rng, settings))
