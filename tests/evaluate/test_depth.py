import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from triflare.core.candidates import Candidate, SearchResult
from triflare.core.geometry import offset_to_radec_deg
from triflare.evaluate.depth.labels import PULSE_KINDS, label_sky, label_table
from triflare.evaluate.depth.matching import match_pulses
from triflare.evaluate.depth.scenes import draw_scene
from triflare.evaluate.depth.settings import EXTRA_NAMES, MODE_NAMES, DepthScene
from triflare.evaluate.depth.summary import (
    depth_figure,
    depth_table,
    false_alarm_table,
    fit_depth,
    tabulate,
)
from triflare.evaluate.depth.trial import Trial, run_trial
from triflare.evaluate.depth.wsclean import search_with_wsclean
from triflare.inject.real_sky import EXTRAS
from triflare.pipeline import search
from triflare.simulate.modes import MODES
from triflare.simulate.schedule import mjd_at

TINY = DepthScene(widths=(1,), pulses=2, n_antennas=16, n_channels=4, n_steps=24)


def row_for(scene, pulse, shift=(0, 0), late=0, **fields):
    setup = scene.truth.setup
    ra_deg, dec_deg = offset_to_radec_deg(np.add(pulse.offset, shift), setup.phase_centre_rad[0])
    mjd = mjd_at(setup, pulse.step + late)
    row = Candidate(mjd, 10, 0, 1, 0, 9, 0.005, "transient", 1, 0, 0, 0, ra_deg, dec_deg, 1e-3)
    return replace(row, **fields)


def test_the_settings_name_what_the_simulator_has():
    assert (tuple(MODES), EXTRAS) == (MODE_NAMES, EXTRA_NAMES)


def test_pulses_fill_the_beam_and_the_range_and_are_the_same_when_raw():
    scene = draw_scene(DepthScene(), "mwa", 0, raw=False)
    assert scene.pulses == draw_scene(DepthScene(), "mwa", 0, raw=True).pulses
    assert scene.pulses != draw_scene(DepthScene(), "mwa", 1, raw=False).pulses
    assert [pulse.width for pulse in scene.pulses] == [1] * 8 + [4] * 8 + [12] * 8
    assert 10 < np.degrees(np.linalg.norm(scene.offsets, axis=1).max()) < 12.5
    assert 5 < scene.pulses[0].snr < 6.3 < 23 < scene.pulses[7].snr < 30


@pytest.mark.parametrize(("raw", "shift"), [(False, 0), (True, 0), (True, 0.004)])
def test_only_a_transient_at_the_right_time_and_place_is_a_find(raw, shift):
    scene = draw_scene(DepthScene(), "askap", 0, raw=raw)
    rows = [row_for(scene, pulse, (shift, 0)) for pulse in scene.pulses[4:]]
    rows += [
        row_for(scene, scene.pulses[0], (shift, 0), label="rfi"),
        row_for(scene, scene.pulses[1], (shift, 0.002)),
        row_for(scene, scene.pulses[2], (shift, 0), late=3 if scene.pulses[2].step < 45 else -3),
        row_for(scene, scene.pulses[-1], ra_deg=np.nan, dec_deg=np.nan, position_error_deg=np.nan),
        rows[0],
    ]
    pulses, strays = match_pulses(scene, rows)
    assert [pulse["found"] for pulse in pulses] == [False] * 4 + [True] * 28
    assert pulses[4]["miss_deg"] == pytest.approx(np.degrees(shift), abs=1e-6)
    assert len(strays) == 4


def test_a_transient_with_no_position_is_the_only_pulse_at_its_time():
    scene = draw_scene(replace(TINY, pulses=1), "vla", 0, raw=True)
    unplaced = row_for(scene, scene.pulses[0], ra_deg=np.nan, dec_deg=np.nan)
    (pulse,), strays = match_pulses(scene, [unplaced])
    assert (pulse["found"], strays) == (True, [])


def test_a_shift_of_calibrated_data_is_not_forgiven():
    scene = draw_scene(DepthScene(), "askap", 0, raw=False)
    pulses, strays = match_pulses(scene, [row_for(scene, p, (0.001, 0)) for p in scene.pulses])
    assert (sum(pulse["found"] for pulse in pulses), len(strays)) == (0, 32)


@pytest.mark.parametrize("luck", [0, 0.25])
def test_the_depth_and_its_error_are_true(luck):
    rng, sky, pulls = np.random.default_rng(0), np.arange(80) // 8, []
    for _ in range(100):
        snr = 5 * 6 ** rng.random(80)
        seen = snr * rng.lognormal(0, luck, 10)[sky] + rng.normal(0, 1.3, 80)
        depth, error = fit_depth(snr, seen > 10, sky)
        pulls.append((depth - 10) / error)
    assert abs(np.mean(pulls)) < 0.5
    assert 0.7 < np.std(pulls) < 1.3
    assert np.isnan([fit_depth(snr, np.full(80, found), sky) for found in (False, True)]).all()


def test_skies_go_through_the_search_into_tables(tmp_path):
    bright = replace(TINY, faintest=300, brightest=400)
    for content in "pulses", "quiet":
        run_trial(bright, "vla", "calibrated", content, 0, search).save(tmp_path / content)
    trials = [Trial.load(tmp_path / content) for content in ("pulses", "quiet")]
    depths = depth_table(tabulate(trials, "pulses"))
    assert depths[["pulses", "found", "within_3_errors"]].to_numpy().tolist() == [[2, 2, 1]]
    assert len(depth_figure(depths).axes) == 1
    noisy = replace(trials[1], sky=1, strays=[{"false_alarms": 0.05}, {"false_alarms": 0.005}])
    quiet = false_alarm_table([*trials, noisy]).iloc[1]
    assert quiet[["skies", "strays", "stated_0.01", "stated_0.001"]].tolist() == [2, 1, 0.5, 0]


@pytest.mark.skipif(not shutil.which("wsclean"), reason="WSClean is not installed")
def test_wsclean_finds_a_bright_pulse_near_its_thermal_snr_and_not_a_faint_one():
    scene = draw_scene(replace(TINY, n_steps=12), "meerkat", 0, raw=False)
    quiet_sky = replace(scene.truth, mode=replace(scene.truth.mode, sefd_jy=1e4))
    pulses = replace(scene.pulses[0], snr=1), replace(scene.pulses[1], snr=15)
    found, _ = search_with_wsclean(replace(scene, truth=quiet_sky, pulses=pulses))
    assert [pulse["found"] for pulse in found] == [False, True]
    assert found[1]["significance"] == pytest.approx(15, rel=0.3)


def test_labels_are_counted_for_clear_pulses_and_for_every_fault():
    def nothing_found(vis):
        return SearchResult(vis.setup, "matched", 0, 0.0, np.zeros(0), ())

    sky = label_sky(TINY, "vla", "calibrated", 0, nothing_found)
    case = {"method": "triflare", "mode": "vla", "gains": "calibrated"}
    table = label_table([sky], pd.DataFrame([case | {"width": 1, "depth": 20.0}]))
    totals = table.query("mode == 'all' and kind == 'all'").set_index("group")
    is_pulse = sky.kind.isin(PULSE_KINDS)
    clear = is_pulse & (sky.width == 1) & (sky.snr > 30)
    assert totals.events.tolist() == [(~is_pulse).sum(), clear.sum()]
    assert totals.share_right.tolist() == [1, 0]
