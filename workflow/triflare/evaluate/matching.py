"""Match what a search found to what is known to be there."""

from collections.abc import Iterable
from typing import Protocol

import erfa
import numpy as np

from triflare.core.candidates import Candidate
from triflare.core.visibilities import SECONDS_PER_DAY, Setup
from triflare.measure.positions import Location


class Interval(Protocol):
    """A candidate, a light curve, or an injected event."""

    @property
    def mjd(self) -> float: ...

    @property
    def width_s(self) -> float: ...


def matches(setup: Setup, found: Interval, truth: Interval) -> bool:
    """Whether what was found reaches to within a width and a step of the truth's centre.

    The whole width allows for the tails of a pulse, whose width is that at half its height.
    """
    step_s = np.interp(truth.mjd, setup.mjd, setup.step_s)
    apart_s = abs(found.mjd - truth.mjd) * SECONDS_PER_DAY
    return bool(apart_s <= found.width_s / 2 + truth.width_s + step_s)


def labels_at(setup: Setup, candidates: Iterable[Candidate], truth: Interval) -> list[str]:
    return [each.label for each in candidates if matches(setup, each, truth)]


def distance_deg(found: Candidate | Location, ra_deg: float, dec_deg: float) -> float:
    """NaN if what was found has no position."""
    if np.isnan(found.ra_deg):
        return np.nan
    return float(np.degrees(erfa.seps(*np.radians([found.ra_deg, found.dec_deg, ra_deg, dec_deg]))))
