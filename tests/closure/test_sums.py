"""The whole-array closure statistics, their twin in PyTorch, and their scores in noise."""

import numpy as np
import pytest
import torch
from scipy.special import ndtr

from triflare.closure.gpu import closure_sums_in_torch
from triflare.closure.significance import score_sums
from triflare.closure.sums import closure_sums
from triflare.closure.variance import measure_triangle_variances
from triflare.core.baselines import antenna_pairs, count_baselines, to_matrix
from triflare.filters.fit import empty_strips

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def pack(values, variances=1):
    """(trial, baseline) as strips."""
    strips = empty_strips(values.shape[1], len(values))
    planes = np.zeros((3, len(values), len(strips) * 16), np.float32)
    planes[..., : values.shape[1]] = values.real, values.imag, variances * np.ones(values.shape)
    strips[:, : len(values)] = planes.reshape(3, len(values), -1, 16).transpose(2, 1, 0, 3)
    return strips


def draw_noise(rng, n_trials, n_antennas):
    parts = rng.standard_normal((n_trials, 2 * count_baselines(n_antennas)), np.float32)
    return parts.view(np.complex64) * np.float32(0.5**0.5)


def score(values, variances, n_antennas, with_eigenvalue):
    strips = pack(values, variances)
    sums = closure_sums(strips, n_antennas, with_eigenvalue)
    edges = np.array([0, len(values)])
    return score_sums(sums, *measure_triangle_variances(strips, edges, n_antennas))


@pytest.mark.parametrize("n_antennas", [3, 4, 5, 6, 7, 18, 33, 101])
def test_sums_are_those_of_the_visibility_matrix(n_antennas):
    rng = np.random.default_rng(n_antennas)
    values = draw_noise(rng, 20, n_antennas) * (rng.random(count_baselines(n_antennas)) > 0.1)
    eigenvalues = np.linalg.eigvalsh(to_matrix(values.astype(complex)))
    triangles, power, top = closure_sums(pack(values), n_antennas, True)[:, :20]
    assert triangles == pytest.approx((eigenvalues**3).sum(1) / 6, abs=1e-4 * n_antennas**1.5)
    assert power == pytest.approx((eigenvalues**2).sum(1) / 2, rel=1e-4)
    assert top == pytest.approx(eigenvalues[:, -1], rel=5e-3)


@pytest.mark.parametrize("seed", range(5))
def test_gain_phases_and_antenna_numbers_change_nothing(seed):
    rng = np.random.default_rng(seed)
    n_antennas = int(rng.integers(4, 40))
    values, (first, second) = draw_noise(rng, 16, n_antennas) + 0.5, antenna_pairs(n_antennas)
    phases, order = np.exp(1j * rng.uniform(0, 7, n_antennas)), rng.permutation(n_antennas)
    changed = (to_matrix(values) * np.outer(phases, phases.conj()))[:, order[first], order[second]]
    expected = closure_sums(pack(values), n_antennas, True)
    assert closure_sums(pack(changed), n_antennas, True) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("n_antennas", [14, 64])
def test_pytorch_gives_the_same_sums(n_antennas, device):
    strips = pack(draw_noise(np.random.default_rng(0), 21, n_antennas))
    expected = closure_sums(strips, n_antennas, True)
    found = closure_sums_in_torch(strips, n_antennas, True, device)
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-2)


@pytest.mark.parametrize(
    ("n_antennas", "with_eigenvalue"), [(4, False), (6, False), (14, True), (27, False), (27, True)]
)
@pytest.mark.parametrize("flagged", [0, 0.1])
def test_scores_of_noise_are_standard_normal(n_antennas, with_eigenvalue, flagged):
    rng = np.random.default_rng([n_antennas, with_eigenvalue])
    values = draw_noise(rng, 6_000_000 // count_baselines(max(n_antennas, 10)), n_antennas)
    present = rng.random(values.shape, np.float32) >= flagged
    scores = score(values * present, present, n_antennas, with_eigenvalue)
    scores = scores[~np.isnan(scores)]
    assert abs(scores.mean()) < 0.1 and scores.std() == pytest.approx(1, abs=0.07)
    assert 0.5 < np.mean(scores > 2.7) / ndtr(-2.7) < 1.7


def test_scores_stay_standard_when_only_short_baselines_have_weight():
    rng = np.random.default_rng(0)
    first, second = antenna_pairs(40)
    variances = 1 / (1 + ((second - first) / 5) ** 4)
    scores = score(draw_noise(rng, 4000, 40) * np.sqrt(variances), variances, 40, True)
    assert abs(scores.mean()) < 0.05 and scores.std() == pytest.approx(1, abs=0.06)
