import numpy as np
import pytest

from triflare.core.errors import InputError
from triflare.ingest.time_grid import cluster_dumps, lay_out_scans, repeat_times


def scan_lengths(time_s, numbers=0):
    time_s = np.asarray(time_s, float)
    new_number = np.diff(np.broadcast_to(numbers, len(time_s))) != 0
    return np.bincount(lay_out_scans(time_s, new_number & False, new_number).scan).tolist()


def cluster(series_times):
    time_s = np.concatenate(series_times)
    series = np.repeat(np.arange(len(series_times)), [len(times) for times in series_times])
    order = np.argsort(time_s, kind="stable")
    repeat_s = repeat_times(time_s, series)[order]
    return cluster_dumps(time_s[order], repeat_s, np.ones(len(order), int))


def test_short_gaps_are_filled_and_long_ones_cut():
    assert scan_lengths([0, 2, 3]) == [4]
    assert scan_lengths(np.r_[0:5, 10:15]) == [15]
    assert scan_lengths(np.r_[0:5, 11:15, 100]) == [5, 4, 1]


def test_a_scan_number_cuts_only_with_a_gap():
    time_s = np.r_[0:6, 7:13]
    assert scan_lengths(time_s, time_s // 3) == [6, 6]


@pytest.mark.parametrize("slow_s", [2, 3, 10])
@pytest.mark.parametrize("counts", [(40, 12), (12, 40)])
def test_scans_keep_their_own_cadence(slow_s, counts):
    fast, slow = np.arange(counts[0]), slow_s * np.arange(counts[1])
    assert scan_lengths(np.r_[fast, fast[-1] + 15 + slow]) == list(counts)
    assert scan_lengths(np.r_[slow, slow[-1] + 15 + fast]) == list(counts[::-1])
    assert len(cluster([np.r_[fast, fast[-1] + 15.0 + slow]])[1]) == sum(counts)


@pytest.mark.parametrize("seed", range(20))
def test_steps_survive_jitter_and_loss(seed):
    rng = np.random.default_rng(seed)
    step_s = 10 ** rng.uniform(-2, 2)
    steps = np.union1d([0, 79], np.flatnonzero(rng.random(80) > 0.2))
    series = [steps[rng.random(len(steps)) > 0.2] for _ in range(15)]
    _, dump_s = cluster(
        [5e9 + step_s * (own + rng.uniform(-0.25, 0.25, len(own))) for own in series]
    )
    no_change = np.zeros(len(dump_s) - 1, bool)
    time_grid = lay_out_scans(dump_s, no_change, no_change)
    np.testing.assert_array_equal(time_grid.step_of_dump, steps)
    np.testing.assert_allclose(time_grid.step_s, step_s, rtol=0.01)


def test_baselines_averaged_for_longer_are_left_out():
    native = np.arange(16.0)
    dump, dump_s = cluster([native] * 3 + [native.reshape(-1, n).mean(axis=1) for n in (2, 4)])
    np.testing.assert_array_equal(dump_s, native)
    assert np.sum(dump < 0) == 8 + 4


def test_times_without_a_grid_are_refused():
    with pytest.raises(InputError, match="no grid of time steps"):
        cluster([np.arange(0, 100, step_s) for step_s in np.linspace(1, 3, 20)])
