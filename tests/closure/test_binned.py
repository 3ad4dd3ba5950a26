import math
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triflare.closure.binned import bin_triangles, count_parts, equal_shares, sum_closure_products
from triflare.core.baselines import antenna_pairs, count_baselines, to_matrix

quick = settings(max_examples=25, deadline=None, derandomize=True)
cases = given(
    seed=st.integers(0, 2**32),
    n_antennas=st.integers(3, 24),
    n_planes=st.integers(1, 40),
    n_bins=st.integers(1, 25),
)


def baselines_of(positions):
    first, second = antenna_pairs(len(positions))
    return positions[second] - positions[first]


def draw(seed, n_antennas, n_planes, missing=0.1):
    """A generator, antenna positions, and noise (plane, baseline) with gaps in some planes."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_planes, count_baselines(n_antennas), 2)) @ (1, 1j)
    values[::2] *= rng.random(values[::2].shape) >= missing
    return rng, rng.normal(0, 300, (n_antennas, 3)), values


def binned(values, positions, n_bins, threads=1):
    return sum_closure_products(values, bin_triangles(baselines_of(positions), n_bins), threads)


def assert_same(found, expected):
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-5, atol=2e-4)
    np.testing.assert_array_equal(found[1], expected[1])


@quick
@cases
def test_equals_the_direct_form(seed, n_antennas, n_planes, n_bins):
    _, positions, values = draw(seed, n_antennas, n_planes)
    i, j, k = np.array(list(combinations(range(n_antennas), 3))).T
    v, side = to_matrix(values), to_matrix(np.linalg.norm(baselines_of(positions), axis=1))

    products = v[:, i, j] * v[:, j, k] * v[:, i, k].conj()
    ordered = products[:, np.argsort(side[i, j] + side[j, k] + side[i, k])]
    groups = np.split(ordered, equal_shares(len(i), n_bins)[1:-1], axis=1)

    sums = np.stack([group.sum(1) for group in groups], -1)
    counts = np.stack([np.count_nonzero(group, axis=1) for group in groups], -1)
    assert_same(binned(values, positions, n_bins), (sums, counts))


@quick
@cases
def test_is_blind_to_antenna_phases(seed, n_antennas, n_planes, n_bins):
    rng, positions, values = draw(seed, n_antennas, n_planes)
    phases = baselines_of(rng.uniform(0, 2 * np.pi, (n_antennas, n_planes))).T
    assert_same(
        binned(values * np.exp(1j * phases), positions, n_bins), binned(values, positions, n_bins)
    )


@quick
@cases
def test_renumbering_antennas_keeps_the_real_parts(seed, n_antennas, n_planes, n_bins):
    """An imaginary part changes its sign with the direction of travel round the triangle."""
    rng, positions, values = draw(seed, n_antennas, n_planes)
    order = rng.permutation(n_antennas)
    first, second = antenna_pairs(n_antennas)
    sums, counts = binned(
        to_matrix(values)[:, order[first], order[second]], positions[order], n_bins
    )
    expected, expected_counts = binned(values, positions, n_bins)
    assert_same((sums.real, counts), (expected.real, expected_counts))


@quick
@cases
def test_a_point_source_anywhere_gives_its_flux_cubed(seed, n_antennas, n_planes, n_bins):
    rng, positions, _ = draw(seed, n_antennas, n_planes)
    flux = 10 ** rng.uniform(-3, 6, (n_planes, 1))
    values = flux * np.exp(2j * np.pi * rng.normal(size=(n_planes, 3)) @ baselines_of(positions).T)
    sums, counts = binned(values, positions, n_bins)
    np.testing.assert_allclose(sums, flux**3 * counts, rtol=1e-5)


@quick
@cases
def test_blocks_and_threads_change_nothing(seed, n_antennas, n_planes, n_bins):
    rng, positions, values = draw(seed, n_antennas, n_planes)
    whole, _ = binned(values, positions, n_bins)
    blocks = np.array_split(values, rng.integers(1, n_planes + 1))
    parts = [binned(block, positions, n_bins)[0] for block in blocks]
    np.testing.assert_array_equal(np.concatenate(parts), whole)
    np.testing.assert_array_equal(binned(values, positions, n_bins, threads=3)[0], whole)


def test_a_missing_baseline_removes_only_its_own_triangles():
    _, positions, values = draw(0, 12, 2, missing=0)
    values[1, 17] = 0
    _, counts = binned(values, positions, 20)
    assert counts.sum(1).tolist() == [math.comb(12, 3), math.comb(12, 3) - 10]


@pytest.mark.parametrize("uvw", [np.nan, 0.0, 14.0])
def test_unknown_or_equal_lengths_still_give_equal_bins(uvw):
    bins = bin_triangles(np.full((count_baselines(11), 3), uvw), 20)
    assert set(np.diff(bins.edges)) == {8, 9}
    assert len(set(bins.triangles)) == math.comb(11, 3)


def test_the_products_are_never_held():
    _, positions, values = draw(0, 101, 32)
    bins = bin_triangles(baselines_of(positions), 20)
    sum_closure_products(values, bins)
    tracemalloc.start()
    sum_closure_products(values, bins)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < math.comb(101, 3) * 32 * 8 / 10


def test_refuses_another_arrays_bins():
    with pytest.raises(ValueError, match="10 baselines, but bins of 6 antennas"):
        sum_closure_products(np.ones(10, np.complex64), bin_triangles(np.ones((15, 3)), 20))


@pytest.mark.parametrize("n_parts", [2, 7])
def test_parts_hold_each_triangle_once_and_share_their_perimeters(n_parts):
    _, positions, values = draw(0, 60, 2)
    uvw_m = baselines_of(positions)
    whole = bin_triangles(uvw_m, 5)
    parts = [bin_triangles(uvw_m, 5, part, n_parts) for part in range(n_parts)]
    assert sorted(np.concatenate([part.triangles for part in parts])) == sorted(whole.triangles)
    for part in parts:
        assert part.perimeter_m == pytest.approx(whole.perimeter_m, rel=0.1)


def test_a_part_of_the_largest_array_closes_on_a_point_source():
    rng = np.random.default_rng(0)
    uvw_m = baselines_of(rng.normal(0, 300, (2048, 3)))
    assert math.comb(2048, 3) / count_parts(2048) < 2e7
    bins = bin_triangles(uvw_m, 20, 3, 1000)
    sums, counts = sum_closure_products(2 * np.exp(1j * uvw_m @ rng.normal(size=3)), bins)
    assert counts.sum() == pytest.approx(math.comb(2048, 3) / 1000, rel=0.05)
    assert (np.diff(bins.perimeter_m) > 0).all()
    np.testing.assert_allclose(sums, 8 * counts, rtol=1e-5)
