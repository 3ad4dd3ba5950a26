"""How many rows quiet observations give, against the stated rate."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from triflare.core.geometry import field_radius_deg
from triflare.core.visibilities import Visibilities
from triflare.evaluate.sensitivity.common import Row, Run
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.noise import add_noise, draw_antenna_levels, flag_at_random
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.arrays import Array, load_array, random_array
from triflare.simulate.modes import MODES
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import draw_sources, observe_sky

_CUTS, _TAIL_CUTS = (0.1, 1.0), (0.1, 0.01, 0.001)


def measure_false_alarms(run: Run) -> Iterator[Row]:
    """200 observations on real layouts of 6 to 101 antennas, then some on 4 and on 256."""
    mwa, vla = load_array("mwa"), load_array("vla")
    arrays = [
        load_array("atca"),
        vla.select(np.arange(0, 27, 2)),
        vla,
        mwa.select(64),
        mwa.select(101),
    ]
    every = []
    for array in arrays:
        every += (counts := _count_rows(run, array, 40))
        yield from _tabulate(f"{len(array.antenna_names)} antennas", counts)
    yield from _tabulate("6 to 101 antennas", every)
    for n_antennas, count in ((4, 200), (256, 20)):
        array = random_array(np.random.default_rng(run.seed), n_antennas, 3000)
        yield from _tabulate(f"{n_antennas} antennas", _count_rows(run, array, count))


def measure_tail(run: Run) -> Iterator[Row]:
    """Both searches on many small real skies, every second one raw, down to 0.001 false alarms."""
    run = replace(run, settings=replace(run.settings, imaging=True))

    def trial(rng: np.random.Generator, number: int) -> list[list[int]]:
        mode = list(MODES.values())[number // 2 % len(MODES)]
        narrow = replace(mode, n_channels=4, bandwidth_hz=4 * mode.bandwidth_hz / mode.n_channels)
        small = replace(narrow, n_antennas=20, n_steps=24, n_sources=30)
        rows = run.list_candidates(plan_real_sky(rng, small, raw=bool(number % 2)).observe())
        transients = [row for row in rows if row.label == "transient"]
        return [
            [sum(row.false_alarms <= cut for row in some) for cut in _TAIL_CUTS]
            for some in (rows, transients)
        ]

    counts = np.array(run.repeat("tail", 800, trial))
    for case, means in zip(("any label", "transient"), counts.mean(axis=0), strict=True):
        for cut, mean in zip(_TAIL_CUTS, means, strict=True):
            yield Row(case, f"rows an observation, at a stated {cut:g}", mean, len(counts))


def observe_quiet_sky(rng: np.random.Generator, array: Array) -> Visibilities:
    """Steady sources up to 5 times the noise, drifting gains, a noisy antenna and 3% flagged."""
    n_antennas = len(array.antenna_names)
    setup = plan_observation(
        array,
        n_steps=int(rng.integers(30, 200 if n_antennas < 50 else 100)),
        step_s=rng.choice([0.5, 1, 2, 4, 8]),
        n_channels=rng.choice([1, 4, 16] if n_antennas < 200 else [1, 4]),
        bandwidth_hz=4e6,
        hour_angle_h=rng.uniform(-2, 2),
    )
    sources = draw_sources(rng, int(rng.integers(1, 9)), field_radius_deg(setup), rng.uniform(0, 5))
    levels = draw_antenna_levels(rng, n_antennas, noisy_antenna=4)
    gains = draw_gains(rng, setup, amplitude=0.1, drift_rad=0.3, drift_amplitude=0.03)
    received = apply_gains(add_noise(rng, observe_sky(setup, sources), 1, levels), gains)
    return flag_at_random(rng, received, 0.03)


def _count_rows(run: Run, array: Array, count: int) -> list[list[int]]:
    """(observation, cut) rows of any label."""

    def trial(array: Array, rng: np.random.Generator, _: int) -> list[int]:
        vis = observe_quiet_sky(rng, array)
        return [len(run.list_candidates(vis, cut)) for cut in _CUTS]

    return run.repeat(f"quiet {len(array.antenna_names)}", count, partial(trial, array))


def _tabulate(case: str, counts: list[list[int]]) -> Iterator[Row]:
    for cut, mean in zip(_CUTS, np.mean(counts, axis=0), strict=True):
        yield Row(case, f"rows an observation, at a stated {cut:g}", mean, len(counts))
