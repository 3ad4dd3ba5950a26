"""Reduce the many trials that one event raises to the best of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.detect.ringing import PEAK_RINGING

_IN_TIME = "trial", "scan", "start", "width", "flank"
_IN_BAND = "level", "dm_index", "first_band", "stop_band"
# A trial past the threshold. Its sweep is the dispersion delay of the lowest band, in steps.
HIT = np.dtype(
    [("significance", float), ("sweep", float), *((name, int) for name in _IN_TIME + _IN_BAND)]
)


class Span(NamedTuple):
    start: int
    stop: int
    first_band: int
    stop_band: int


def pick_leading_hits(hits: NDArray[np.void], threshold: float) -> NDArray[np.void]:
    """Take the strongest hit, drop those that it explains, and repeat."""
    hits = hits[hits["significance"] >= threshold]
    hits = hits[np.argsort(-hits["significance"], kind="stable")]
    by_time = np.argsort(hits["start"])
    starts = hits["start"][by_time]
    # No hit that starts further than this from a leader's span is explained by it.
    reach = 2 * hits["width"].max(initial=0) + hits["flank"].max(initial=0)
    reach += int(hits["sweep"].max(initial=0)) + 1
    is_open, leaders = np.ones(len(hits), bool), []
    for index in range(len(hits)):
        if not is_open[index]:
            continue
        leader, is_open[index] = hits[index], False
        leaders.append(index)
        # The leader first spreads over its like, until its span stops growing.
        span, grown = None, _span_of(hits[index : index + 1])
        while grown != span:
            span = grown
            near = by_time[slice(*np.searchsorted(starts, [span.start - reach, span.stop + reach]))]
            near = near[is_open[near] & (hits["scan"][near] == leader["scan"])]
            alike, explained = _compare(leader, span, hits[near])
            grown = _span_of(hits[np.append(near[alike], index)])
        is_open[near[explained]] = False
    return hits[leaders]


def _span_of(hits: NDArray[np.void]) -> Span:
    stops = hits["start"] + hits["width"]
    return Span(hits["start"].min(), stops.max(), hits["first_band"].min(), hits["stop_band"].max())


def _compare(
    leader: np.void, span: Span, hits: NDArray[np.void]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which hits touch the leader's span and have its width and dispersion; and which it explains,
    since they touch it, or are faint and have it on a flank."""
    skew = hits["sweep"] - leader["sweep"]
    first = hits["start"] + np.minimum(skew, 0)
    last = hits["start"] + hits["width"] + np.maximum(skew, 0)
    gap = np.maximum(first - span.stop, span.start - last)
    in_band = (hits["first_band"] <= span.stop_band) & (hits["stop_band"] >= span.first_band)
    touch = in_band & (gap <= 0)
    on_flank = in_band & (gap < hits["flank"] + leader["width"] / 2)
    faint = hits["significance"] < PEAK_RINGING * leader["significance"]
    return touch & (hits["width"] == leader["width"]) & (skew == 0), touch | on_flank & faint
