"""The track of a burst that drifts in frequency, along which its flux is measured."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.measure.changes import Curves

_CLEAR_SIGMAS, _CLEAR_SHARE = 2.0, 0.05  # by both of which a drift must raise the S/N
_COARSE, _N_FINE = 1.3, 9  # the ratio of neighbouring sweeps, and the finer ones about the best
_MOST_EDGES = 33  # at which a top-hat may start or stop


class Ridge(NamedTuple):
    """Sub-band b of `bands` shows the pulse `delays[b]` steps later than `pulse`."""

    bands: range
    delays: NDArray[np.float64]  # (band,) all 0 unless it drifts
    pulse: slice

    def light_curve(self, fluxes: Curves) -> Curves:
        """(step, 1) the sum of (step, band) fluxes, with the delays taken out."""
        cells = np.array(fluxes)[..., self.bands]
        if not self.delays.any():
            return Curves(*cells.sum(axis=2, keepdims=True))
        level = _level_off(cells)
        weighted, weight, variance = _line_up(cells, self.delays[None]).swapaxes(1, 2)
        return Curves(weighted + level * weight, weight, variance)

    def crest(self, n_steps: int) -> NDArray[np.bool_]:
        """(step, band) the middle half of the pulse, held at the ends of the band beyond them."""
        start, stop = self.pulse.start, self.pulse.stop
        delay = (np.arange(n_steps) - (start + stop - 1) / 2).clip(*np.sort(self.delays[[0, -1]]))
        apart = np.abs(delay[:, None] - self.delays)
        return apart <= np.maximum(apart.min(axis=1, keepdims=True), (stop - start) / 4)


def find_ridge(fluxes: Curves, pulse: slice, bands: range, filled: range) -> Ridge:
    """For a pulse in `bands` of the (step, band) fluxes. It drifts if an even sweep through
    `filled`, which holds those bands, clearly raises the S/N of its best top-hat."""
    cells = np.array(fluxes)[..., filled]
    _level_off(cells)
    own = cells[..., bands.start - filled.start : bands.stop - filled.start]
    unswept, *_ = _best_top_hat(own.sum(axis=2)[:, None], pulse)
    across = (np.array(filled) - np.mean(bands)) / len(filled)
    sweeps = np.outer([1, -1], _COARSE ** np.arange(np.log(cells.shape[1]) / np.log(_COARSE) + 1))
    for _ in range(2):
        delays = np.outer(sweeps, across)
        sigmas, best, steps = _best_top_hat(_line_up(cells, delays), pulse)
        if sigmas < unswept + _CLEAR_SIGMAS / 2:
            break
        sweeps = sweeps.flat[best] * np.geomspace(1 / _COARSE, _COARSE, _N_FINE)
    if sigmas > unswept + max(_CLEAR_SIGMAS, _CLEAR_SHARE * unswept):
        return Ridge(filled, delays[best], steps)
    return Ridge(bands, np.zeros(len(bands)), pulse)


def _level_off(cells: NDArray[np.float64]) -> float:
    """Take each band's median out of (term of `Curves`, step, band); the mean of those medians."""
    weighted, weight, _ = cells
    ordered = np.sort(weighted / np.where(weight > 0, weight, np.nan), axis=0)  # NaN sorts last
    middle = (np.count_nonzero(weight > 0, axis=0) - 1).clip(min=0) // 2
    levels = np.nan_to_num(ordered[middle, np.arange(len(middle))])
    weighted -= levels * weight
    return float(np.sum(levels * weight) / max(weight.sum(), 1e-300))


def _line_up(cells: NDArray[np.float64], delays: NDArray[np.float64]) -> NDArray[np.float64]:
    """(term, sweep, step) sums over the bands of (term, step, band), for (sweep, band) delays."""
    _, n_steps, n_bands = cells.shape
    padded = np.pad(cells.swapaxes(1, 2), ((0, 0), (0, 0), (n_steps, n_steps)))
    shifted = np.lib.stride_tricks.sliding_window_view(padded, n_steps, axis=2)
    firsts = n_steps + np.rint(delays).astype(int).clip(-n_steps, n_steps)
    return shifted[:, np.arange(n_bands), firsts].sum(axis=2)


def _best_top_hat(curves: NDArray[np.float64], pulse: slice) -> tuple[float, int, slice]:
    """Its S/N, sweep and steps, of those in (term, sweep, step) that lie within the pulse."""
    running = np.pad(curves[::2, :, pulse].cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    edges = np.unique(np.linspace(0, running.shape[2] - 1, _MOST_EDGES).round().astype(int))
    starts, stops = edges[np.array(np.triu_indices(len(edges), 1))]
    total, variance = running[..., stops] - running[..., starts]
    sigmas = total / np.sqrt(np.where(variance > 0, variance, np.inf))
    sweep, span = np.unravel_index(sigmas.argmax(), sigmas.shape)
    steps = slice(pulse.start + int(starts[span]), pulse.start + int(stops[span]))
    return float(sigmas.max()), int(sweep), steps
