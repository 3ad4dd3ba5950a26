"""The Monte Carlo that checks the fitted null distributions of `closure.significance`.

Gaussian noise goes through the search's own kernels. Where a fit holds, the share of scores above
g is that of a standard normal variable, Q(g). The true significance of g is Q^-1 of that share.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import ndtri

from triflare.closure.significance import EIGENVALUE_MIN_ANTENNAS, score_sums
from triflare.closure.sums import closure_sums
from triflare.closure.variance import measure_triangle_variances
from triflare.core.baselines import count_baselines
from triflare.filters.fit import Strips, empty_strips

ANTENNAS = 3, 4, 6, 10, 16, 27, 64, 128, 256
FLAGGED = 0.0, 0.1  # shares of the baselines, drawn anew for each trial
SCORES = np.arange(0, 6.1, 0.5)
_STATISTICS = {"triangles": "Triangle sum", "eigenvalue": "Largest eigenvalue"}
_VALUES = 1e8  # visibilities drawn for each array, at a size of 1
_VALUES_AT_ONCE = 2**18
_EXTRA_POWER = 12.0  # summed over baselines; about what chance adds to a trial at 5 sigma
_FEWEST_IN_TAIL = 20  # trials above a score, counted with their weights, for it to be reported


def null_table(size: float, seed: int, antennas: Sequence[int] = ANTENNAS) -> pd.DataFrame:
    """The true significance of each score that enough trials pass, and its standard error."""
    tables = []
    for n_antennas, flagged in product(antennas, FLAGGED):
        rng = np.random.default_rng([seed, n_antennas, FLAGGED.index(flagged)])
        tails, n_trials = _count_tails(rng, n_antennas, flagged, size)
        for statistic, (weights, squares) in tails.items():
            enough = (weights**2 > _FEWEST_IN_TAIL * squares)[1:]
            share, error = weights[1:][enough] / weights[0], squares[1:][enough] ** 0.5 / weights[0]
            sigma = -ndtri(share)
            columns = {
                "statistic": statistic,
                "antennas": n_antennas,
                "flagged": flagged,
                "trials": n_trials,
                "score": SCORES[enough],
                "true_sigma": sigma,
                "true_sigma_error": error * np.sqrt(2 * np.pi) * np.exp(sigma**2 / 2),
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def null_figure(table: pd.DataFrame) -> Figure:
    """By how much the scores overstate. Points above 0 mean more false alarms than are stated."""
    figure = Figure(figsize=(10, 6), layout="constrained")
    grid = figure.subplots(len(FLAGGED), len(_STATISTICS), sharex=True, sharey=True)
    arrays = sorted(set(table.antennas))
    colours = dict(zip(arrays, colormaps["turbo"](np.linspace(0, 1, len(arrays))), strict=True))
    for axes, (flagged, name) in zip(grid.flat, product(FLAGGED, _STATISTICS), strict=True):
        axes.axhspan(-0.1, 0.1, color="0.92")
        panel = table[(table.flagged == flagged) & (table.statistic == name)]
        for n, rows in panel.groupby("antennas"):
            excess, error = rows.score - rows.true_sigma, rows.true_sigma_error
            axes.errorbar(rows.score, excess, error, fmt=".-", color=colours[n], label=str(n))
        axes.set_title(f"{_STATISTICS[name]}, {flagged:.0%} flagged")
        axes.set(xlabel="score (σ)", ylabel="score − true significance (σ)")
        axes.label_outer()
    handles = grid[0, 0].get_legend_handles_labels()
    figure.legend(*handles, title="antennas", loc="outside right center")
    return figure


def _count_tails(
    rng: np.random.Generator, n_antennas: int, flagged: float, size: float
) -> tuple[dict[str, NDArray[np.float64]], int]:
    """For each statistic, (2, 1 + score): the sums of the trials' weights and of their squares,
    first over all that have a score, then over those above each of SCORES. And the trials drawn."""
    n_baselines = count_baselines(n_antennas)
    names = list(_STATISTICS)[: 1 + (n_antennas >= EIGENVALUE_MIN_ANTENNAS)]
    tails = {name: np.zeros((2, 1 + len(SCORES))) for name in names}
    n_at_once = max(_VALUES_AT_ONCE // (n_baselines + 16), 64)
    n_rounds = int(np.ceil(size * _VALUES / (n_baselines + 16) / n_at_once))
    for _ in range(n_rounds):
        strips, weights = _draw_noise(rng, n_at_once, n_baselines, flagged)
        sums = closure_sums(strips, n_antennas, "eigenvalue" in names)
        variances = measure_triangle_variances(strips, np.array([0, n_at_once]), n_antennas)
        for name in reversed(names):
            scores = score_sums(sums, *variances)
            scored = ~np.isnan(scores)
            bins = np.searchsorted(SCORES, scores[scored])
            for power in (1, 2):
                counts = np.bincount(bins, weights[scored] ** power, 1 + len(SCORES))
                tails[name][power - 1] += counts[::-1].cumsum()[::-1]
            sums[2] = 0  # without an eigenvalue, the triangles are scored
    return tails, n_rounds * n_at_once


def _draw_noise(
    rng: np.random.Generator, n_trials: int, n_baselines: int, flagged: float
) -> tuple[Strips, NDArray[np.float64]]:
    """Trials that stand for complex noise of variance 1, and their (trial,) weights.

    To reach the far tail of a small array, they are drawn with a variance v > 1 (importance
    sampling). A trial of B visibilities with a summed power P then weighs v^B exp(P / v - P).
    """
    variance = 1 + _EXTRA_POWER / n_baselines
    present = rng.random((n_trials, n_baselines), np.float32) >= flagged
    parts = rng.standard_normal((2, n_trials, n_baselines), np.float32)
    parts *= present * np.float32(np.sqrt(variance / 2))
    power = np.einsum("ptb,ptb->t", parts, parts, dtype=float)
    weights = np.exp(present.sum(1) * np.log(variance) + power / variance - power)

    strips = empty_strips(n_baselines, n_trials)
    n_strips, _, n_planes, n_lanes = strips.shape
    planes = np.zeros((n_planes, n_trials, n_strips * n_lanes), np.float32)
    planes[:2, :, :n_baselines], planes[2, :, :n_baselines] = parts, present
    strips[:, :n_trials] = planes.reshape(n_planes, n_trials, n_strips, -1).transpose(2, 1, 0, 3)
    return strips, weights
