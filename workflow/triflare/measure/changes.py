"""How much light curves change during a pulse, and how much they usually do in as long a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_FLANK_WIDTHS, _LEAST_FLANK_STEPS = 2, 3
_QUANTILE, _QUANTILE_SIGMAS = 0.9, 1.645  # follows heavy tails, but not a few other pulses
_FEWEST_TRIALS = 4


class Curves(NamedTuple):
    """All (step, curve), and 0 where missing."""

    weighted: NDArray[np.float64]  # values times their weights
    weight: NDArray[np.float64]
    variance: NDArray[np.float64]  # of `weighted`


class Changes(NamedTuple):
    """All (curve,), and NaN where there are too few data."""

    change: NDArray[np.float64]
    error: NDArray[np.float64]  # thermal
    scatter: NDArray[np.float64]  # the rms of the change at other times


def measure_changes(curves: Curves, pulse: slice) -> Changes:
    """change = mean(on the pulse) - mean(on its flanks), with half a width left between them."""
    n_steps, width = len(curves.weight), pulse.stop - pulse.start
    cells = np.array(curves, float)
    change, error = _filter(cells, np.array([pulse.start]), width)
    cells[:, max(pulse.start - width // 2, 0) : pulse.stop + width // 2] = 0
    sizes = np.abs(_filter(cells, np.arange(n_steps - width + 1), width)[0])
    count = np.count_nonzero(~np.isnan(sizes), axis=0)
    rank = np.rint(_QUANTILE * np.maximum(count - 1, 0)).astype(int)
    high = np.sort(sizes, axis=0)[rank, np.arange(len(rank))]  # NaN sorts last
    scatter = np.where(count >= _FEWEST_TRIALS, high / _QUANTILE_SIGMAS, np.nan)
    return Changes(change[0], error[0], scatter)


def _filter(
    cells: NDArray[np.float64], starts: NDArray[np.intp], width: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(start, curve) changes and their errors; NaN unless half of the steps have data."""
    cells = np.concatenate([cells, cells[1:2] > 0])
    running = np.concatenate([np.zeros_like(cells[:, :1]), cells.cumsum(axis=1)], axis=1)
    gap, flank = width // 2, max(_FLANK_WIDTHS * width, _LEAST_FLANK_STEPS)
    edges = np.array([-gap - flank, -gap, 0, width, width + gap, width + gap + flank])
    sums = np.diff(running.take(starts + edges[:, None], axis=1, mode="clip"), axis=1)
    on, beside = sums[:, 2], sums[:, 0] + sums[:, 4]
    for part in on, beside:
        part[1, 2 * part[3] < width] = np.nan
    with np.errstate(all="ignore"):
        error = np.sqrt(on[2] / on[1] ** 2 + beside[2] / beside[1] ** 2)
        return on[0] / on[1] - beside[0] / beside[1], error
