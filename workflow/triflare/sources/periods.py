"""A period from the arrival times of a few pulses, with every way of counting the turns between.

A solution is t = t_0 + n P with Gaussian errors. Two neighbouring pulses, k turns apart, start one.
Each further pulse splits it into one for each number of turns that fits, and one that takes the
pulse for a stray. Its odds against pulses at random times are multiplied by

    (1 - e) P exp(-r^2 / 2 S) / sqrt(2 pi S)    or, for a stray,    e,

for the residual r, its variance S and the share of strays e. This is a Kalman filter for each
solution.
"""

from math import nan

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from triflare.sources.arrivals import Arrivals

_LEAST_ODDS = 30  # pulses at random times reach these odds less than once in 30
_CREDIBLE = 0.997  # the share of the odds that the error covers
_STRAYS = 0.02
_JITTERS = (0.03, 0.1, 0.3)  # the rms of arrival times, in pulse widths
_ROUNDING = 0.4  # the same in steps: with less, times that are rounded to steps look periodic
_SHORTEST_WIDTHS, _MOST_FIRST_TURNS = 2.5, 100
_N_STARTS = 3  # in case a stray is one of the first two
_REACH_SIGMAS, _NEGLIGIBLE, _MOST_SOLUTIONS = 4.5, 16, 200_000
_WORST_ERROR = 0.25  # of the period; a larger one says that none is known
_SOLUTION = np.dtype(
    [
        (name, float)
        for name in (
            "epoch",
            "period",
            "var_epoch",
            "covariance",
            "var_period",
            "jitter",
            "log_odds",
        )
    ]
)


def find_period(arrivals: Arrivals) -> tuple[float, float]:
    """The likeliest period and its error in seconds; NaN unless the times are clearly periodic.

    The error reaches every other credible solution, but for whole fractions of the period: those
    fit any times that it fits.
    """
    if len(arrivals.time_s) < 3:
        return nan, nan
    gaps_s = np.diff(arrivals.time_s)
    starts = np.argsort(gaps_s)[np.arange(min(_N_STARTS, len(gaps_s))) * (1 + (len(gaps_s) > 4))]
    tries = [_solve(arrivals, int(first)) for first in starts]
    totals = [logsumexp(each["log_odds"]) if len(each) else -np.inf for each in tries]
    if max(totals) < np.log(_LEAST_ODDS):
        return nan, nan
    solutions = np.sort(tries[np.argmax(totals)], order="log_odds")[::-1]
    period_s = float(solutions["period"][0])
    solutions = solutions[solutions["period"] > period_s / 1.5]
    odds = np.cumsum(np.exp(solutions["log_odds"] - solutions["log_odds"][0]))
    credible = solutions[: np.searchsorted(odds, _CREDIBLE * odds[-1]) + 1]
    error_s = float(np.max(abs(credible["period"] - period_s) + np.sqrt(credible["var_period"])))
    return (period_s, error_s) if error_s < _WORST_ERROR * period_s else (nan, nan)


def _solve(arrivals: Arrivals, first: int) -> NDArray:
    """From pulses `first` and the next outward, for as long as the turns can be counted."""
    time_s = arrivals.time_s - arrivals.time_s[first]
    width_s = np.median(arrivals.width_s)

    def variance(pulse: int, jitter: NDArray[np.float64]) -> NDArray[np.float64]:
        return (jitter * width_s) ** 2 + (_ROUNDING * arrivals.step_s[pulse]) ** 2

    gap_s = time_s[first + 1]
    shortest_s = _SHORTEST_WIDTHS * max(width_s, arrivals.step_s[first])
    most_turns = min(int(gap_s / shortest_s), _MOST_FIRST_TURNS)
    turns, jitter = (grid.ravel() for grid in np.meshgrid(1.0 + np.arange(most_turns), _JITTERS))
    solutions = np.zeros(len(turns), _SOLUTION)
    solutions["period"], solutions["jitter"] = gap_s / turns, jitter
    solutions["var_epoch"] = variance(first, jitter)
    solutions["covariance"] = -solutions["var_epoch"] / turns
    solutions["var_period"] = (solutions["var_epoch"] + variance(first + 1, jitter)) / turns**2
    solutions["log_odds"] = -np.log(turns * np.sum(1 / turns))  # periods are even in log P
    for pulse in np.argsort(abs(time_s - gap_s / 2), kind="stable")[2:] if most_turns else ():
        grown = _add_pulse(solutions, time_s[pulse], variance(pulse, solutions["jitter"]))
        if grown is None:
            break
        solutions = grown[grown["log_odds"] > grown["log_odds"].max() - _NEGLIGIBLE]
        if logsumexp(solutions["log_odds"]) < -_NEGLIGIBLE:
            break
    return solutions


def _add_pulse(solutions: NDArray, time_s: float, variance: NDArray[np.float64]) -> NDArray | None:
    """None if there are too many ways to count the turns up to it."""
    nearest = (time_s - solutions["epoch"]) / solutions["period"]
    reach = _REACH_SIGMAS * np.sqrt(_spread(solutions, nearest)[2] + variance) / solutions["period"]
    lowest = np.ceil(nearest - reach)
    counts = (np.floor(nearest + reach) - lowest + 1).astype(np.int64)
    if counts.sum() + len(solutions) > _MOST_SOLUTIONS:
        return None
    new = solutions.repeat(counts)
    turns = (lowest - np.cumsum(counts) + counts).repeat(counts) + np.arange(len(new))
    with_epoch, with_period, spread = _spread(new, turns)
    spread += variance.repeat(counts)
    residual = time_s - new["epoch"] - turns * new["period"]
    density = (1 - _STRAYS) * abs(new["period"]) / np.sqrt(2 * np.pi * spread)
    new["log_odds"] += np.log(density) - residual**2 / (2 * spread)
    new["epoch"] += with_epoch * residual / spread
    new["period"] += with_period * residual / spread
    new["var_epoch"] -= with_epoch**2 / spread
    new["covariance"] -= with_epoch * with_period / spread
    new["var_period"] -= with_period**2 / spread
    as_stray = solutions.copy()
    as_stray["log_odds"] += np.log(_STRAYS)
    return np.concatenate([new[(new["period"] > 0) & (new["var_period"] > 0)], as_stray])


def _spread(solutions: NDArray, turns: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The covariances of the time t_0 + n P with t_0, with P and with itself."""
    with_epoch = solutions["var_epoch"] + turns * solutions["covariance"]
    with_period = solutions["covariance"] + turns * solutions["var_period"]
    return with_epoch, with_period, np.maximum(with_epoch + turns * with_period, 0)
