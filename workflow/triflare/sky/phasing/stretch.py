"""Choose the few minutes of a field on which its phases are judged."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import (
    EARTH_RAD_S,
    SECONDS_PER_DAY,
    SPEED_OF_LIGHT_M_S,
    VisibilitySource,
)

FEWEST_STEPS = 4
_LONGEST_S = 900.0
_MOST_TURNS = 6.0  # of the median baseline's fringe at the half-power radius
_WANTED_STEPS = 8
_N_PLACES, _N_PROBES = 5, 3


def choose_stretches(
    source: VisibilitySource, scans: Sequence[range], radius: float
) -> list[NDArray[np.int64]]:
    """The steps of the fullest stretch, then of its middle, in case the phases drift fast."""
    steps = _steps_of(scans)
    time_s = source.setup.mjd[steps] * SECONDS_PER_DAY
    duration_s = _duration_s(source, steps, radius)
    stops = np.searchsorted(time_s, time_s + duration_s)
    lengths = np.maximum(stops - np.arange(len(steps)), _WANTED_STEPS)
    lengths = np.minimum(lengths, len(steps) - np.arange(len(steps)))
    starts = np.flatnonzero(lengths >= 0.9 * lengths.max()) if lengths[0] < len(steps) else [0]
    places = [steps[start : start + lengths[start]] for start in pick_evenly(starts, _N_PLACES)]
    places.sort(key=lambda place: abs(place.mean() - steps.mean()))
    best = max(places, key=lambda place: _share_present(source, place))
    n_short = max(len(best) // 4, _WANTED_STEPS)
    return [best, best[(len(best) - n_short) // 2 :][:n_short]][: 1 + (len(best) >= 2 * n_short)]


def widen(
    source: VisibilitySource, scans: Sequence[range], stretch: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The field's steps around a stretch, for up to twenty times as long."""
    steps, mjd = _steps_of(scans), source.setup.mjd
    return steps[np.abs(mjd[steps] - mjd[stretch].mean()) <= 10 * np.ptp(mjd[stretch])]


def pick_evenly(items: Sequence[int] | NDArray[np.int64], most: int) -> NDArray[np.int64]:
    """At most so many of the items, each from the middle of an equal share."""
    n = min(most, len(items))
    return np.asarray(items)[(2 * np.arange(n) + 1) * len(items) // (2 * n)]


def _steps_of(scans: Sequence[range]) -> NDArray[np.int64]:
    return np.concatenate([np.arange(scan.start, scan.stop) for scan in scans])


def _duration_s(source: VisibilitySource, steps: NDArray[np.int64], radius: float) -> float:
    """Long, since fringe rates tell sources apart, but not so long that time bins smear them."""
    probes = pick_evenly(steps, _N_PROBES)
    lengths_m = np.linalg.norm([source.read_uvw(int(step)) for step in probes], axis=-1)
    if not np.any(lengths_m > 0):
        return _LONGEST_S
    wavelengths = (
        np.median(lengths_m[lengths_m > 0]) * source.setup.freq_hz[-1] / SPEED_OF_LIGHT_M_S
    )
    return min(_LONGEST_S, _MOST_TURNS / (wavelengths * radius * EARTH_RAD_S))


def _share_present(source: VisibilitySource, steps: NDArray[np.int64]) -> float:
    """Of the samples, roughly, so that stretches alike are tied."""
    shares = [
        np.mean(source.read(int(band), 0, int(step), int(step) + 1)[1] > 0)
        for band in pick_evenly(range(source.setup.shape[0]), _N_PROBES)
        for step in pick_evenly(steps, _N_PROBES)
    ]
    return round(float(np.mean(shares)), 1)
