from dataclasses import replace

import numpy as np
import pytest

from triflare.core.dispersion import dispersion_delay_s
from triflare.detect.settings import DetectSettings
from triflare.detect.triggers import Trigger
from triflare.inject.noise import flag_at_random
from triflare.pipeline import Pipeline


def triggers_in(vis, cut=1e-3, **settings):
    return list(Pipeline(vis).detect(DetectSettings(**settings), cut).table.rows(Trigger))


def covers(event, step):
    return event.start - 1 <= step <= event.start + event.width


@pytest.mark.parametrize("antennas", [4, 6, 20])
def test_quiet_skies_give_the_stated_number_of_false_alarms(observe, antennas):
    counts = []
    for seed in range(100):
        vis = observe(antennas=antennas, n_channels=2, sky=5, step_s=3, seed=seed)
        counts.append(
            len(triggers_in(flag_at_random(np.random.default_rng(seed), vis, 0.03), cut=1))
        )
    assert 0.5 < np.mean(counts) < 2


@pytest.mark.parametrize("method", ["matched", "paper"])
@pytest.mark.parametrize("shape", ["top_hat", "gaussian", "exponential", "shark_fin"])
@pytest.mark.parametrize("flux", [8, 1e5])
def test_a_bright_pulse_is_one_event(observe, pulse, method, shape, flux):
    (event,) = triggers_in(observe(pulse(30, 4, flux, shape=shape)), method=method)
    assert abs(event.start + event.width / 2 - 30) < 4 and not event.narrowband


@pytest.mark.parametrize("step", [0, 1, 29, 30, 59])
def test_a_pulse_at_the_edge_of_a_scan_is_one_event(observe, pulse, step):
    (event,) = triggers_in(observe(pulse(step, 1, 20), n_scans=2))
    assert (event.start, event.width) == (step, 1)


def test_a_wide_pulse_is_found_far_below_what_one_difference_sees(observe, pulse):
    vis = observe(pulse(100, 24, 0.12, shape="gaussian"), n_steps=200, sky=0.1)
    (event,) = triggers_in(vis)
    assert covers(event, 100) and event.width >= 12
    vis = observe(pulse(100, 24, 1.2, shape="gaussian"), n_steps=200, sky=0.1)
    assert not triggers_in(vis, method="paper")


def test_two_pulses_are_two_events(observe, pulse):
    events = triggers_in(observe(pulse(20, 1, 30), pulse(32, 1, 1)))
    assert [event.start for event in events] == [20, 32]


@pytest.mark.parametrize(
    "steps", [slice(30, 31), slice(0, 1), slice(1, 2), slice(20, 23), slice(59, 60)]
)
def test_a_dip_in_a_bright_sky_is_no_event(observe, steps):
    vis = observe(sky=20, step_s=0.1)
    data = vis.data.copy()
    data[:, :, steps] *= 0.5
    assert not triggers_in(replace(vis, data=data))


def test_a_dip_after_flagged_steps_is_no_event(observe):
    vis = observe(sky=20, step_s=0.1)
    data, weight = vis.data.copy(), vis.weight.copy()
    data[:, :, :30] = weight[:, :, :30] = 0
    data[:, :, 30] *= 0.5
    assert not triggers_in(replace(vis, data=data, weight=weight))


def test_a_faint_pulse_is_found_during_a_bright_narrow_band_burst(observe, pulse):
    burst = pulse(30, 3, 500, freq_lo_hz=1.4e9, freq_hi_hz=1.4e9 + 125e3, offset=(0.003, 0))
    narrow, broad = triggers_in(observe(burst, pulse(30, 1, 0.35), n_channels=16))
    assert narrow.narrowband and np.flatnonzero(narrow.bands).tolist() == [8]
    assert not broad.narrowband and covers(broad, 30) and not broad.bands[8]


@pytest.mark.parametrize("flux", [0.5, 50])
def test_a_dispersed_pulse_is_one_event_with_its_dm(observe, pulse, flux):
    plan = {"n_channels": 32, "bandwidth_hz": 300e6, "step_s": 0.01, "sky": 0.1}
    dm = 0.12 / dispersion_delay_s(observe(**plan).setup, 1)[0]
    (event,) = triggers_in(observe(pulse(20, 1, flux, dm=dm), **plan), dm_max=2 * dm)
    assert event.dm == pytest.approx(dm, rel=0.25) and covers(event, 20)


@pytest.mark.parametrize("apart", [2, 4])
def test_a_faint_pulse_is_found_on_the_flank_of_a_bright_one(observe, pulse, apart):
    events = triggers_in(observe(pulse(30, 1, 1e4), pulse(30 + apart, 1, 0.6)))
    assert [(event.start, event.round) for event in events] == [(30, 0), (30 + apart, 1)]


def test_a_pulse_is_found_beside_a_dropout(observe, pulse):
    vis = observe(pulse(33, 1, 0.6), sky=20, step_s=0.1)
    vis.data[:, :, 30] *= 0.5
    assert [event.start for event in triggers_in(vis)] == [33]


def test_a_row_does_not_depend_on_the_cut(observe, pulse):
    narrow = pulse(45, 1, 2, freq_lo_hz=1.4e9, freq_hi_hz=1.4e9 + 250e3)
    vis = observe(pulse(10, 1, 0.3), pulse(30, 1, 50), narrow)
    strict, loose = (
        [(each.start, each.significance, each.false_alarms) for each in triggers_in(vis, cut)]
        for cut in (0.01, 30)
    )
    assert len(strict) == 3 and loose[:3] == strict and len(loose) > 5


def test_restless_gains_give_about_the_stated_false_alarms(observe):
    """In thermal noise, these gusts would pass for dozens of events."""
    counts = []
    for seed in range(20):
        vis = observe(
            antennas=7, n_channels=2, n_steps=600, n_scans=20, sky=30, step_s=0.1, seed=seed
        )
        gusts = np.random.default_rng(seed).standard_t(5, (600, 1)).astype(np.float32)
        counts.append(len(triggers_in(replace(vis, data=vis.data * (1 + 0.015 * gusts)), cut=0.1)))
    assert np.mean(counts) < 0.5


@pytest.mark.parametrize("shape", ["top_hat", "gaussian"])
@pytest.mark.parametrize("width", [16, 22])
def test_a_bright_pulse_of_up_to_half_a_scan_is_found(observe, pulse, shape, width):
    events = triggers_in(observe(pulse(24, width, 1e3, shape=shape), n_steps=48, antennas=14))
    assert events  # perhaps its two edges, which `classify` joins
    assert all(abs(event.start - 24) <= width for event in events)
