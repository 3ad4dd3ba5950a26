"""The table of what was injected."""

import csv
from collections.abc import Iterable
from math import isnan, nan
from pathlib import Path

from triflare.core.geometry import offset_to_radec_deg
from triflare.core.products import atomic_path
from triflare.core.visibilities import Setup
from triflare.inject.events import Emission, Event
from triflare.inject.transients import Transient
from triflare.simulate.schedule import nearest_step

COLUMNS = (
    *("kind", "label", "mjd", "width_s", "shape", "flux"),
    *("freq_lo_mhz", "freq_hi_mhz", "dm", "ra_deg", "dec_deg"),
)


def write_truth(path: str | Path, setup: Setup, events: Iterable[Event]) -> None:
    """One row an event, in time order. What does not apply to an event is empty."""
    with atomic_path(path) as scratch, scratch.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(COLUMNS)
        for event in sorted(events, key=lambda event: event.mjd):
            row = _describe(setup, event)
            table.writerow("" if isinstance(cell, float) and isnan(cell) else cell for cell in row)


def _describe(setup: Setup, event: Event) -> tuple[str | float, ...]:
    label, position_deg = "rfi", (nan, nan)
    if isinstance(event, Transient):
        centre_rad = setup.phase_centre_rad[nearest_step(setup, event.mjd)]
        label, position_deg = "transient", offset_to_radec_deg(event.offset, centre_rad)
    return (
        *(event.kind, label, event.mjd, event.width_s, event.shape),
        event.flux if isinstance(event, Emission) else nan,
        max(event.freq_lo_hz, setup.freq_hz[0] - setup.bandwidth_hz[0] / 2) / 1e6,
        min(event.freq_hi_hz, setup.freq_hz[-1] + setup.bandwidth_hz[-1] / 2) / 1e6,
        event.dm,
        *position_deg,
    )
