"""Turn a sky model into an observation file with a known truth."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from triflare.core.visibilities import Visibilities
from triflare.inject.events import Event
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.interference import draw_interference
from triflare.inject.noise import add_noise, flag_at_random
from triflare.inject.settings import InjectSettings
from triflare.inject.transients import Transient
from triflare.inject.truth import write_truth
from triflare.simulate.geometry import draw_offset
from triflare.simulate.model import SkyModel
from triflare.simulate.schedule import mjd_at
from triflare.simulate.writers.files import write_blocks


def inject(
    sky: SkyModel, settings: InjectSettings, path: str | Path, truth: str | Path, seed: int = 0
) -> None:
    """Write the observation in the format of `path`'s suffix, and its truth table."""
    rng = np.random.default_rng([seed, 1])  # apart from the draws of the sky
    events = _draw_events(rng, sky, settings)
    write_blocks(path, sky.setup, _observe(rng, sky, events, settings))
    write_truth(truth, sky.setup, events)


def _draw_events(rng: np.random.Generator, sky: SkyModel, settings: InjectSettings) -> list[Event]:
    """Transients and bursts take turns, evenly spread in time."""
    turns = chain(*zip_longest(settings.transient_widths, settings.interference))
    wanted = [item for item in turns if item is not None]
    step_s = float(sky.setup.step_s[0])
    events: list[Event] = []
    for index, item in enumerate(wanted):
        mjd = mjd_at(sky.setup, int((index + 0.5) / len(wanted) * len(sky.setup.mjd)))
        if isinstance(item, str):
            width_s, flux = rng.uniform(1, 3) * step_s, settings.interference_flux
            events += [draw_interference(rng, item, sky.setup, mjd=mjd, width_s=width_s, flux=flux)]
        else:
            events += [
                Transient(
                    mjd=mjd,
                    width_s=item * step_s,
                    shape=settings.transient_shape,
                    flux=settings.transient_flux,
                    dm=settings.dm,
                    offset=draw_offset(rng, sky.field_radius_deg),
                )
            ]
    return events


def _observe(
    rng: np.random.Generator, sky: SkyModel, events: list[Event], settings: InjectSettings
) -> Iterator[Visibilities]:
    gains = draw_gains(rng, sky.setup, amplitude=0.05, ripple=0.03, drift_rad=0.2)
    for vis in sky.blocks():
        vis = add_noise(rng, vis, settings.noise)
        for event in events:
            event.add_to(vis)
        if not settings.calibrated:
            vis = apply_gains(vis, gains)
        yield flag_at_random(rng, vis, settings.flagged) if settings.flagged else vis
