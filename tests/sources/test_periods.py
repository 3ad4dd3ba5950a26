import numpy as np
import pytest

from triflare.sources.arrivals import Arrivals, barycentre_s
from triflare.sources.periods import find_period

PARKES_M = np.array([-4554231.5, 2816759.1, -3454036.3])


def period_of(time_s, width_s=20.0, step_s=8.0):
    return find_period(Arrivals(np.sort(time_s), *np.full((len(time_s), 2), [width_s, step_s]).T))


def pulses(rng, period_s, days, n_turns=7, jitter_s=2.0):
    """A fifth of them are missed."""
    turns = np.concatenate([round(day * 86400 / period_s) + np.arange(n_turns) for day in days])
    turns = turns[rng.random(len(turns)) > 0.2]
    return 5e9 + turns * period_s + rng.normal(0, jitter_s, len(turns))


@pytest.mark.parametrize("days", [[0], [0, 1], [0, 1, 5, 400]])
def test_the_error_covers_the_true_period(days):
    rng = np.random.default_rng(0)
    truth_s = rng.uniform(150, 400, 30)
    found_s, error_s = np.transpose([period_of(pulses(rng, true, days)) for true in truth_s])
    known = np.isfinite(found_s)
    assert known.mean() > 0.8 and np.median(error_s[known]) < 2.5
    misses = abs(found_s - truth_s)[known] / error_s[known]
    assert np.mean(misses < 1) > 0.7 and misses.max() < 3


def test_days_whose_turns_can_be_counted_give_a_far_better_period():
    rng = np.random.default_rng(1)
    period_s, error_s = period_of(pulses(rng, 187.3, [0, 1], n_turns=60))
    assert error_s < 0.005 and abs(period_s - 187.3) < 3 * error_s


def test_a_stray_pulse_does_not_divide_the_period():
    time_s = pulses(np.random.default_rng(2), 300, [0], n_turns=12)
    assert period_of(np.append(time_s, time_s[3] + 100))[0] == pytest.approx(300, abs=1)


@pytest.mark.parametrize("n_pulses", [2, 3, 5, 12])
def test_pulses_at_random_steps_seldom_get_a_period(n_pulses):
    rng = np.random.default_rng(n_pulses)
    draws = (8.0 * rng.choice(450, n_pulses, replace=False) for _ in range(50))
    assert np.isfinite([period_of(time_s, width_s=8)[0] for time_s in draws]).sum() <= 1


def test_barycentred_times_agree_with_astropy():
    from astropy.coordinates import EarthLocation, SkyCoord
    from astropy.time import Time

    from triflare.ingest.formats.uvdata import offline

    with offline():
        time = Time(59100.25, format="mjd", location=EarthLocation(*PARKES_M, unit="m"))
        arrival = time.tdb + time.light_travel_time(SkyCoord(128.8, -45.2, unit="deg"))
    assert barycentre_s(59100.25, 128.8, -45.2, PARKES_M) == pytest.approx(
        arrival.mjd * 86400, abs=1e-4
    )
