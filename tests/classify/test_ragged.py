"""Whatever is missing or wild in the data, a search ends cleanly with well-formed rows."""

from dataclasses import replace

import numpy as np
import pytest

import triflare
from triflare.core.baselines import antenna_pairs, to_matrix


def make_ragged(rng, vis):
    data, weight = (
        vis.data.copy(),
        vis.weight * rng.lognormal(0, rng.choice([0, 1]), vis.data.shape),
    )
    first, second = antenna_pairs(vis.setup.n_antennas)
    for _ in range(rng.integers(6)):
        where = [slice(None)] * 4
        for axis in rng.choice(4, rng.integers(1, 4), replace=False):
            start = rng.integers(weight.shape[axis])
            where[axis] = slice(start, start + rng.integers(1, weight.shape[axis] // 2 + 2))
        if rng.random() < 0.3:
            where[3] = (first == (antenna := rng.integers(4))) | (second == antenna)
        if rng.random() < 0.7:
            weight[tuple(where)] = 0
        else:
            data[tuple(where)] *= np.float32(10 ** rng.uniform(-6, 6))
    weight *= rng.random(weight.shape) > rng.choice([0, 0.05, 0.5])
    return replace(vis, data=data * (weight > 0), weight=weight.astype(np.float32))


def closes_twice_in_a_scan(vis):
    """Whether four antennas have data, and a sub-band has a triangle at two steps of one scan."""
    valid = to_matrix((vis.weight > 0).astype(float))
    closed = (valid @ valid * valid).any(axis=(-1, -2))
    twice = any((closed[..., scan].sum(axis=-1) > 1).any() for scan in vis.setup.scans)
    return twice and valid.any(axis=(0, 1, 2, 3)).sum() >= 4


@pytest.mark.parametrize("seed", range(60))
def test_ragged_observations_give_well_formed_rows(observe, pulse, seed):
    rng = np.random.default_rng(seed)
    n_steps = int(2 * 40 ** rng.random())
    vis = observe(
        pulse(rng.uniform(0, n_steps - 1), rng.uniform(0.5, 6), 10 ** rng.uniform(-1, 6)),
        antennas=int(rng.choice([4, 5, 8, 17, 50])),
        sky=rng.choice([0, 1, 100]),
        seed=seed,
        n_steps=n_steps,
        n_scans=int(rng.integers(1, n_steps // 4 + 2)),
        n_channels=int(rng.choice([1, 2, 3, 5, 12])),
        bandwidth_hz=300e6,
        step_s=0.01,
        polarisations=("XX", "YY")[: rng.integers(1, 3)],
    )
    detect = triflare.DetectSettings(
        method=str(rng.choice(["matched", "matched", "paper"])), dm_max=rng.choice([0, 0, 100])
    )
    classify = triflare.ClassifySettings(max_false_alarms=3, max_pictures=2)
    vis = make_ragged(rng, vis)
    unaveraged = triflare.IngestSettings(subbands=len(vis.setup.freq_hz))
    if not closes_twice_in_a_scan(vis):
        with pytest.raises(triflare.InputError, match="flagged|triangle|too few|too little"):
            triflare.search(vis, ingest=unaveraged)
        return
    result = triflare.search(vis, ingest=unaveraged, detect=detect, classify=classify)
    assert len(result.peak_significance) == n_steps
    for row in result.candidates:
        assert vis.setup.mjd[0] <= row.mjd <= vis.setup.mjd[-1] and row.width_s > 0
        assert 1250 <= round(row.freq_lo_mhz) < round(row.freq_hi_mhz) <= 1550
        assert result.threshold <= row.significance < np.inf and row.false_alarms <= 3.001
        assert row.p_noise + row.p_transient + row.p_rfi == pytest.approx(1)


@pytest.mark.parametrize(("n_steps", "weight", "cause"), [(1, 1, "too little"), (20, 0, "flagged")])
def test_visibilities_that_cannot_be_searched_are_refused(observe, n_steps, weight, cause):
    vis = observe(n_steps=n_steps)
    with pytest.raises(triflare.InputError, match=cause):
        triflare.search(replace(vis, weight=vis.weight * weight))
