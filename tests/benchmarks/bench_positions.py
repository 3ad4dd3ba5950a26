"""Positions and origins of simulated events: how often, how well, and how fast."""

import time
from collections import Counter
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from triflare.core.errors import InputError
from triflare.core.geometry import field_radius_deg
from triflare.evaluate.localisation import Trial, draw_step, grid_array, list_facts
from triflare.inject.gains import draw_gains
from triflare.inject.kinds import draw_event
from triflare.inject.real_sky import plan_real_sky
from triflare.measure.settings import LocaliseSettings
from triflare.simulate.arrays import load_array, random_array
from triflare.simulate.geometry import draw_offset
from triflare.simulate.modes import MODES

ARRAYS = {  # array, centre and bandwidth in Hz, sub-bands
    "MWA, 101 tiles": lambda rng: (load_array("mwa").select(101), 154e6, 30e6, 32),
    "VLA B": lambda rng: (load_array("vla"), 1.4e9, 32e6, 32),
    "12 random, 1 km": lambda rng: (random_array(rng, 12, 1000), 8e8, 64e6, 32),
    "6 random, 500 m": lambda rng: (random_array(rng, 6, 500), 1.4e9, 32e6, 16),
    "ATCA 6A": lambda rng: (load_array("atca"), 1.42e9, 1e6, 10),
    "5 x 5 grid": lambda rng: (grid_array(5, 14.6), 150e6, 2e6, 8),
}
GAINS = {
    "none": {"phase_rad": 0},
    "20 deg rms": {"phase_rad": np.radians(20)},
    "random": {},
    "random, delays": {"delay_s": 1e-7},
}
KINDS = ("broadband_even", "broadband_near", "broadband_horizon", "broadband_moving")
SMALL = {"n_channels": 16, "n_steps": 28, "n_sources": 10}
SHRUNKEN = {
    "MWA, 40 tiles": replace(MODES["mwa"], **SMALL, n_antennas=40, bandwidth_hz=2.56e6, step_s=2),
    "ASKAP, 24 dishes": replace(MODES["askap"], **SMALL, n_antennas=24, bandwidth_hz=16e6),
}
N_TRANSIENTS, N_EMITTERS, N_LOOK_ALIKES = 40, 20, 10


def draw_trial(rng, array, gains, faintest):
    setup = draw_step(rng, *ARRAYS[array](rng))
    significance = faintest * 10 ** rng.random()
    settings = LocaliseSettings(phase_floor_deg=0)
    return Trial(setup, significance, draw_gains(rng, setup, **GAINS[gains]), settings)


def transients(rng, array, gains):
    outcomes, start = [], time.process_time()
    for _ in range(N_TRANSIENTS):
        trial = draw_trial(rng, array, gains, faintest=20)
        found, distance = trial.transient(rng, draw_offset(rng, field_radius_deg(trial.setup)))
        outcomes.append((distance / found.error_deg, found.vetoed))
    ms = 1e3 * (time.process_time() - start) / N_TRANSIENTS
    ratios, vetoed = np.transpose(outcomes)
    placed, covered = np.count_nonzero(ratios >= 0), np.count_nonzero(ratios < 1)
    worst = f"{np.nanmax(ratios):.1f}" if placed else ""
    return f"{placed:8}{covered:8}{worst:>8}{vetoed.sum():8.0f}{ms:8.0f}"


def vetoed(rng, array, gains, kind):
    trials = (draw_trial(rng, array, gains, faintest=100) for _ in range(N_EMITTERS))
    return sum(trial.interference(rng, kind).vetoed for trial in trials)


def origins(rng, mode, kind):
    """Of each event that is found, the origin of its most significant trigger."""
    counts = Counter()
    for _ in range(N_LOOK_ALIKES):
        truth = plan_real_sky(rng, replace(SHRUNKEN[mode], ra_deg=320 if kind == "sun" else 150))
        snr, width = 100 * 10 ** rng.random(), rng.choice([1, 3, 5])
        try:
            event = draw_event(rng, kind, truth.backdrop, step=14, width=width, snr=snr)
        except InputError:  # the Sun is not up
            continue
        if records := list_facts(truth.observe([event])):
            location = max(records, key=lambda each: each.trigger.significance).location
            counts[location.body or location.origin] += 1
    return dict(counts.most_common())


def single_steps():
    rng = np.random.default_rng(2027)
    print(f"{N_TRANSIENTS} transients a row, of 20 to 200 sigma in the image, with no error floor")
    titles = "placed", "in 1 err", "worst", "vetoed", "CPU ms"
    print(f"{'Array':18}{'Phase errors':15}", *(f"{title:>7}" for title in titles))
    for array in ARRAYS:
        for gains in GAINS:
            print(f"{array:18}{gains:15}{transients(rng, array, gains)}", flush=True)
    print(f"\nVetoed, of {N_EMITTERS} emitters of 100 to 1000 sigma")
    print(f"{'Array':18}{'Phase errors':15}", *(f"{kind:>18}" for kind in KINDS))
    for array in list(ARRAYS)[:3]:
        for gains in ("none", "random"):
            counts = (f"{vetoed(rng, array, gains, kind):18}" for kind in KINDS)
            print(f"{array:18}{gains:15}", *counts, flush=True)


def look_alikes():
    rng = np.random.default_rng(2028)
    print(
        f"\nOrigins of {N_LOOK_ALIKES} events of 100 to 1000 sigma before smearing, on real skies"
    )
    for mode in SHRUNKEN:
        for kind in ("pulse", "outside_burst", "sun", "satellite", "aircraft"):
            print(f"{mode:18}{kind:15}", origins(rng, mode, kind), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        single_steps()
        look_alikes()
