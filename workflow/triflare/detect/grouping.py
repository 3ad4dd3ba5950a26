"""Reduce the many trials that one event raises to the best of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BRIGHT_SIGMAS = 6.0  # a fainter event raises no trial that it is not in past a threshold
WING_SIGMAS = 3.5  # an event reaches as far as trials like its best are this high
_DIP_HANDICAP = 0.95  # the two sides of a sharp edge are a dip and a peak, and the peak is to lead


class Span(NamedTuple):
    """Steps are those at the top of the band."""

    start: int
    stop: int
    first_band: int
    stop_band: int


def pick_leaders(hits: NDArray[np.void]) -> list[tuple[np.void, Span]]:
    """The hits that no stronger one explains, each with its span."""
    strength = np.maximum(hits["significance"], -_DIP_HANDICAP * hits["significance"])
    hits = hits[np.argsort(-strength, kind="stable")]
    by_time = np.argsort(hits["start"])
    starts = hits["start"][by_time]
    # No hit that starts further than this from a span reads it.
    reach = int((hits["width"] + hits["flank"] + hits["sweep"]).max(initial=0)) * 2 + 1
    is_open, leaders = np.ones(len(hits), bool), []
    for index in range(len(hits)):
        if not is_open[index]:
            continue
        leader, is_open[index] = hits[index], False
        # The leader first spreads over its like, until its span stops growing.
        span, grown = None, _span_of(hits[index : index + 1])
        while grown != span:
            span = grown
            near = by_time[slice(*np.searchsorted(starts, [span.start - reach, span.stop + reach]))]
            near = near[is_open[near] & (hits["scan"][near] == leader["scan"])]
            alike, explained = _compare(leader, span, hits[near])
            grown = _span_of(hits[np.append(near[alike], index)])
        is_open[near[explained]] = False
        leaders.append((leader, span))
    return leaders


def _span_of(hits: NDArray[np.void]) -> Span:
    stops = hits["start"] + hits["width"]
    return Span(hits["start"].min(), stops.max(), hits["first_band"].min(), hits["stop_band"].max())


def _compare(
    leader: np.void, span: Span, hits: NDArray[np.void]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which hits touch the leader's span and are of its kind; and which it may explain."""
    skew = hits["sweep"] - leader["sweep"]
    first = hits["start"] + np.minimum(skew, 0)
    last = hits["start"] + hits["width"] + np.maximum(skew, 0)
    gap = np.maximum(first - span.stop, span.start - last)
    in_band = (hits["first_band"] <= span.stop_band) & (hits["stop_band"] >= span.first_band)
    alike = hits["significance"] * np.sign(leader["significance"]) >= WING_SIGMAS
    for field in ("width", "dm_index", "narrowband"):
        alike &= hits[field] == leader[field]
    if leader["narrowband"]:
        within = (hits["first_band"] >= span.first_band) & (hits["stop_band"] <= span.stop_band)
        alike &= (hits["level"] == leader["level"]) & (within | (hits["trial"] == leader["trial"]))
    is_bright = abs(leader["significance"]) > BRIGHT_SIGMAS
    explained = gap < hits["flank"] if is_bright else gap <= 0
    return in_band & (gap <= 0) & alike, in_band & explained
