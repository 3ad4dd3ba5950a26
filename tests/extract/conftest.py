"""A small real sky in four hands, with a bright polarised pulse."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from triflare.core.geometry import offset_to_radec_deg
from triflare.inject.polarised import observe_polarised
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.geometry import offset_at
from triflare.simulate.modes import MODES
from triflare.simulate.writers.files import write_observation

MODE = replace(
    MODES["askap"], n_antennas=14, n_channels=32, bandwidth_hz=64e6, n_steps=24, n_sources=12
)


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """A function that writes a file with a pulse in step 6. Further keywords change the mode."""

    @cache
    def write(suffix="ms", feeds="XY", raw=False, snr=300, dm=0.0, offset_deg=0.4, **mode):
        rng, quv = np.random.default_rng(3), (0.3, -0.4, 0.6)
        truth = plan_real_sky(rng, replace(MODE, **mode), raw=raw, extras={"smearing"})
        pulse = replace(truth.pulse(snr, 1, 6, offset_at(offset_deg, 240)), dm=dm)
        vis = observe_polarised(truth, [(pulse, quv)], feeds)
        write_observation(path := tmp_path_factory.mktemp("scene") / f"pulse.{suffix}", vis)
        at = offset_to_radec_deg(pulse.offset, truth.setup.phase_centre_rad[0])
        iquv = pulse.flux * np.array([1, *quv])
        scale = np.abs(truth.bandpass).mean() ** 2  # of the gains, which sets raw data's unit
        noise = pulse.flux / snr
        return SimpleNamespace(path=path, vis=vis, at=at, iquv=iquv, noise=noise, scale=scale)

    return write
