"""The image search from end to end, on real skies shrunk to take seconds."""

from dataclasses import replace

import erfa
import numpy as np
import pytest

import triflare
from triflare.core.geometry import offset_to_radec_deg
from triflare.detect.image_triggers import find_image_triggers
from triflare.evaluate.causes import beam_rad
from triflare.inject.backdrop import thermal_snr
from triflare.inject.kinds import draw_event
from triflare.inject.real_sky import plan_real_sky
from triflare.pipeline import Pipeline
from triflare.simulate.geometry import draw_offset, offset_at
from triflare.simulate.modes import MODES

MODE = replace(
    MODES["askap"], n_antennas=24, n_channels=8, bandwidth_hz=24e6, n_steps=36, n_sources=20
)


def plan(seed, raw=False, **changes):
    return plan_real_sky(np.random.default_rng(seed), replace(MODE, **changes), raw=raw)


def search(truth, pulses, **settings):
    """The rows beyond chance."""
    rows = triflare.search(truth.observe(pulses), **settings).candidates
    return [row for row in rows if row.false_alarms < 0.003]


def is_at(truth, row, offset):
    place = offset_to_radec_deg(offset, truth.setup.phase_centre_rad[0])
    apart_deg = np.degrees(erfa.seps(*np.radians([row.ra_deg, row.dec_deg, *place])))
    return apart_deg < 3 * row.position_error_deg


def assert_one_placed_transient_each(truth, pulses, rows):
    assert [row.label for row in rows] == ["transient"] * len(pulses)
    for pulse in pulses:
        at_once = [row for row in rows if abs(row.mjd - pulse.mjd) * 86400 < pulse.width_s]
        assert sum(is_at(truth, row, pulse.offset) for row in at_once) == 1


@pytest.mark.parametrize("raw", [False, True])
def test_pulses_far_too_faint_for_closure_are_placed(raw):
    truth = plan(0, raw)
    pulses = [
        truth.pulse(12, 1, 8, offset_at(0.7, 30)),
        truth.pulse(15, 4, 25, offset_at(0.4, 200)),
    ]
    rows = search(truth, pulses)
    assert_one_placed_transient_each(truth, pulses, rows)
    assert {row.found_by for row in rows} == {"image"}
    assert not search(truth, pulses, imaging=triflare.ImagingSettings(enabled=False))


@pytest.mark.parametrize(
    ("snr", "width", "raw"), [(100, 1, False), (1e5, 1, True), (1e5, 12, False)]
)
def test_a_pulse_of_any_strength_is_one_row(snr, width, raw):
    truth = plan(1, raw)
    pulse = truth.pulse(snr, width, 17, offset_at(0.5, 100))
    rows = search(truth, [pulse])
    assert_one_placed_transient_each(truth, [pulse], rows)
    assert rows[0].found_by == "both"
    assert rows[0].width_s == pytest.approx(pulse.width_s, rel=0.2)


def test_two_events_at_once_are_two_rows_and_a_narrow_one_keeps_its_band():
    truth = plan(2)
    narrow = replace(
        truth.pulse(45, 1, 25, offset_at(0.6, 100)), freq_lo_hz=879e6, freq_hi_hz=882e6
    )
    pulses = [
        truth.pulse(80, 1, 10, offset_at(0.5, 30)),
        truth.pulse(13, 1, 10, offset_at(0.3, 200)),
        narrow,
    ]
    rows = search(truth, pulses)
    assert_one_placed_transient_each(truth, pulses, rows)
    (row,) = (row for row in rows if is_at(truth, row, narrow.offset))
    assert (row.freq_lo_mhz, row.freq_hi_mhz) == (879, 882)


def find_triggers(vis, max_false_alarms=0.003):
    settings = triflare.DetectSettings(), triflare.ImagingSettings(), triflare.LocaliseSettings()
    with Pipeline(vis).imaged(*settings) as pipeline:
        return find_image_triggers(pipeline.images, settings[1], max_false_alarms)


def test_a_burst_that_drifts_is_one_row_with_the_band_and_time_that_it_covers():
    truth = plan(2)
    pulse = truth.pulse(70, 1, 0, offset_at(0.6, 100))
    lows_hz = truth.setup.edges_hz[0, 6:0:-1]
    pieces = [
        replace(pulse, mjd=mjd, freq_lo_hz=low_hz, freq_hi_hz=low_hz + 3e6)
        for mjd, low_hz in zip(truth.setup.mjd[10:16], lows_hz, strict=True)
    ]
    (row,) = search(truth, pieces)
    assert is_at(truth, row, pulse.offset)
    assert (row.freq_lo_mhz, row.freq_hi_mhz, row.width_s) == pytest.approx((879, 897, 60))


@pytest.mark.parametrize("kind", ["slewing", "off_source", "sky_swell", "calibration_steps"])
def test_a_fault_of_the_instrument_neither_hides_a_pulse_nor_makes_one(kind):
    truth = plan(0)
    fault = draw_event(np.random.default_rng(1), kind, truth.backdrop, step=18, width=4)
    (trigger,) = find_triggers(truth.observe([fault, truth.pulse(12, 1, 28, offset_at(0.5, 30))]))
    assert trigger.steps == range(28, 29)
    assert trigger.significance > 9


def test_a_trigger_does_not_depend_on_the_cut():
    truth = plan(3)
    vis = truth.observe([truth.pulse(s, 2, s, offset_at(0.5, 30)) for s in (7, 12, 18)])
    strict, loose = (find_triggers(vis, cut) for cut in (1e-6, 1))
    assert 0 < len(strict) < len(loose)
    np.testing.assert_equal([*map(vars, strict)], [*map(vars, loose[: len(strict)])])


def test_the_brightest_step_of_a_pulsar_is_found(real_data):
    vis = triflare.read_observation([real_data("askap_vela_2020.ms")], triflare.IngestSettings())
    best = find_triggers(vis)[0]
    assert 18 in best.steps
    assert np.hypot(*best.offset) < 1e-4


def test_a_faint_dispersed_pulse_gets_its_dm():
    truth = plan(3, step_s=0.05)
    pulse = replace(truth.pulse(18, 1, 10, offset_at(0.5, 30)), dm=1200)
    (row,) = search(truth, [pulse], detect=triflare.DetectSettings(dm_max=1500))
    assert is_at(truth, row, pulse.offset)
    assert row.dm == pytest.approx(1200, rel=0.25)


def test_a_pulse_that_fills_the_middle_of_three_scans():
    truth = plan(4, n_scans=3, gap_s=200)
    pulse = replace(truth.pulse(60, 12, 17.5, offset_at(0.5, 30)), shape="top_hat")
    pulse = replace(pulse, flux=pulse.flux * 60 / thermal_snr(truth.setup, MODE.noise_jy, pulse))
    assert_one_placed_transient_each(truth, [pulse], search(truth, [pulse]))


def test_long_pulses_and_seams_in_a_long_field_whatever_the_threads():
    truth = plan(
        5, n_steps=400, step_s=3, n_channels=2, bandwidth_hz=6e6, n_antennas=16, n_sources=3
    )
    pulses = [
        truth.pulse(16, 4, 99.5, offset_at(0.5, 90)),
        truth.pulse(25, 100, 220, offset_at(0.7, 130)),
    ]
    rows = search(truth, pulses)
    assert_one_placed_transient_each(truth, pulses, rows)
    threaded = search(truth, pulses, threads=2)
    assert [row.significance for row in threaded] == [row.significance for row in rows]


def test_a_bright_event_in_bad_phases_is_one_row_without_a_position():
    truth = plan(6, raw=True, n_sources=0)
    (row,) = search(truth, [truth.pulse(150, 1, 10, offset_at(0.5, 30))])
    assert (row.label, row.found_by) == ("transient", "closure")
    assert np.isnan(row.ra_deg)


@pytest.mark.parametrize(("share", "labels"), [(0.01, []), (0.3, ["variable"]), (3, ["transient"])])
def test_a_steady_source_is_judged_against_its_own_flux(share, labels):
    truth = plan(7)
    sources = truth.sky.components
    inside = np.flatnonzero(np.hypot(*sources.offset.T) < np.radians(0.8))
    source = inside[sources.flux_jy[inside].argmax()]
    pulse = truth.pulse(10, 4, 17, tuple(sources.offset[source]))
    rows = search(truth, [replace(pulse, flux=share * sources.flux_jy[source])])
    assert [row.label for row in rows] == labels


def test_the_result_says_which_search_ran_and_why():
    assert "closure and imaging" in triflare.search(plan(0, n_steps=8).observe()).searches
    few = triflare.search(plan(0, n_steps=8, n_antennas=8).observe())
    assert "closure only, as imaging needs 10 antennas" in few.searches


@pytest.mark.parametrize("seed", range(4))
def test_bright_pulses_are_not_put_on_the_high_side_lobes_of_a_small_array(seed):
    rng = np.random.default_rng(seed)
    mode = replace(MODES["vla"], n_antennas=14, n_channels=4, bandwidth_hz=2e6, n_steps=30)
    truth = plan_real_sky(rng, replace(mode, n_sources=2))
    pulses = [truth.pulse(50, 1, step, draw_offset(rng, 0.2)) for step in (5, 15, 25)]
    assert_one_placed_transient_each(truth, pulses, search(truth, pulses))


def test_a_pulse_within_a_beam_of_a_steady_source_has_its_own_place():
    truth = plan(3)
    source = next(each for each in truth.backdrop.sources[4:] if np.hypot(*each.offset) < 0.012)
    beside = np.add(source.offset, (beam_rad(truth.setup) / 2, 0))
    pulse = replace(truth.pulse(60, 1, 17, tuple(beside)), flux=5 * source.flux)
    (row,) = rows = search(truth, [pulse])
    assert_one_placed_transient_each(truth, [pulse], rows)
    assert row.flux == pytest.approx(pulse.flux, rel=0.1)


def test_a_pulse_is_listed_beside_a_brighter_one_that_could_not_be_taken_out():
    truth = plan(4)
    flares = [truth.pulse(200, 1, 2 * n + 2, offset_at(0.7, 22 * n)) for n in range(16)]
    pulses = [truth.pulse(45, 1, 17, offset_at(0.3, 80)), truth.pulse(22, 1, 17, offset_at(0.5, 7))]
    rows = search(truth, flares + pulses)
    assert all(any(is_at(truth, row, each.offset) for row in rows) for each in pulses)
