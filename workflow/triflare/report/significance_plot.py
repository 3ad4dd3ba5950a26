"""The geometry of the plot of significance against time, in the pixels of an SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triflare.core.candidates import SearchResult
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.report.table import Row

WIDTH, HEIGHT = 1000, 130
LINEAR_SIGMAS = 5.0  # the axis turns logarithmic above this, so that bright events leave room
_RING_WIDTH = 8
SIGMA_TICKS = (0, 2, 5, 10, 20, 50, 100, 300, 1000, 10_000)


@dataclass(frozen=True)
class SignificancePlot:
    path: str  # SVG path data of the best trial of each step
    threshold_y: float
    markers: list[tuple[float, float, Row]]
    rowless: list[tuple[float, float]]  # the peaks above the cut that no row stands for
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    time_unit: str
    width: int = WIDTH
    height: int = HEIGHT


def lay_out_plot(result: SearchResult, rows: Sequence[Row]) -> SignificancePlot:
    setup = result.setup
    span_s = (setup.mjd[-1] - setup.mjd[0]) * SECONDS_PER_DAY
    unit, unit_s = ("s", 1) if span_s < 600 else ("min", 60) if span_s < 18_000 else ("h", 3600)
    sigmas = [result.threshold, *(row.candidate.significance for row in rows)]
    top = 1.25 * np.ma.masked_invalid([*sigmas, *result.peak_significance, 1.0]).max()

    def to_x(mjd: ArrayLike) -> NDArray[np.float64]:
        return np.interp(np.asarray(mjd), setup.mjd[[0, -1]], [0, WIDTH]).round(1)

    def to_y(sigma: ArrayLike) -> NDArray[np.float64]:
        scaled = np.arcsinh(np.clip(sigma, -1, top) / LINEAR_SIGMAS)
        bottom, ceiling = np.arcsinh(np.array([-1, top]) / LINEAR_SIGMAS)
        return (HEIGHT * (ceiling - scaled) / (ceiling - bottom)).round(1)

    x, y = to_x(setup.mjd), to_y(result.peak_significance.astype(float))
    return SignificancePlot(
        path="".join(_path(x[scan], y[scan]) for scan in setup.scans),
        threshold_y=float(to_y(result.threshold)),
        markers=[
            (float(to_x(row.candidate.mjd)), float(to_y(row.candidate.significance)), row)
            for row in rows
        ],
        rowless=[(x[step], y[step]) for step in _rowless_peaks(result, rows, x)],
        x_ticks=[
            (round(WIDTH * tick * unit_s / span_s, 1), f"{tick:g}")
            for tick in _round_ticks(span_s / unit_s)
        ],
        y_ticks=[(float(to_y(tick)), str(tick)) for tick in SIGMA_TICKS if tick < top],
        time_unit=unit,
    )


def _rowless_peaks(result: SearchResult, rows: Sequence[Row], x: NDArray[np.float64]) -> list[int]:
    """The highest step of each run above the cut that touches no row; one in a ring's width."""
    setup, sigmas = result.setup, result.peak_significance
    is_high = sigmas > result.threshold
    run = np.cumsum(np.append(True, np.diff(is_high) | (np.diff(setup.scan) != 0)))
    told = set()
    for row in rows:
        reach_s = row.candidate.width_s / 2 + np.interp(row.candidate.mjd, setup.mjd, setup.step_s)
        ends = row.candidate.mjd + np.array([-reach_s, reach_s]) / SECONDS_PER_DAY
        told.update(run[slice(*np.searchsorted(setup.mjd, ends))].tolist())
    steps = np.flatnonzero(is_high & ~np.isin(run, list(told)))
    steps = steps[np.argsort(-sigmas[steps])]
    peaks = steps[np.sort(np.unique(run[steps], return_index=True)[1])]
    return peaks[np.unique(x[peaks] // _RING_WIDTH, return_index=True)[1]].tolist()


def _path(x: NDArray[np.float64], y: NDArray[np.float64]) -> str:
    """The highest point of each pixel column, with the pen lifted where nothing was searched."""
    starts = np.unique(x.round(), return_index=True)[1]
    path, pen_down = "", False
    for left, peak in zip(x[starts], np.fmin.reduceat(y, starts), strict=True):
        if not np.isnan(peak):
            path += f"L{left:g} {peak:g}" if pen_down else f"M{left:g} {peak:g}h0"
        pen_down = not np.isnan(peak)
    return path


def _round_ticks(span: float) -> NDArray[np.float64]:
    decade = 10 ** np.floor(np.log10(span / 10))
    step = next(decade * factor for factor in (1, 2, 5, 10) if span / (decade * factor) <= 10)
    return np.arange(0, span, step)
