import numpy as np
import pytest

from triflare.closure.paper_features import ClosureProducts, measure_closure_products
from triflare.core.products import load, save
from triflare.filters.difference import difference
from triflare.paper import classical
from triflare.paper.dataset import labelled_steps
from triflare.paper.segments import make_segments
from triflare.paper.settings import PaperEventSettings, PaperSkySettings
from triflare.paper.skies import draw_sky
from triflare.simulate.sky import observe_sky


@pytest.fixture(scope="module")
def skies():
    rng = np.random.default_rng(0)
    return [observe_sky(*draw_sky(rng, PaperSkySettings())) for _ in range(10)]


@pytest.fixture(scope="module")
def measured(skies):
    segments, truth = make_segments(skies, PaperEventSettings(samples_per_class=200), 7, seed=0)
    return measure_closure_products(labelled_steps(difference(segments), truth)), truth


def test_the_split_is_balanced_and_shares_no_segment_or_sky(measured):
    _, truth = measured
    for label in range(3):
        assert np.bincount(truth.part[truth.label == label]).tolist() == [160, 20, 20]
    for group in (truth.step // 48, truth.sky):
        assert len(set(zip(group, truth.part, strict=True))) == len(set(group))


def test_each_labelled_step_shows_its_class(measured):
    closure, truth = measured
    noise, transient, rfi = (closure.products[truth.label == label] for label in range(3))
    assert noise.shape == (200, 3, 20)
    assert abs(noise.mean()) < 0.05
    assert (
        0.7 < np.mean(np.abs(noise) ** 2) < 1.1
    )  # two events in 48 steps raise the noise a little
    narrow = transient[truth.width_steps[truth.label == 1] < 4].mean((1, 2))
    assert narrow.real.min() > 0.5 and np.abs(np.angle(narrow)).max() < 0.4
    assert np.abs(rfi).mean() > 10 and abs(rfi.mean()) < 0.1 * np.abs(rfi).mean()


def test_seven_sigma_is_the_flux_over_both_noises(skies):
    """A sudden rise of 0.1 over differences with an rms modulus of 2 x 0.01 x sqrt(2)."""
    settings = PaperEventSettings(samples_per_class=100, pulse_shape="top_hat")
    segments, truth = make_segments(skies, settings, 7, seed=0)
    change = np.diff(segments.data, axis=2, prepend=0)
    noise = change[:, :, truth.step[truth.label == 0]]
    assert np.sqrt(np.mean(np.abs(noise) ** 2)) == pytest.approx(0.0283, rel=0.03)
    power = np.mean(np.abs(change[:, :, truth.step[truth.label == 1]]) ** 2, axis=(0, 1, 3))
    rise = np.sqrt(power - 0.0283**2)  # an edge falls anywhere in a step: half to all of the flux
    assert 0.04 < rise.min() < 0.06 and 0.09 < rise.max() < 0.11


def test_closure_products_are_stored_with_their_axes(measured, tmp_path):
    save(tmp_path / "closure.h5", measured[0])
    stored = load(tmp_path / "closure.h5", ClosureProducts)
    assert stored.products.shape == tuple(len(getattr(stored, axis)) for axis in stored.axes)
    assert (stored.settings.n_bins, stored.settings.n_bands) == (20, 3)
    np.testing.assert_allclose(stored.freq_hz, [1419.55e6, 1419.95e6, 1420.45e6])
    assert np.diff(stored.perimeter_m).min() >= 0
    assert stored.perimeter_m[-1] == pytest.approx(2 * 5939, abs=2)


@pytest.mark.parametrize("snr", [0, 1, 5])
def test_the_classical_limit_is_a_little_above_a_sources_true_spread(snr):
    rng = np.random.default_rng(0)
    a, b, c = (snr + rng.normal(size=(3, 1, 100, 2000, 2)) @ (1, 1j)) / np.sqrt(2)
    products = a * b * c.conj()
    centred = products - products.mean()
    assert classical.transient_score(products + 0.25 * centred) == pytest.approx(
        snr**3, rel=0.02, abs=0.03
    )
    assert np.isneginf(classical.transient_score(products + 0.4 * centred))


def test_classical_thresholds():
    score = np.array([0.1, 0.5, 3, 0.7, 2, 4, -np.inf])
    labels = np.array([0, 0, 0, 1, 1, 1, 2])
    assert classical.best_threshold(score, labels) == 0.5
    assert classical.apply_rule(score, 0.5).tolist() == [0, 0, 1, 1, 1, 1, 2]
    assert classical.matching_threshold(score, labels, labels) == 3
    assert classical.matching_threshold(score, labels, np.array([1, 1, 0, 1, 1, 1, 2])) == 0.1
