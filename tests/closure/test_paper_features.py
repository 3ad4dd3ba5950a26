import math

import numpy as np
import pytest

from triflare.closure.paper_features import composite_closure_products, feature_vector
from triflare.core.baselines import count_baselines


def uvw(n_antennas):
    return np.random.default_rng(0).normal(size=(count_baselines(n_antennas), 3))


@pytest.mark.parametrize("n_antennas", [3, 4, 5, 6, 27])
@pytest.mark.parametrize(("n_bands", "n_polarisations"), [(1, 1), (2, 2), (3, 1), (10, 2)])
def test_noise_has_unit_power_in_every_input(n_antennas, n_bands, n_polarisations):
    rng = np.random.default_rng(1)
    shape = 1500 if n_antennas < 27 else 300, n_bands, n_polarisations, count_baselines(n_antennas)
    noise = rng.normal(0, 0.5**0.5, (*shape, 2)) @ (1, 1j)
    products = composite_closure_products(noise, uvw(n_antennas))
    assert products.shape == (shape[0], 3, 20)
    np.testing.assert_allclose(np.mean(np.abs(products) ** 2, axis=0), 1, atol=0.3)


def test_a_source_grows_with_the_root_of_the_products_that_are_left():
    values = np.full((6, 2, count_baselines(10)), 2, np.complex64)
    values[2, 0] = values[4:] = 0
    expected = 8 * np.sqrt(math.comb(10, 3) / 20 * np.array([[4], [3], [0]])) * np.ones(20)
    np.testing.assert_allclose(composite_closure_products(values, uvw(10)), expected, rtol=1e-6)


def test_features_keep_the_phase_and_compress_the_modulus():
    products = np.zeros((3, 20), np.complex64)
    products[0, :3] = 0.01, -1e15, 1e15j
    features = feature_vector(products)
    assert features.shape == (120,)
    np.testing.assert_allclose(features[:6], [0.01, 0, -35.23, 0, 0, 35.23], atol=0.005)
    assert not features[6:].any()
