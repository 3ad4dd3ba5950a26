from dataclasses import replace

import numpy as np
import pytest

from triflare.core.errors import InputError
from triflare.core.visibilities import Visibilities
from triflare.inject.events import add_events
from triflare.inject.kinds import KINDS, draw_event
from triflare.inject.passers_by import _with_the_sky
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.modes import MODES
from triflare.simulate.schedule import blank_visibilities

MODE = replace(MODES["askap"], n_antennas=10, n_channels=16, n_steps=24, n_sources=10, ra_deg=320.0)


@pytest.fixture(scope="module")
def truth():
    plan = plan_real_sky(np.random.default_rng(1), replace(MODE, hour_angle_h=0.0))
    return plan.with_brightest(10 * MODE.noise_jy)


def draw(truth, kind, seed=0, **cue):
    cue = {"step": 12, "width": 3} | cue
    return draw_event(np.random.default_rng(seed), kind, truth.backdrop, **cue)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_changes_the_data_alike_whole_and_in_blocks(truth, kind):
    event, quiet = draw(truth, kind), truth.observe()
    assert event.kind == kind
    assert not np.array_equal(truth.observe([event]).data, quiet.data)
    blocks = [
        Visibilities(
            quiet.setup.select_steps(steps),
            quiet.data[:, :, steps],
            quiet.weight[:, :, steps],
            quiet.uvw_m[steps],
        )
        for steps in (slice(0, 12), slice(12, 24))
    ]
    joined = np.concatenate([add_events(block, [event]).data for block in blocks], axis=2)
    assert joined == pytest.approx(add_events(quiet, [event]).data, abs=1e-3)


@pytest.mark.parametrize("kind", ["pulse", "narrow_burst", "drifting_burst", "broadband_near"])
def test_an_emission_has_the_strength_that_was_asked_for(truth, kind):
    event = draw(truth, kind, snr=40)
    event = replace(event, **{"smeared" if "near" in kind else "smeared_in_channel": False})
    data = add_events(blank_visibilities(truth.setup), [event]).data
    assert np.linalg.norm(data) / MODE.noise_jy == pytest.approx(40, rel=0.01)


def test_antennas_that_are_off_source_keep_their_noise(truth):
    event = draw(truth, "off_source", width=24)
    event = replace(event, gains=0 * event.gains)
    for vis in truth.observe([event]), add_events(truth.observe(), [event]):
        assert vis.data.real.std() == pytest.approx(MODE.noise_jy, rel=0.03)


def test_a_distant_emitter_at_the_phase_centre_is_not_smeared_in_time(truth):
    """The sweeps of the source and of the stopped fringes cancel there."""
    setup = truth.setup
    event = draw(truth, "outside_burst")
    near = draw_event(
        np.random.default_rng(0),
        "satellite",
        replace(truth.backdrop, half_power_radius_deg=1e-3),
        step=12,
    )
    position_m = 1.5e11 * near.position_m / np.linalg.norm(near.position_m)
    event = replace(event, position_m=position_m, velocity_m_s=_with_the_sky(setup, position_m))
    swept, sharp = (
        add_events(blank_visibilities(setup), [replace(event, swept=each, smeared=False)]).data
        for each in (True, False)
    )
    assert np.linalg.norm(swept) == pytest.approx(np.linalg.norm(sharp), rel=0.001)


def test_a_drifting_burst_peaks_at_another_time_in_each_channel(truth):
    _, flux = draw(truth, "drifting_burst", width=2).dynamic_spectrum(truth.setup)
    lit = flux[flux.any(axis=(1, 2)), 0]
    centres = lit @ np.arange(lit.shape[1]) / lit.sum(axis=1)
    assert np.ptp(centres) > 3 and abs(np.sign(np.diff(centres)).sum()) == len(lit) - 1


def test_there_is_no_solar_burst_at_night():
    night = plan_real_sky(np.random.default_rng(1), replace(MODE, ra_deg=150.0))
    with pytest.raises(InputError, match="Sun is not up"):
        draw(night, "sun")
