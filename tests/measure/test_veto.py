from dataclasses import replace

import numpy as np
import pytest

from triflare.core.geometry import ground_positions_m
from triflare.evaluate.localisation import Trial, draw_step
from triflare.inject.emitters import Emitter
from triflare.inject.gains import draw_gains
from triflare.measure.settings import LocaliseSettings
from triflare.simulate.arrays import load_array
from triflare.simulate.geometry import draw_offset, offset_at
from triflare.simulate.schedule import plan_observation


def even_emitter(setup, *position_m):
    return Emitter(
        kind="broadband_even",
        mjd=setup.mjd[0],
        width_s=10,
        flux=1,
        position_m=np.array(position_m),
        velocity_m_s=np.zeros(3),
        response=np.ones(setup.n_antennas),
    )


@pytest.mark.parametrize("array", ["vla", "mwa"])
@pytest.mark.parametrize(
    ("position_m", "words"),
    [((-1e8, 0, 0), "horizon, at azimuth 270"), ((9e3, 9e3, 10), "km away, at azimuth 4")],
)
def test_an_evenly_received_emitter_is_vetoed_and_located(rng, request, array, position_m, words):
    setup = request.getfixturevalue(array)
    found = Trial(setup, 0).localise(rng, even_emitter(setup, *position_m))
    assert found.vetoed
    assert words in found.remark and np.isnan(found.ra_deg)


def test_one_channel_is_enough_for_an_array_with_a_core(rng):
    setup = draw_step(rng, load_array("mwa"), 154e6, 1e5, 1)
    assert Trial(setup, 0).localise(rng, even_emitter(setup, 300, -500, 5)).vetoed


def test_the_veto_can_be_switched_off(rng, vla):
    trial = Trial(vla, 0, settings=LocaliseSettings(veto=False))
    assert not trial.localise(rng, even_emitter(vla, 9e3, 9e3, 10)).vetoed


@pytest.mark.parametrize("delay_s", [0, 3e-8, 1e-6])
def test_an_uncalibrated_transient_is_left_alone(rng, vla, delay_s):
    for _ in range(6):
        trial = Trial(vla, 10 ** rng.uniform(1.3, 3.5), draw_gains(rng, vla, delay_s=delay_s))
        assert not trial.transient(rng, draw_offset(rng, 0.4))[0].vetoed


def test_a_source_high_in_a_far_side_lobe_is_left_alone(rng):
    setup = draw_step(rng, load_array("mwa"), 154e6, 1e6, 32)
    for angle_deg in (0, 120, 240):
        assert not Trial(setup, 500).transient(rng, offset_at(40, angle_deg))[0].vetoed


def test_cables_that_run_out_from_a_hub_are_not_taken_for_an_emitter(rng):
    plan = {"n_steps": 1, "n_channels": 32, "centre_hz": 154e6, "bandwidth_hz": 1e6}
    setup = plan_observation(load_array("mwa"), **plan)
    delay_s = np.linalg.norm(ground_positions_m(setup.antenna_xyz_m), axis=1) / 2.7e8
    gains = draw_gains(rng, setup)
    cables = np.exp(-2j * np.pi * setup.freq_hz[:, None, None] * delay_s).astype(np.complex64)
    trial = Trial(setup, 500, replace(gains, bandpass=gains.bandpass * cables))
    assert not trial.transient(rng, (0, 0))[0].vetoed
