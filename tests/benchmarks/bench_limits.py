"""How many injected top-hats are listed at, below and above a stated limit, on small real skies."""

from dataclasses import replace

import numpy as np

import triflare
from triflare.evaluate.recovery.completeness import measure_completeness
from triflare.evaluate.recovery.settings import RecoverySettings
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.modes import MODES

SHRUNKEN = {"n_antennas": 20, "n_channels": 4, "bandwidth_hz": 8e6, "n_steps": 120, "n_sources": 30}
TIMES_LIMIT = np.array([0.6, 0.8, 1, 1.25, 1.6])
ONE_PULSE = RecoverySettings(fluxes=(1,), widths=(1,), offsets=(0.7,), repeats=1, shape="top_hat")

print(f"mode     data        search   width  share listed at {TIMES_LIMIT}  half at")
for seed, (name, raw, images) in enumerate(
    [("askap", False, True), ("meerkat", True, True), ("vla", False, True), ("vla", True, False)], 1
):
    mode, imaging = replace(MODES[name], **SHRUNKEN), triflare.ImagingSettings(enabled=images)
    vis = plan_real_sky(np.random.default_rng(seed), mode, raw=raw, extras=["flags"]).observe()
    search = triflare.DetectSettings(), triflare.ClassifySettings(), triflare.LocaliseSettings()
    noise = measure_completeness(vis, ONE_PULSE, *search, imaging).image_noise
    limits = triflare.Pipeline(vis).run(imaging=imaging).limits
    for width, limit in ((1, limits[0]), (4, limits[2])):
        fluxes = tuple(TIMES_LIMIT * limit.flux_limit / noise)
        pulses = replace(ONE_PULSE, fluxes=fluxes, widths=(width,), repeats=20)
        result = measure_completeness(vis, pulses, *search, imaging, seed=seed)
        share = result.listed.ravel() / result.injected
        half = result.half_flux_sigma(share) * noise / limit.flux_limit
        kind = "raw" if raw else "calibrated"
        print(
            f"{name:<9}{kind:<12}{limit.searched_by:<9}{width:>5}  {share}  {half:.2f}", flush=True
        )
