"""Reduce the many trials that one event lights up to the best of them."""

import numpy as np
from numpy.typing import NDArray

_IN_TIME = "trial", "scan", "start", "width", "flank"
_IN_BAND = "level", "dm_index", "first_band", "stop_band"
_WHOLE_NUMBERS = _IN_TIME + _IN_BAND
# A trial past the threshold, up or down. Its sweep is the dispersion delay of the lowest band.
HIT = np.dtype([("significance", float), ("sweep", float), *((n, int) for n in _WHOLE_NUMBERS)])

# A trial with a pulse on its flank can reach this share of the pulse's significance. A dip, such
# as a dropout, at the edge of a scan can raise a peak nearly as strong as itself.
_PEAK_SIDE_LOBE = 0.4
_DIP_SIDE_LOBE = 0.9


def pick_leading_hits(hits: NDArray[np.void], threshold: float, with_dips: bool) -> list[np.void]:
    """Take the strongest hit, drop those that it explains, and repeat. Dips lead no event."""
    strength = np.abs(hits["significance"]) if with_dips else hits["significance"]
    hits = hits[np.argsort(-strength, kind="stable")[: np.count_nonzero(strength >= threshold)]]
    leaders = []
    for scan in np.unique(hits["scan"]):
        remaining = hits[hits["scan"] == scan]
        while len(remaining):
            if remaining[0]["significance"] > 0:
                leaders.append(remaining[0])
            remaining = remaining[1:][~_explained(remaining[0], remaining[1:])]
    return leaders


def _explained(leader: np.void, hits: NDArray[np.void]) -> NDArray[np.bool_]:
    skew = hits["sweep"] - leader["sweep"]
    first = hits["start"] + np.minimum(skew, 0)
    last = hits["start"] + hits["width"] + np.maximum(skew, 0)
    share = hits["significance"] / leader["significance"]

    # The leader spreads over its like: hits of its own sign, width and dispersion that touch it.
    alike = (share > 0) & (hits["width"] == leader["width"]) & (skew == 0)
    span = leader["start"], leader["start"] + leader["width"], *leader[["first_band", "stop_band"]]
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
    if leader["significance"] > 0:
        return in_band & ((gap <= 0) | on_flank & (share < _PEAK_SIDE_LOBE))
    return in_band & on_flank & (share > -_DIP_SIDE_LOBE)
