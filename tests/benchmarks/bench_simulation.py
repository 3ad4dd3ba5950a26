"""The CPU time of simulation, injection, writing and recovery, on one thread."""

import time
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from triflare.classify.settings import ClassifySettings
from triflare.detect.settings import DetectSettings
from triflare.evaluate.recovery.completeness import measure_completeness
from triflare.evaluate.recovery.settings import RecoverySettings
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.simulate.arrays import load_array
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import draw_sources, observe_sky
from triflare.simulate.writers.files import FORMATS, write_observation


def best_ms(call, repeat=7):
    return 1e3 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeat))


def main():
    rng = np.random.default_rng(0)
    setup = plan_observation(load_array("vla"), n_steps=96, n_channels=16)
    sources, gains = draw_sources(rng, 5, 0.2, 1), draw_gains(rng, setup, drift_rad=0.1)
    vis = add_noise(rng, observe_sky(setup, sources))
    pulse = Transient(
        mjd=setup.mjd[40], width_s=4, flux=1e-3, shape="gaussian", offset=offset_at(0.1)
    )
    rows = {
        "five steady sources": best_ms(lambda: observe_sky(setup, sources)),
        "thermal noise": best_ms(lambda: add_noise(rng, vis)),
        "drifting gains": best_ms(lambda: apply_gains(vis, gains)),
        "one pulse, in place": best_ms(lambda: pulse.add_to(vis)),
    }
    with TemporaryDirectory() as folder:
        for suffix in FORMATS:
            path = Path(folder, f"bench.{suffix}")
            rows[f"write {suffix}"] = best_ms(lambda path=path: write_observation(path, vis))
    settings = RecoverySettings(fluxes=(10, 100)), DetectSettings(), ClassifySettings()
    recovery_ms = best_ms(lambda: measure_completeness(vis, *settings), repeat=2)
    n_pulses = 2 * len(settings[0].widths) * len(settings[0].offsets) * settings[0].repeats
    rows["recovery by both methods, a pulse"] = recovery_ms / n_pulses
    print(f"{'27 antennas, 16 channels, 2 polarisations, 96 steps':52}{'CPU ms':>8}")
    for name, ms in rows.items():
        print(f"{name:52}{ms:8.1f}")


if __name__ == "__main__":
    main()
