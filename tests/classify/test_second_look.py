from dataclasses import replace

import numpy as np
import pytest

import triflare
from triflare.classify.second_look import REMARK
from triflare.imaging.known_place import PlaceTrials, find_new_pulses
from triflare.imaging.pulses import DynamicSpectrum
from triflare.imaging.trials import Band
from triflare.inject.real_sky import plan_real_sky
from triflare.report.picture import draw_all
from triflare.report.table import list_sources, rank_candidates
from triflare.simulate.geometry import offset_at
from triflare.simulate.modes import MODES

MODE = replace(
    MODES["askap"], n_antennas=20, n_channels=4, bandwidth_hz=12e6, n_steps=90, n_sources=6
)


def test_a_repeater_gains_its_faint_pulses_and_with_them_its_period():
    truth, place = plan_real_sky(np.random.default_rng(0), MODE), offset_at(0.5, 100)
    steps = np.arange(5, 90, 9)
    pulses = [truth.pulse(25 if step in (14, 41) else 5.5, 1, step, place) for step in steps]
    result = triflare.search(truth.observe(pulses))
    rows = rank_candidates({"obs": result})
    (source,) = (each for each in list_sources(rows) if len(each.events) > 1)
    found = [rows[index] for index in source.events]
    at_steps = [np.abs(truth.setup.mjd - row.candidate.mjd).argmin() for row in found]
    assert len(set(at_steps)) == len(at_steps) and set(at_steps) <= set(steps)
    faint = [row for row in found if row.candidate.remark == REMARK]
    assert len(faint) >= 3 and all(row.candidate.false_alarms <= 0.01 for row in faint)
    assert np.mean([row.candidate.flux for row in faint]) == pytest.approx(pulses[0].flux, rel=0.25)
    assert source.period_s == pytest.approx(9 * truth.setup.step_s[0], rel=0.01)
    assert all(draw_all([(faint[0], result.setup)]).values())


def count_false_alarms(n_curves, cut, wander=0.0):
    """The mean, in noise of 4 sub-bands to which all add a `wander` of 8 steps."""
    rng, band, ones = np.random.default_rng(0), Band.divide([0], np.zeros(4)), np.ones((200, 4))
    trials, count = PlaceTrials.count([(200, 4)], band), 0
    for _ in range(n_curves):
        slow = np.convolve(rng.normal(size=207), np.full(8, wander / np.sqrt(8)), "valid")
        spectrum = DynamicSpectrum(
            range(200), rng.normal(size=(200, 4)) + slow[:, None], ones, ones
        )
        count += len(find_new_pulses(spectrum, np.zeros(200, bool), 4, trials, cut))
    return count / n_curves


def test_noise_gives_about_the_false_alarms_that_are_claimed():
    assert 0.1 < count_false_alarms(200, 0.5) <= 0.5


def test_a_scintillating_source_is_judged_against_its_own_scatter():
    assert count_false_alarms(30, 0.5, wander=1.5) <= 0.5


def test_faint_pulses_do_not_hide_one_another():
    rng, band, ones = np.random.default_rng(0), Band.divide([0], np.zeros(1)), np.ones((120, 1))
    trials, pulses = PlaceTrials.count([(120, 6)], band), 3.5 * (np.arange(120) % 24 < 3)[:, None]
    curves = (pulses + rng.normal(size=ones.shape) for _ in range(20))
    spectra = (DynamicSpectrum(range(120), curve, ones, ones) for curve in curves)
    found = [find_new_pulses(each, np.zeros(120, bool), 6, trials, 0.01) for each in spectra]
    assert sum(map(len, found)) > 55  # of 100, at 6 sigma
