import numpy as np
import pytest

from triflare.filters.bank import FIRST_DIFFERENCE, TrialSeries, matched_bank
from triflare.filters.filtered import FilteredTrials

BANK = [FIRST_DIFFERENCE, *matched_bank(200, 32, dense=True), *matched_bank(200, 32, dense=False)]


def filtered(data, weight, series, first_step=0):
    trials, unit = FilteredTrials([series], data.shape[1]), np.ones(data.shape[1], np.float32)
    trials.fill(data.astype("c8"), weight.astype("f4"), first_step, unit)
    return trials.read(slice(None))


def draw_weights(rng, shape):
    return rng.uniform(0.2, 3, shape) * (rng.random(shape) > 0.25)


@pytest.mark.parametrize("time_filter", BANK[1:], ids=str)
def test_a_straight_line_gives_nothing_whatever_is_flagged(time_filter):
    rng = np.random.default_rng(1)
    weight = draw_weights(rng, (200, 21))
    line = (3 - 1j) + np.arange(200)[:, None] * rng.normal(0, 0.1, 21) * (1 + 2j)
    series = TrialSeries(time_filter, range(time_filter.width * 2, 130, time_filter.bin_steps))
    values, _ = filtered(line * (weight > 0), weight, series)
    assert np.quantile(np.abs(values), 0.99) < 1e-3  # the rest have a single sample on their flanks


@pytest.mark.parametrize("time_filter", BANK, ids=str)
def test_noise_comes_out_with_unit_variance_up_to_the_edges(time_filter):
    rng = np.random.default_rng(2)
    weight = draw_weights(rng, (70, 3000))
    noise = rng.normal(size=(70, 3000, 2)) @ (1, 1j) / np.sqrt(2 * np.maximum(weight, 1e-9))
    series = TrialSeries(time_filter, range(1, 70 - time_filter.width, time_filter.bin_steps))
    values, present = filtered(noise * (weight > 0), weight, series)
    assert (np.abs(values) ** 2).sum(1) / present.sum(1) == pytest.approx(1, abs=0.12)


def test_a_pulse_is_fitted_as_least_squares_would():
    rng = np.random.default_rng(3)
    time_filter = matched_bank(200, 3, dense=True)[-1]
    weight, data = rng.uniform(0.2, 3, (40, 1)), rng.normal(size=(40, 1)) + 0j
    flanks, pulse = np.r_[14:20, 23:29], np.arange(20, 23)
    line = np.polyfit(flanks, data[flanks, 0].real, 1, w=np.sqrt(weight[flanks, 0]), cov="unscaled")
    centre = np.array([np.average(pulse, weights=weight[pulse, 0]), 1])
    height = np.average(data[pulse, 0], weights=weight[pulse, 0]) - line[0] @ centre
    error = np.sqrt(1 / weight[pulse].sum() + centre @ line[1] @ centre)
    values, _ = filtered(data, weight, TrialSeries(time_filter, range(20, 21)))
    assert values.item() == pytest.approx(height / error, rel=1e-4)


def test_a_trial_needs_only_the_steps_that_it_reaches():
    rng = np.random.default_rng(4)
    data, weight = rng.normal(size=(200, 21)), draw_weights(rng, (200, 21))
    series = TrialSeries(matched_bank(200, 8, dense=False)[-1], range(64, 128, 4))
    steps = slice(series.reach.start, series.reach.stop)
    in_block = filtered(data[steps], weight[steps], series, steps.start)
    assert np.array_equal(in_block, filtered(data, weight, series))


def test_the_bank_reaches_32_steps_but_only_a_sixth_of_a_scan():
    assert [each.width for each in matched_bank(500, 32, dense=False)] == [1, 2, 4, 8, 16, 32]
    assert [each.width for each in matched_bank(40, 32, dense=True)] == [1, 2, 3, 4, 6]
    assert [each.width for each in matched_bank(2, 32, dense=True)] == [1]
