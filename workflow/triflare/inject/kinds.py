"""Every kind of event by its name, with the label that it deserves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from triflare.core.errors import InputError
from triflare.inject import instrument, interference, passers_by, sky_events
from triflare.inject.backdrop import Backdrop, Cue
from triflare.inject.events import Emission, Event


class Kind(NamedTuple):
    draw: Callable[[np.random.Generator, Cue], Event]
    label: str  # of any row that it gives
    lasts: bool = False  # whether it fills the observation, wherever it is asked for


def _draw_interference(rng: np.random.Generator, cue: Cue) -> Event:
    event = interference.draw_interference(rng, setup=cue.setup, **cue.when, flux=1.0)
    return cue.at_strength(event) if isinstance(event, Emission) else event


KINDS = {
    "pulse": Kind(sky_events.draw_pulse, "transient"),
    "narrow_burst": Kind(sky_events.draw_narrow_burst, "transient"),
    "drifting_burst": Kind(sky_events.draw_drifting_burst, "transient"),
    "outside_burst": Kind(passers_by.draw_outside_burst, "transient"),
    "flare": Kind(sky_events.draw_flare, "variable"),
    "scintillation": Kind(sky_events.draw_scintillation, "variable", lasts=True),
    "satellite": Kind(passers_by.draw_crossing, "rfi"),
    "aircraft": Kind(passers_by.draw_crossing, "rfi"),
    "sun": Kind(passers_by.draw_solar_burst, "rfi"),
    "ground_transmitter": Kind(passers_by.draw_ground_transmitter, "rfi"),
    "slewing": Kind(instrument.draw_slewing, "rfi"),
    "off_source": Kind(instrument.draw_off_source, "rfi"),
    "scale_jump": Kind(instrument.draw_scale_jump, "rfi"),
    "calibration_steps": Kind(instrument.draw_calibration_steps, "rfi", lasts=True),
    "garbage": Kind(instrument.draw_garbage, "rfi"),
    "hopping_bursts": Kind(instrument.draw_burst_series, "rfi"),
    "dense_bursts": Kind(instrument.draw_burst_series, "rfi"),
    "sky_swell": Kind(instrument.draw_swell, "rfi"),
    "gain_swell": Kind(instrument.draw_swell, "rfi"),
    "restless_gains": Kind(instrument.draw_restless_gains, "rfi", lasts=True),
    "restless_bandpass": Kind(instrument.draw_restless_bandpass, "rfi", lasts=True),
    **dict.fromkeys(interference.KINDS, Kind(_draw_interference, "rfi")),
}


def draw_event(
    rng: np.random.Generator,
    kind: str,
    backdrop: Backdrop,
    *,
    step: float,
    width: float = 1.0,
    snr: float = 50.0,
) -> Event:
    """An event about a step, `width` steps wide. `snr` is its thermal S/N before any smearing;
    a fault ignores it, since its strength comes from the steady sky."""
    if kind not in KINDS:
        raise InputError(f"unknown event {kind!r}; the kinds are {', '.join(KINDS)}")
    return KINDS[kind].draw(rng, Cue(kind, backdrop, step, width, snr))
