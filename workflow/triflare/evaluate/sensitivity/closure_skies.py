"""What a real sky costs the closure search alone, on raw data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Visibilities
from triflare.evaluate.matching import labels_at
from triflare.evaluate.sensitivity.common import Row, Run
from triflare.ingest.averaging import average_visibilities
from triflare.ingest.settings import IngestSettings
from triflare.inject.real_sky import RealSky, plan_real_sky
from triflare.inject.transients import Transient
from triflare.simulate.geometry import draw_offset
from triflare.simulate.modes import MODES, Mode

_WIDTHS = 1, 4
_PULSES, _STEPS_APART = 6, 28  # the fewest in a mode
_SNR_RANGE = 25.0, 400.0
_BISECTIONS = 5


def measure_closure_on_skies(run: Run) -> Iterator[Row]:
    """Each pulse is scaled until it is just a transient, with and without the steady sky."""
    run = replace(run, settings=replace(run.settings, imaging=False))
    for name, mode in MODES.items():
        n_skies = -(-_PULSES // (mode.n_steps // _STEPS_APART))
        least = np.concatenate(run.repeat(name, n_skies, partial(_search_sky, run, mode)), axis=-1)
        for width, (without, with_sky) in zip(_WIDTHS, least, strict=True):
            case, n = f"{name}, {width} steps", len(without)
            yield Row(case, "depth with no sky", np.median(without), n)
            yield Row(case, "depth on the sky", np.median(with_sky), n)
            yield Row(case, "ratio", np.median(with_sky) / np.median(without), n)


def _search_sky(run: Run, mode: Mode, rng: np.random.Generator, _: int) -> NDArray[np.float64]:
    """(width, without or with the sky, pulse) the least thermal S/N that is found."""
    truth = plan_real_sky(rng, mode, raw=True)
    empty = replace(truth, sky=plan_real_sky(rng, replace(mode, n_sources=0)).sky)
    steps = range(_STEPS_APART // 2, mode.n_steps - _STEPS_APART // 2 + 1, _STEPS_APART)
    places = [(step, draw_offset(rng, mode.half_power_radius_deg)) for step in steps]
    noise, sky = _observe(empty, []), _observe(truth, [])
    least = []
    for width in _WIDTHS:
        pulses = [truth.pulse(_SNR_RANGE[1], width, *place) for place in places]
        brightest = _observe(empty, pulses).data - noise.data
        least.append([_least_snr(run, each, brightest, pulses) for each in (noise, sky)])
    return np.array(least)


def _observe(truth: RealSky, pulses: list[Transient]) -> Visibilities:
    return average_visibilities(truth.observe(pulses), IngestSettings())


def _least_snr(
    run: Run, quiet: Visibilities, brightest: NDArray[np.complex64], pulses: list[Transient]
) -> NDArray[np.float64]:
    """(pulse,) by bisection of all at once. `brightest` is their data at the highest S/N."""
    setup = quiet.setup
    nearest = np.abs(setup.mjd[:, None] - [pulse.mjd for pulse in pulses]).argmin(axis=1)
    low, high = (np.full(len(pulses), snr) for snr in _SNR_RANGE)
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        shares = (middle / _SNR_RANGE[1]).astype(np.float32)[nearest, None]
        candidates = run.list_candidates(replace(quiet, data=quiet.data + brightest * shares))
        found = ["transient" in labels_at(setup, candidates, pulse) for pulse in pulses]
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    return np.sqrt(low * high)
