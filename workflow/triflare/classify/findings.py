"""Join the triggers of one event, from both searches, into one finding.

Triggers are taken from the least likely by chance downwards, and each looks only at those that
are no likelier. So what a finding rests on does not depend on the cut.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isclose, isnan
from typing import TYPE_CHECKING

import erfa
import numpy as np

from triflare.core.visibilities import SECONDS_PER_DAY, Setup
from triflare.measure.measurements import Measurement, Measurements

if TYPE_CHECKING:  # a search without images loads none of their code
    from triflare.measure.in_images import ImageMeasurement

    Measured = Measurement | ImageMeasurement

CERTAIN = 1e-9  # false alarms. Of triggers beyond this, the image's is the better measured.
_ERRORS = 3.0
_SAME_RATE = 0.3


@dataclass
class Finding:
    """One event."""

    basis: Measured  # the trigger that describes it
    others: list[Measured] = field(default_factory=list)
    # The S/N of the brightest other finding at its time and in its band, over its own:
    rival_in_field: float = 0.0
    rival_elsewhere: float = 0.0
    rival_unplaced: float = 0.0
    twins: int = 0  # other findings that peak at its moment, as the side lobes of one thing do

    @property
    def found_by(self) -> str:
        searches = {"closure" if isinstance(m, Measurement) else "image" for m in self.members}
        return "both" if len(searches) > 1 else searches.pop()

    @property
    def members(self) -> list[Measured]:
        return [self.basis, *self.others]


def join_triggers(setup: Setup, measurements: Measurements) -> list[Finding]:
    """Most significant first."""
    measured: list[Measured] = list(measurements.table.rows(Measurement))
    if measurements.in_images.names:
        from triflare.measure.in_images import ImageMeasurement

        measured += measurements.in_images.rows(ImageMeasurement)
    findings, timeline = [], _Timeline(setup)
    for each in sorted(measured, key=_precedence):
        same = (found for other, found in timeline.during(each) if _is_same(setup, other, each))
        if finding := next(same, None):
            finding.others.append(each)
        else:
            findings.append(finding := Finding(each))
        timeline.add(each, finding)
    for finding in findings:
        least = _precedence(finding.basis)[0]
        rivals = [
            found.basis
            for other, found in timeline.during(finding.basis)
            if found is not finding and other.trigger.false_alarms <= least
        ]
        _weigh_rivals(finding, list({id(each): each for each in rivals}.values()))
    return sorted(findings, key=lambda f: (-f.basis.trigger.significance, f.basis.curve.mjd))


def signal_to_noise(measured: Measured) -> float:
    """About what a coherent sum over the event gives."""
    if not isinstance(measured, Measurement):
        return measured.trigger.thermal_snr
    spectrum = measured.view.spectrum
    return max(spectrum.sum() / np.sqrt(np.count_nonzero(spectrum) or 1), 1.0)


class _Timeline:
    """Finds the triggers that touch another in time, without looking at them all."""

    def __init__(self, setup: Setup) -> None:
        self._slack_s = 0.75 * float(np.median(setup.step_s))  # so neighbouring steps touch
        self._entries: list[tuple[float, float, int, Measured, Finding]] = []
        self._longest_s = 0.0

    def add(self, measured: Measured, finding: Finding) -> None:
        start_s, stop_s = _span_s(measured, self._slack_s)
        insort(self._entries, (start_s, stop_s, len(self._entries), measured, finding))
        self._longest_s = max(self._longest_s, stop_s - start_s)

    def during(self, measured: Measured) -> Iterator[tuple[Measured, Finding]]:
        """In the order in which they were added."""
        start_s, stop_s = _span_s(measured, self._slack_s)
        first, stop = (
            bisect_left(self._entries, (t,)) for t in (start_s - self._longest_s, stop_s)
        )
        near = [entry[2:] for entry in self._entries[first:stop] if entry[1] >= start_s]
        return (entry[1:] for entry in sorted(near))


def _span_s(measured: Measured, slack_s: float) -> tuple[float, float]:
    if isinstance(measured, Measurement):
        time_s, half_s = measured.curve.mjd * SECONDS_PER_DAY, measured.curve.width_s / 2
        return time_s - half_s - slack_s / 3, time_s + half_s + slack_s / 3
    first_s, last_s = measured.first_mjd * SECONDS_PER_DAY, measured.last_mjd * SECONDS_PER_DAY
    return first_s - slack_s, last_s + slack_s


def _weigh_rivals(finding: Finding, rivals: list[Measured]) -> None:
    own, ratios = finding.basis, dict.fromkeys(["field", "unknown", "elsewhere"], 0.0)
    for rival in rivals:
        apart_s = abs(rival.curve.mjd - own.curve.mjd) * SECONDS_PER_DAY
        finding.twins += apart_s < min(rival.curve.width_s, own.curve.width_s) / 4
        if _count_shared_bands(rival, own) > len(own.bands) / 2 and _overlap(rival, own):
            place = rival.location.origin if rival.location.origin in ratios else "elsewhere"
            ratios[place] = max(ratios[place], signal_to_noise(rival) / signal_to_noise(own))
    finding.rival_in_field, finding.rival_unplaced, finding.rival_elsewhere = ratios.values()


def _count_shared_bands(first: Measured, second: Measured) -> int:
    return len(
        range(max(first.bands[0], second.bands[0]), min(first.bands.stop, second.bands.stop))
    )


def _precedence(measured: Measured) -> tuple[float, bool, float]:
    trigger, by_closure = measured.trigger, isinstance(measured, Measurement)
    return max(trigger.false_alarms, CERTAIN), by_closure, -trigger.significance


def _is_same(setup: Setup, earlier: Measured, later: Measured) -> bool:
    """Of two triggers that touch in time."""
    bands, other_bands = earlier.bands, later.bands
    shared, origin = _count_shared_bands(earlier, later), later.location.origin
    across_searches = type(earlier) is not type(later)
    if earlier.location.origin == origin == "moving":
        return isclose(earlier.location.rate_deg_s, later.location.rate_deg_s, rel_tol=_SAME_RATE)
    if isnan(earlier.location.ra_deg) or isnan(later.location.ra_deg):
        if not (isinstance(later, Measurement) and shared):
            return False
        if across_searches:  # no closure statistic beats the coherent sum of the same event
            return origin == "unknown" and later.trigger.significance < signal_to_noise(earlier)
        is_alike = origin in ("unknown", earlier.location.origin) and _overlap(earlier, later)
        return is_alike and shared > max(len(bands), len(other_bands)) / 2
    # Pulses of one source that follow each other are apart, but not the pieces of one that drifts.
    is_piece = (
        min(len(bands), len(other_bands)) < len(setup.freq_hz) * 0.75 and bands != other_bands
    )
    return _at_one_place(earlier, later) and (
        across_searches or is_piece or _overlap(earlier, later)
    )


def _overlap(first: Measured, second: Measured) -> bool:
    apart_s = abs(first.curve.mjd - second.curve.mjd) * SECONDS_PER_DAY
    return apart_s < 0.99 * (first.curve.width_s + second.curve.width_s) / 2


def _at_one_place(first: Measured, second: Measured) -> bool:
    """Two of the image search share the error of their frame, so there only the beam counts."""
    one, other = first.location, second.location
    apart_rad = erfa.seps(*np.radians([one.ra_deg, one.dec_deg, other.ra_deg, other.dec_deg]))
    beams_deg = [each.beam_deg for each in (first, second) if not isinstance(each, Measurement)]
    errors_deg = [
        each.location.error_deg for each in (first, second) if isinstance(each, Measurement)
    ]
    return np.degrees(apart_rad) < _ERRORS * np.linalg.norm(errors_deg) + max(beams_deg, default=0)
