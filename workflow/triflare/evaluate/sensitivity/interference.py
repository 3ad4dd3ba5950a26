"""How much simulated interference is kept out of the transients, and at what cost to them."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial

import numpy as np

from triflare.core.geometry import field_radius_deg
from triflare.evaluate.matching import labels_at
from triflare.evaluate.sensitivity.common import Row, Run
from triflare.inject.events import Emission, Event, add_events
from triflare.inject.interference import KINDS, SKY_LIKE_KIND, draw_interference, log_uniform
from triflare.inject.transients import Transient
from triflare.simulate.arrays import Array, load_array
from triflare.simulate.geometry import draw_offset
from triflare.simulate.schedule import mjd_at, plan_observation
from triflare.simulate.sky import draw_sources, observe_sky
from triflare.train.backgrounds import receive
from triflare.train.casting import threshold_flux

_N_CHANNELS = 16
_STRENGTHS = 2.0, 200.0  # times the flux at the threshold
_DURING_RFI = "transient during narrow-band interference"


def measure_interference(run: Run) -> Iterator[Row]:
    """One event an observation, on real layouts, uncalibrated and with uneven antennas."""
    for array in (load_array("atca"), load_array("vla"), load_array("mwa").select(64)):
        name = f"{len(array.antenna_names)} antennas"
        counts = dict.fromkeys([*KINDS, _DURING_RFI], 80) | {"transient": 400}
        passed = {
            kind: run.repeat(f"{name} {kind}", count, partial(_passes, run, array, kind))
            for kind, count in counts.items()
        }
        distinct = [each for kind in KINDS if kind != SKY_LIKE_KIND for each in passed[kind]]
        for kind, outcomes in (passed | {f"all but {SKY_LIKE_KIND}": distinct}).items():
            quantity = "share lost" if kind.startswith("transient") else "share rejected"
            yield Row(f"{kind}; {name}", quantity, 1 - np.mean(outcomes), len(outcomes))


def _passes(run: Run, array: Array, kind: str, rng: np.random.Generator, _: int) -> bool:
    """Whether the event gives a row labelled transient. Interference is not blamed for a
    false alarm that the observation has without it."""
    setup = plan_observation(array, n_steps=48, step_s=2, n_channels=_N_CHANNELS, bandwidth_hz=4e6)
    width, radius_deg = log_uniform(rng, 1, 8), field_radius_deg(setup)
    mjd, width_s = mjd_at(setup, rng.uniform(10, 38)), width * setup.step_s[0]

    def draw(kind: str) -> Event:
        band_share = 1 / _N_CHANNELS if kind.startswith("narrow") else 1
        flux = threshold_flux(setup, width, band_share) * log_uniform(rng, *_STRENGTHS)
        if kind in KINDS:
            return draw_interference(rng, kind, setup, mjd=mjd, width_s=width_s, flux=flux)
        shape = str(rng.choice(["top_hat", "gaussian", "exponential"]))
        offset = draw_offset(rng, radius_deg / 2)
        return Transient(mjd=mjd, width_s=width_s, flux=flux, shape=shape, offset=offset)

    events = [draw(kind), *([draw("narrowband_near")] if kind == _DURING_RFI else [])]
    sky = observe_sky(setup, draw_sources(rng, 4, radius_deg, log_uniform(rng, 0.3, 5)))

    def has_transient(added: list[Event]) -> bool:
        emitted = add_events(sky, (each for each in added if isinstance(each, Emission)))
        vis = receive(deepcopy(rng), emitted)  # the same noise, with and without the events
        vis = add_events(vis, (each for each in added if not isinstance(each, Emission)))
        return "transient" in labels_at(setup, run.list_candidates(vis), events[0])

    return has_transient(events) and not (kind in KINDS and has_transient([]))
