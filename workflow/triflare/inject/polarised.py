"""Observe a real sky in all four hands, with polarised pulses."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from triflare.core.visibilities import Visibilities
from triflare.inject.gains import multiply_by_gains
from triflare.inject.real_sky import RealSky
from triflare.inject.transients import Transient
from triflare.simulate.schedule import blank_visibilities

Polarisation = tuple[float, float, float]  # Q / I, U / I and V / I


def observe_polarised(
    truth: RealSky, pulses: Iterable[tuple[Transient, Polarisation]], feeds: str = "XY"
) -> Visibilities:
    """With feeds "XY" or "RL". The steady sky is unpolarised, and nothing leaks between the hands.

    XX, YY = I +- Q and XY, YX = U +- iV; RR, LL = I +- V and RL, LR = Q +- iU.
    """
    parallel, a, b, smear = truth.observe(), feeds[0], feeds[1], "smearing" in truth.extras
    vis = blank_visibilities(replace(truth.setup, polarisations=(a + a, b + b, a + b, b + a)))
    rng = np.random.default_rng([truth.noise_seed, 1])
    noise = rng.standard_normal(parallel.data.view(np.float32).shape, np.float32)
    vis.data[:, 2:] = truth.mode.noise_jy * noise.view(np.complex64)
    for pulse, (q, u, v) in pulses:
        stokes_i = blank_visibilities(replace(truth.setup, polarisations=("I",)))
        replace(pulse, smeared_in_channel=smear, smeared_in_step=smear).add_to(stokes_i)
        apart, cross = (q, u + 1j * v) if feeds == "XY" else (v, q + 1j * u)
        shares = np.array([1 + apart, 1 - apart, cross, cross.conjugate()], np.complex64)
        vis.data[:] += stokes_i.data * shares[:, None, None]
    # A cross hand takes the gains of its first feed: like raw ones, they do not calibrate it.
    wander = truth.gain_wander[:, None].repeat(4, axis=1)
    multiply_by_gains(vis.data, np.tile(truth.bandpass, (1, 2, 1)), wander, vis.data)
    vis.data[:, :2] += parallel.data
    vis.weight[:] = np.tile(parallel.weight, (1, 2, 1, 1))
    vis.data[vis.weight == 0] = 0
    return vis
