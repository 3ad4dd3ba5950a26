"""Compile the kernels with one small search, before several processes each set out to."""

import numpy as np

import triflare
from triflare.inject.gains import apply_gains, draw_gains
from triflare.simulate.sky import draw_sources

rng = np.random.default_rng(0)
setup = triflare.plan_observation(triflare.load_array("vla").select(14), n_steps=40, n_channels=8)
vis = triflare.add_noise(rng, triflare.observe_sky(setup, draw_sources(rng, 3, 0.1, 1.0)))
vis = triflare.add_events(vis, [triflare.Transient(mjd=setup.mjd[20], width_s=1, flux=3)])
triflare.search(apply_gains(vis, draw_gains(rng, setup)))
