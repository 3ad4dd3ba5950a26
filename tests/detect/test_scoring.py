from dataclasses import fields, replace

import numpy as np
import pytest

from triflare.core.dispersion import dispersion_delay_s
from triflare.core.products import load, save
from triflare.detect.floor import remove_floors
from triflare.detect.scores import Scores, merge_scores
from triflare.detect.scoring import score_trials
from triflare.detect.settings import DetectSettings
from triflare.detect.trials import list_blocks, list_dms
from triflare.inject.gains import apply_gains, draw_gains

WIDE_BAND = {"bandwidth_hz": 400e6, "step_s": 0.01}


@pytest.mark.parametrize("n_parts", [2, 7])
def test_parts_and_threads_give_the_very_same_scores(observe, tmp_path, n_parts):
    vis = observe(antennas=6, n_steps=420, n_scans=2, **WIDE_BAND)
    settings = DetectSettings(dm_max=20)
    for part in range(n_parts):
        scores = score_trials(vis, settings, part=part, n_parts=n_parts, threads=2)
        save(tmp_path / f"{part}.h5", scores)
    merged = merge_scores([load(path, Scores) for path in tmp_path.iterdir()])
    whole = score_trials(vis, settings)
    assert merged.settings == settings and len(whole.dedispersed) > 1
    for field in fields(Scores)[1:]:
        np.testing.assert_array_equal(getattr(merged, field.name), getattr(whole, field.name))


@pytest.mark.parametrize("unit", [1e-14, 1e14])
def test_gain_phases_and_units_change_no_score(observe, unit):
    vis = observe(antennas=8, n_channels=3)
    changed = apply_gains(vis, draw_gains(np.random.default_rng(1), vis.setup))
    changed = replace(changed, data=changed.data * np.float32(unit))
    found, expected = (score_trials(v, DetectSettings()).undispersed for v in (changed, vis))
    assert np.quantile(np.abs(found - expected), 0.99) < 0.01


@pytest.mark.parametrize("seed", range(8))
def test_trials_tile_each_scan_and_none_comes_twice(observe, seed):
    rng = np.random.default_rng(seed)
    plan = {"n_steps": int(rng.integers(6, 900)), "n_scans": int(rng.integers(1, 4))}
    setup = observe(antennas=4, n_channels=1, **plan).setup
    setup = replace(setup, antenna_names=("",) * rng.choice([4, 100]))
    trials = [
        (series.time_filter, start)
        for block in list_blocks(setup, DetectSettings())
        for series in block.series
        for start in series.starts
    ]
    assert len(set(trials)) == len(trials)
    for scan in setup.scans:
        own = [(each, start) for each, start in trials if start in scan]
        assert max(each.width for each, _ in own) > min(len(scan) // 6, 32) / 2
        for time_filter in {each for each, _ in own}:
            starts = np.sort([start for each, start in own if each == time_filter])
            # A pulse anywhere in the scan lies within half of its width of a trial.
            assert starts[0] == scan.start
            assert np.diff(starts).max() <= max(time_filter.width / 2, 1)
            assert 0 <= starts[-1] + time_filter.width - scan.stop <= time_filter.width / 2


def test_dispersion_trials_follow_the_resolution_and_end_with_the_scan(observe):
    setup = observe(antennas=4, n_steps=400, n_channels=16, **WIDE_BAND).setup
    steps_per_dm = np.ptp(dispersion_delay_s(setup, 1)) / 0.01
    sweeps = list_dms(setup, DetectSettings(dm_max=1e5)) * steps_per_dm
    assert np.diff(sweeps)[:8] == pytest.approx(1) and sweeps[-1] == pytest.approx(400)
    assert len(sweeps) < 60
    assert list_dms(setup, DetectSettings(dm_max=0.4 / steps_per_dm)).tolist() == [0]


def test_a_floor_is_removed_and_a_peak_on_it_is_kept():
    scores = np.random.default_rng(0).normal(size=(1, 400)).astype(np.float32)
    scores += np.linspace(0, 12, 400, dtype=np.float32)
    scores[0, 300] += 30
    scores[0, 100:110] = np.nan
    above = remove_floors(scores, np.array([0, 400]), np.array([[1, 1, 5, 5]]))[0]
    assert np.flatnonzero(above > 3.5).tolist() == [300]
