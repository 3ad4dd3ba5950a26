from dataclasses import replace

import numpy as np
import pytest

from triflare.core.baselines import antenna_pairs
from triflare.flag.finding import find_mask
from triflare.flag.mask import Mask, MaskedVisibilities


def garbage(shape, seed=0):
    return (np.random.default_rng(seed).normal(size=(*shape, 2)) @ (1, 1j)).astype(np.complex64)


def baselines_of(antennas, n_antennas=20):
    return np.isin(antenna_pairs(n_antennas), antennas).any(axis=0)


@pytest.mark.parametrize("seed", range(60))
def test_no_pulse_is_masked_however_bright_long_or_narrow(observe, pulse, seed):
    rng = np.random.default_rng(seed)
    shape = {"shape": rng.choice(["top_hat", "gaussian", "exponential"])}
    band = {"freq_lo_hz": 1.4e9, "freq_hi_hz": 1.4e9 + rng.choice([2e5, 1e6])} if seed % 3 else {}
    where = {"offset": tuple(rng.uniform(-0.004, 0.004, 2))}
    size = rng.uniform(0, 59), 25 ** rng.random(), 10 ** rng.uniform(-0.5, 5)
    vis = observe(
        pulse(*size, **shape, **band, **where),
        antennas=int(rng.choice([4, 7, 14, 30])),
        sky=rng.choice([0.1, 3, 100]),
        step_s=rng.choice([0.5, 8]),
        seed=seed,
    )
    mask = find_mask(vis)
    assert not mask.cells.any() and not mask.antennas.any()


@pytest.mark.parametrize("antennas", [7, 20])
@pytest.mark.parametrize("size", [5, 1000])
def test_garbage_is_masked_and_a_pulse_beside_it_is_not(observe, pulse, antennas, size):
    vis = observe(pulse(41, 1, 30), antennas=antennas)
    vis.data[2:, :, 20:40] += size * garbage(vis.data[2:, :, 20:40].shape)
    expected = Mask.empty(vis.setup)
    expected.cells[2:, 20:40] = True
    mask = find_mask(vis)
    assert not np.any(mask.cells & ~expected.cells) and not mask.antennas.any()
    assert mask.cells.sum() >= 0.9 * expected.cells.sum()
    assert f"garbage: {mask.cells.mean():.2%}" in mask.describe(vis.setup)


def test_one_faulty_antenna_does_not_cost_the_step(observe):
    vis, hit = observe(), baselines_of([7])
    vis.data[:, :, 30, hit] += 100 * garbage(vis.data[:, :, 30, hit].shape)
    mask = find_mask(vis)
    assert np.argwhere(mask.antennas).tolist() == [[30, 7]] and not mask.cells.any()
    data, weight = MaskedVisibilities(vis, mask).read(0, 0, 29, 32)
    assert np.array_equal(weight == 0, np.outer([0, 1, 0], hit)) and not data[1, hit].any()
    assert vis.weight.all()


def test_antennas_that_arrive_late_are_masked_until_they_do(observe):
    vis, late = observe(sky=20, step_s=0.5), np.random.default_rng(0).integers(1, 6, 20)
    off = np.arange(60)[:, None] < late
    for step in range(5):
        hit = baselines_of(np.flatnonzero(off[step]))
        vis.data[:, :, step, hit] = garbage(vis.data[:, :, step, hit].shape, step)
    masked = find_mask(vis).antennas  # in the first two steps, too few are there to tell which
    assert masked[off].all() and np.array_equal(masked[2:], off[2:])


def test_parts_give_the_mask_of_the_whole(observe):
    vis = observe(antennas=8, n_steps=400, n_scans=2, n_channels=2)
    vis = replace(
        vis, data=vis.data + 50 * garbage(vis.data.shape) * (np.arange(400) % 37 == 5)[:, None]
    )
    whole, merged = find_mask(vis), Mask.merge([find_mask(vis, part, 3) for part in range(3)])
    assert np.array_equal(whole.cells, merged.cells) and whole.cells.sum() >= 20
