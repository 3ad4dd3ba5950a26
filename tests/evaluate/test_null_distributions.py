import numpy as np
import pytest

from triflare.closure import significance
from triflare.evaluate import null_distributions
from triflare.evaluate.null_distributions import null_figure, null_table


@pytest.fixture(scope="module")
def table():
    return null_table(0.03, seed=0, antennas=[3, 6, 27])


def test_the_fits_hold_as_far_as_a_small_run_reaches(table):
    assert table[table.antennas == 6].score.max() >= 4.5
    assert set(table[table.statistic == "eigenvalue"].antennas) == {27}
    assert table.eval("abs(score - true_sigma) < 0.15 + 3 * true_sigma_error").all()


def test_the_weights_give_the_tail_of_plain_noise(table, monkeypatch):
    monkeypatch.setattr(null_distributions, "_EXTRA_POWER", 0)
    plain = null_table(0.03, seed=1, antennas=[3, 6])
    both = table.merge(plain, on=["statistic", "antennas", "flagged", "score"])
    errors = np.hypot(both.true_sigma_error_x, both.true_sigma_error_y)
    assert both.score.max() >= 3
    assert (abs(both.true_sigma_x - both.true_sigma_y) < 4 * errors).all()


def test_a_fit_that_overstates_is_shown_up(monkeypatch):
    def overstating(*arguments):
        return significance.score_sums(*arguments) + 0.5

    monkeypatch.setattr(null_distributions, "score_sums", overstating)
    table = null_table(0.01, seed=0, antennas=[6]).query("1 <= score <= 3")
    assert (table.score - table.true_sigma).mean() == pytest.approx(0.5, abs=0.08)


def test_the_figure_shows_every_row(table):
    curves = [bars.lines[0] for axes in null_figure(table).axes for bars in axes.containers]
    assert sum(len(curve.get_xdata()) for curve in curves) == len(table)
