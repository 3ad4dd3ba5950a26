"""Real skies of any size, written as Measurement Sets one step at a time."""

import os
from dataclasses import replace

import numpy as np

from triflare.inject.polarised import observe_polarised
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.geometry import draw_offset
from triflare.simulate.writers.files import write_blocks

PULSE_SNR = 30


def plan_sky(mode, number=0):
    return plan_real_sky(np.random.default_rng([7, number]), mode)


def observe_steps(truth, steps, pulses=(), n_hands=2):
    """A slice of the steps, with noise of its own."""
    sky = truth.sky
    part = replace(
        truth,
        setup=truth.setup.select_steps(steps),
        sky=replace(sky, brightness=sky.brightness[steps], shift_rad=sky.shift_rad[steps]),
        gain_wander=truth.gain_wander[steps],
        noise_seed=truth.noise_seed + steps.start,
    )
    if n_hands == 4:
        return observe_polarised(part, [(pulse, (0, 0, 0)) for pulse in pulses])
    return part.observe(pulses)


def write_sky(path, truth, *, n_steps=None, n_hands=2, n_pulses=0):
    """The first `n_steps`, or all, with bright one-step pulses spread evenly through them."""
    n_steps, rng = n_steps or truth.mode.n_steps, np.random.default_rng(0)
    pulses = {
        int(step): [
            truth.pulse(PULSE_SNR, 1, int(step), draw_offset(rng, truth.mode.half_power_radius_deg))
        ]
        for step in np.linspace(0, n_steps, n_pulses + 2)[1:-1]
    }
    setup = truth.setup.select_steps(slice(0, n_steps))
    setup = replace(setup, polarisations=("XX", "YY", "XY", "YX")[:n_hands])
    steps = (
        observe_steps(truth, slice(step, step + 1), pulses.get(step, ()), n_hands)
        for step in range(n_steps)
    )
    write_blocks(path, setup, steps)
    os.sync()  # or a timed run would wait for the disk
    return path
