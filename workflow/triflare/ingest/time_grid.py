"""From timestamps to steps and scans. No stated integration time is used: they are often wrong."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError

MAX_MISSING_STEPS = 5  # a longer gap ends the scan
_SAME_TIME_S = 2e-4  # a Julian date in double precision resolves 4e-5 s
_JITTER = 0.4  # of a step: neighbouring timestamps that are closer belong together
_STEPS_OF_A_NEW_CADENCE = 8


@dataclass(frozen=True)
class TimeGrid:
    time_s: NDArray[np.float64]  # (step,) with the missing steps filled in
    step_s: NDArray[np.float64]  # (step,)
    scan: NDArray[np.int64]  # (step,)
    step_of_dump: NDArray[np.int64]  # (dump,)


def repeat_times(time_s: NDArray[np.float64], series: NDArray[np.int64]) -> NDArray[np.float64]:
    """(stamp,) time to the nearest other stamp of the same series; infinite if there is none."""
    order = np.lexsort([time_s, series])
    gaps = np.diff(time_s[order])
    gaps[(np.diff(series[order]) != 0) | (gaps < _SAME_TIME_S)] = np.inf
    repeat_s = np.empty(len(time_s))
    repeat_s[order] = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    return repeat_s


def typical_cadence_s(repeat_s: NDArray[np.float64]) -> float:
    """0 if nothing repeats. A low quantile, since missing rows only ever lengthen a repeat."""
    known = repeat_s[np.isfinite(repeat_s)]
    return float(np.quantile(known, 0.4, method="lower")) if len(known) else 0.0


def cluster_dumps(
    time_s: NDArray[np.float64], repeat_s: NDArray[np.float64], count: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Gather ascending, jittered stamps into the correlator's dumps.

    Returns each stamp's dump and each dump's time. The dump is -1 for rows that were averaged
    over several dumps and so lie between two.
    """
    cadence_s = typical_cadence_s(repeat_s)
    local_s = np.minimum(repeat_s[1:], repeat_s[:-1])
    local_s[local_s > 0.45 * cadence_s] = cadence_s  # only a much faster scan keeps its own
    is_new = np.append(True, np.diff(time_s) > np.maximum(_JITTER * local_s, _SAME_TIME_S))
    starts, dump = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    delay_s = time_s - time_s[starts][dump]
    rows = np.add.reduceat(count, starts)
    dump_s = time_s[starts] + np.add.reduceat(delay_s * count, starts) / rows

    is_between = np.zeros(len(starts), bool)
    is_between[1:-1] = dump_s[2:] - dump_s[:-2] < 1.25 * cadence_s
    is_between &= np.minimum.reduceat(repeat_s, starts) > 1.5 * cadence_s
    if delay_s.max() > max(cadence_s, _SAME_TIME_S) or 2 * rows[is_between].sum() > rows.sum():
        raise InputError(
            "its baselines share no grid of time steps, as after baseline-dependent averaging; "
            "search the data as they were before averaging"
        )
    renumbered = np.where(is_between, -1, np.cumsum(~is_between) - 1)
    return renumbered[dump], dump_s[~is_between]


def lay_out_scans(
    dump_s: NDArray[np.float64], new_field: NDArray[np.bool_], new_number: NDArray[np.bool_]
) -> TimeGrid:
    """Cut the dumps into scans and fill their short gaps.

    `new_field` and `new_number` are (dump - 1,): whether the field or the file's scan number
    changes after each dump.
    """
    gaps = np.diff(dump_s)
    edges = [0, *(np.flatnonzero(new_field) + 1).tolist(), len(dump_s)]
    pending = list(zip(edges, edges[1:], strict=False))[::-1]
    times, cadences, steps, n_steps = [], [], [], 0
    while pending:
        start, stop = pending.pop()
        own_gaps = gaps[start : stop - 1]
        cadence_s = _cadence_s(own_gaps if len(own_gaps) else gaps)
        cuts = _find_cuts(own_gaps / cadence_s, new_number[start : stop - 1])
        if len(cuts):
            edges = [start, *(start + cuts + 1).tolist(), stop]
            pending += list(zip(edges, edges[1:], strict=False))[::-1]
            continue
        places = np.append(0, np.cumsum(np.maximum(np.rint(own_gaps / cadence_s), 1))).astype(int)
        times.append(np.interp(np.arange(places[-1] + 1), places, dump_s[start:stop]))
        cadences.append(np.ptp(times[-1]) / places[-1] if places[-1] else cadence_s)
        steps.append(n_steps + places)
        n_steps += len(times[-1])
    scan = np.repeat(np.arange(len(times)), [len(scan_s) for scan_s in times])
    return TimeGrid(np.concatenate(times), np.array(cadences)[scan], scan, np.concatenate(steps))


def _cadence_s(gaps: NDArray[np.float64]) -> float:
    """The mean of the gaps that skip no dump."""
    if not len(gaps):
        return np.nan
    short = np.quantile(gaps, 0.3, method="lower")
    return float(gaps[(gaps >= short / 1.7) & (gaps <= short * 1.7)].mean())


def _find_cuts(gaps: NDArray[np.float64], new_number: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Which gaps, given in steps, end a scan."""
    is_odd = np.abs(np.log(gaps)) > np.log(1.4)
    runs = np.flatnonzero(np.diff(is_odd, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[np.diff(runs)[:, 0] >= _STEPS_OF_A_NEW_CADENCE]
    changes = np.union1d(runs[runs[:, 0] > 0, 0], runs[runs[:, 1] < len(gaps), 1] - 1)
    if len(changes):
        return changes
    return np.flatnonzero((gaps > MAX_MISSING_STEPS + 1.5) | (new_number & (gaps > 1.5)))
