"""Reduce the many trials that one event lights up to the best of them."""

import numpy as np
from numpy.typing import NDArray

from triflare.detect.side_lobes import PEAK_SIDE_LOBE

_IN_TIME = "trial", "scan", "start", "width", "flank"
_IN_BAND = "level", "dm_index", "first_band", "stop_band"
# A trial past the threshold. Its sweep is the dispersion delay of the lowest band, in steps.
HIT = np.dtype(
    [("significance", float), ("sweep", float), *((name, int) for name in _IN_TIME + _IN_BAND)]
)


def pick_leading_hits(hits: NDArray[np.void], threshold: float) -> list[np.void]:
    """Take the strongest hit, drop those that it explains, and repeat."""
    hits = hits[hits["significance"] >= threshold]
    hits = hits[np.argsort(-hits["significance"], kind="stable")]
    leaders = []
    for scan in np.unique(hits["scan"]):
        remaining = hits[hits["scan"] == scan]
        while len(remaining):
            leaders.append(remaining[0])
            remaining = remaining[1:][~_explained(remaining[0], remaining[1:])]
    return leaders


def _explained(leader: np.void, hits: NDArray[np.void]) -> NDArray[np.bool_]:
    """Which hits touch the leader's track, or are faint and have it on a flank."""
    skew = hits["sweep"] - leader["sweep"]
    first = hits["start"] + np.minimum(skew, 0)
    last = hits["start"] + hits["width"] + np.maximum(skew, 0)

    # The leader first spreads over its like: hits of its width and dispersion that touch it.
    alike = (hits["width"] == leader["width"]) & (skew == 0)
    stop = leader["start"] + leader["width"]
    span = leader["start"], stop, leader["first_band"], leader["stop_band"]
    while True:
        gap = np.maximum(first - span[1], span[0] - last)
        in_band = (hits["first_band"] <= span[3]) & (hits["stop_band"] >= span[2])
        joined = hits[alike & in_band & (gap <= 0)]
        grown = (
            joined["start"].min(initial=span[0]),
            (joined["start"] + joined["width"]).max(initial=span[1]),
            joined["first_band"].min(initial=span[2]),
            joined["stop_band"].max(initial=span[3]),
        )
        if grown == span:
            break
        span = grown

    on_flank = gap < hits["flank"] + leader["width"] / 2
    faint = hits["significance"] < PEAK_SIDE_LOBE * leader["significance"]
    return in_band & ((gap <= 0) | on_flank & faint)
