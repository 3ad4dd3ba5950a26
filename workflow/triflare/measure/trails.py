"""Link triggers that follow one another along a straight line on the sky."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import erfa
import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.measure.facts import Facts

_ALLOWED_ERRORS = 3.0
_APART_ERRORS = 8.0  # between the places of a trail's neighbouring points
_SMEAR_ERRORS = 30.0  # about two beams, within which a smeared source leaves lesser peaks
_GAP_WIDTHS = 1.6  # between their times
_LATE_WIDTHS = 0.75  # by which the middle one may be early or late
_LIKE_FLUXES = 4.0
_BRIEF_STEPS = 2  # a longer pulse has stayed within its smear
_CURVATURE = 0.01  # of a trail's length, by which it may leave the line
_WING_STEPS, _RATE_ERROR = 4, 0.25  # how far a mover is followed, and how well its rate is known
_MOST_NEIGHBOURS = 16


class _Point(NamedTuple):
    row: int
    time_s: float
    width_s: float
    place: NDArray[np.float64]  # (3,) unit vector
    error_rad: float  # within the field's frame
    n_steps: int
    bands: range
    flux: float


def mark_trails(measured: Sequence[Facts], frame_errors_rad: Sequence[float]) -> list[Facts]:
    """The same records, with those on a trail as `moving`. The frame's error is that which each
    shares with the others in its field.

    A trail is three like triggers, each straight after the last, at places that one even motion
    passes. A trigger on the way of one that moves, moves too.
    """
    points = sorted(_list_points(measured, frame_errors_rad), key=lambda point: point.time_s)
    locations = [each.location for each in measured]
    for index, first in enumerate(points):
        for later, second in _follow(points, index):
            for _, third in _follow(points, later):
                if motion := _fit_line(first, second, third):
                    for row in first.row, second.row, third.row:
                        locations[row] = locations[row].moving(*motion)
    for index, first in enumerate(points):
        for second in points[index + 1 : index + 1 + _MOST_NEIGHBOURS]:
            for mover, other in (first, second), (second, first):
                lead = locations[mover.row]
                if lead.origin == "moving" and _is_swept(mover, other, np.radians(lead.rate_deg_s)):
                    motion = np.radians(lead.rate_deg_s), lead.motion_sigmas
                    locations[other.row] = locations[other.row].moving(*motion)
    return [replace(each, location=new) for each, new in zip(measured, locations, strict=True)]


def _list_points(measured: Sequence[Facts], frame_errors_rad: Sequence[float]) -> Iterator[_Point]:
    """Changes of steady sources are left out, since many of those can line up by chance."""
    for row, (each, frame_rad) in enumerate(zip(measured, frame_errors_rad, strict=True)):
        location, brightness = each.location, each.brightness
        if np.isfinite(location.ra_deg) and not brightness.is_of_steady_source:
            place = erfa.s2c(*np.radians([location.ra_deg, location.dec_deg]))
            error_rad = np.sqrt(max(np.radians(location.error_deg) ** 2 - frame_rad**2, 1e-20))
            when = each.curve.mjd * SECONDS_PER_DAY, each.curve.width_s
            yield _Point(
                row, *when, place, error_rad, len(each.curve.pulse), each.bands, brightness.flux
            )


def _follow(points: list[_Point], index: int) -> Iterator[tuple[int, _Point]]:
    """Those that come soon after a point, and clearly elsewhere."""
    first = points[index]
    for later in range(index + 1, min(index + 1 + _MOST_NEIGHBOURS, len(points))):
        second = points[later]
        gap_s, width_s = second.time_s - first.time_s, (first.width_s + second.width_s) / 2
        if not (width_s / 3 < gap_s < _GAP_WIDTHS * width_s and _are_alike(first, second)):
            continue
        apart = np.linalg.norm(second.place - first.place)
        errors = apart / np.hypot(first.error_rad, second.error_rad)
        is_brief = max(first.n_steps, second.n_steps) <= _BRIEF_STEPS
        if errors > _APART_ERRORS and (is_brief or errors < 2 * _SMEAR_ERRORS):
            yield later, second


def _are_alike(first: _Point, second: _Point) -> bool:
    shared = len(set(first.bands) & set(second.bands))
    fainter, brighter = sorted([first.flux, second.flux])
    is_unlike = brighter > _LIKE_FLUXES * fainter
    return 2 * shared >= max(len(first.bands), len(second.bands)) and not is_unlike


def _fit_line(first: _Point, second: _Point, third: _Point) -> tuple[float, float] | None:
    """The rate in radians a second and its significance, if the middle point is on the way."""
    travel, span_s = third.place - first.place, third.time_s - first.time_s
    length, error = np.linalg.norm(travel), max(first.error_rad, second.error_rad, third.error_rad)
    if length < _APART_ERRORS * error:
        return None
    share = (second.place - first.place) @ travel / length**2
    aside = abs(np.cross(first.place, travel) @ second.place) / length
    late_s = abs(first.time_s + share * span_s - second.time_s)
    is_on_line = 0 < share < 1 and aside < _ALLOWED_ERRORS * error + _CURVATURE * length
    is_on_time = late_s < _LATE_WIDTHS * min(second.width_s, span_s / 2)
    return (length / span_s, length / error) if is_on_line and is_on_time else None


def _is_swept(mover: _Point, other: _Point, rate_rad_s: float) -> bool:
    """Whether the other is the mover itself: at the same time and place, or fainter, a little
    earlier or later, and as far off as it moves in that time."""
    apart_s, apart = abs(mover.time_s - other.time_s), np.linalg.norm(mover.place - other.place)
    smear = _SMEAR_ERRORS * np.hypot(mover.error_rad, other.error_rad)
    if apart_s <= (mover.width_s + other.width_s) / 2:
        reach = smear + rate_rad_s * (apart_s + max(mover.width_s, other.width_s))
        return bool(apart < reach and not other.flux > _LIKE_FLUXES * mover.flux)
    step_s = mover.width_s / mover.n_steps
    is_soon = apart_s <= mover.width_s / 2 + _WING_STEPS * step_s
    slack = _ALLOWED_ERRORS * other.error_rad + rate_rad_s * max(step_s, _RATE_ERROR * apart_s)
    return bool(is_soon and other.flux < mover.flux and abs(apart - rate_rad_s * apart_s) < slack)
