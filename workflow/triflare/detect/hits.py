"""The trials that stand out of the noise, as peaks or as dips."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.detect.dips import discount_by_dips
from triflare.detect.methods import METHODS
from triflare.detect.outliers import MIN_GROUPS_FOR_OUTLIERS
from triflare.detect.significances import Significances
from triflare.detect.trials import delay_steps

_IN_TIME = "trial", "scan", "start", "width", "flank"
_IN_BAND = "level", "dm_index", "first_band", "stop_band"
# The significance of a dip is negative. `sweep` is the delay of the lowest band, in steps.
HIT = np.dtype(
    [("significance", float), ("sweep", float), ("narrowband", bool)]
    + [(name, int) for name in _IN_TIME + _IN_BAND]
)


@dataclass(frozen=True)
class Hits:
    table: NDArray[np.void]  # of HIT
    n_broadband: int  # trials made, over the whole band
    n_narrowband: int  # and in single groups
    undispersed: NDArray[np.float32]  # (level, trial) the significance over the whole band


def list_hits(view: Significances, lowest: float) -> Hits:
    """Those that are `lowest` sigmas or more from 0."""
    method, n_bands = METHODS[view.scores.settings.method], len(view.setup.freq_hz)
    tables, n_trials = [], [0, 0]

    def add(significance: NDArray[np.float32], dm_index: int, level: int | None) -> None:
        """Rows are the groups of one `level`, or else the levels."""
        if method.cleans and view.tuning.discounts_by_dips:
            significance = discount_by_dips(significance, *view.runs)
        row, trial = np.nonzero((np.abs(significance) if method.cleans else significance) >= lowest)
        hits = _place_in_time(view, trial, dm_index)
        hits["significance"], hits["narrowband"] = significance[row, trial], level is not None
        if level is None:
            hits["level"], hits["first_band"], hits["stop_band"] = row, 0, n_bands
        else:
            hits["level"], hits["first_band"] = level, row << level
            hits["stop_band"] = np.minimum(row + 1 << level, n_bands)
        tables.append(hits)
        n_trials[level is not None] += int(np.count_nonzero(~np.isnan(significance)))

    undispersed = view.broadband(0)
    add(undispersed, 0, None)
    for dm_index in range(1, len(view.dms)):
        add(view.broadband(dm_index), dm_index, None)
    for level, groups in enumerate(view.levels):
        if method.separates_narrowband and len(groups) >= MIN_GROUPS_FOR_OUTLIERS:
            add(view.narrowband(level), 0, level)
    return Hits(np.concatenate(tables), n_trials[0], n_trials[1], undispersed)


def _place_in_time(view: Significances, trial: NDArray[np.intp], dm_index: int) -> NDArray[np.void]:
    setup, scores, hits = view.setup, view.scores, np.empty(len(trial), HIT)
    hits["trial"], hits["start"], hits["dm_index"] = trial, scores.start[trial], dm_index
    hits["width"], hits["flank"] = scores.width[trial], scores.flank_steps[trial]
    hits["scan"] = setup.scan[hits["start"]]
    hits["sweep"] = delay_steps(setup, view.dms[dm_index], hits["start"])[0]
    return hits
