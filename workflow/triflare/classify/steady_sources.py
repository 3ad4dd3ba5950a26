"""Judge an event against the steady flux at its place."""

from math import inf, isnan

import numpy as np

from triflare.measure.facts import Facts
from triflare.measure.measurements import Measurement

_SIGMAS = 3.0
_SAME_PATTERN = 0.4  # of the power; side lobes seldom reach it
_SCATTERS = 4.0  # the most that a few hundred independent changes of the others reach, in their rms


def measure_rise(facts: Facts) -> float:
    """The event's flux over the steady flux at its place; infinite where there is none.

    An event with no position is on a steady source if it has the steady sky's pattern. If their
    correlation is c, that source holds c^2 of the sky's power, and rose by the sky's share / c^2.
    """
    own = facts.brightness
    if not isnan(own.flux):
        return max(own.flux, own.flux_error) / own.steady_flux if own.steady_flux > 0 else inf
    if not isinstance(facts, Measurement) or not facts.steady.overlap > _SIGMAS:
        return inf
    power_share = min(facts.steady.overlap**2 / facts.steady.excess_power, 1)
    if power_share < _SAME_PATTERN:
        return inf
    first = facts.trigger.start - facts.curve.steps.start
    sigmas = np.nan_to_num(facts.curve.flux[first : first + facts.trigger.width])
    peak_over_mean = max((sigmas.max() - _SIGMAS) / max(sigmas.mean(), 1), 1)
    # A filter sees only part of a long pulse, but no source rises by less than all the data do.
    return float(np.fmax(facts.steady.share / power_share * peak_over_mean, facts.scale.change))


def is_shared(facts: Facts) -> bool:
    """Whether the field's other steady sources change as much, at that time or at others."""
    others, own = facts.others, facts.brightness
    if isnan(others.change + others.scatter):
        return False
    together = others.change + others.error if others.change > _SIGMAS * others.error else 0
    shown = together + _SCATTERS * others.scatter
    if isnan(own.flux):
        return measure_rise(facts) < shown
    return own.flux - min(_SIGMAS * own.flux_error, own.flux / 2) < shown * own.nearby_flux
