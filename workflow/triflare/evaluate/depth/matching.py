"""Say which of a search's transients are which pulses."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import erfa
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from triflare.core.candidates import Candidate
from triflare.core.geometry import tangent_axes
from triflare.evaluate.depth.scenes import Scene

Rows = list[dict[str, Any]]
_BEAMS, _ERRORS = 2.0, 3.0
_FEWEST_VOTES = 4
_WARP, _MOST_WARP = 0.25, 0.06  # of a frame's shift, and of the half-power radius


def match_pulses(scene: Scene, candidates: Sequence[Candidate]) -> tuple[Rows, Rows]:
    """A row for each pulse, and one for each stray: a `transient` that is no pulse.

    A transient is a pulse if it is within half a width and a step of it in time, and two beams
    and three stated errors in position. Raw data may shift all positions alike by many beams. Where
    pulses agree on such a shift it is taken out, and stands in for the stated errors.
    A transient with no position counts only if there is just one pulse at its time.
    """
    setup, pulses = scene.truth.setup, scene.pulses
    rows = [candidate for candidate in candidates if candidate.label == "transient"]
    steps = np.interp([row.mjd for row in rows], setup.mjd, np.arange(len(setup.mjd)))
    in_time = np.abs(steps[:, None] - [p.step for p in pulses]) <= [p.width / 2 + 1 for p in pulses]
    radec_rad = np.radians([(row.ra_deg, row.dec_deg) for row in rows]).reshape(-1, 2)
    placed = np.isfinite(radec_rad).all(axis=1)
    offsets = np.full((len(rows), 2), np.nan)
    offsets[placed] = (
        erfa.s2c(*radec_rad[placed].T) @ tangent_axes(*setup.phase_centre_rad[0])[:2].T
    )
    apart = offsets[:, None] - scene.offsets  # (row, pulse, 2)
    errors_rad = np.radians([row.position_error_deg for row in rows])

    shift, slack = np.zeros(2), _ERRORS * np.nan_to_num(errors_rad)[:, None]
    if scene.raw and (common := _common_shift(scene, apart, in_time & placed[:, None])) is not None:
        shift, slack = common, _warp(scene, common)
    misses = np.linalg.norm(apart - shift, axis=2) / (_BEAMS * scene.beam_rad + slack)
    misses[~placed & (in_time.sum(axis=1) == 1)] = 1
    allowed = in_time & (misses <= 1)
    pairs = zip(*linear_sum_assignment(np.where(allowed, misses, 1e6)), strict=True)
    row_of = {pulse: row for row, pulse in pairs if allowed[row, pulse]}

    found = describe_pulses(scene, [index in row_of for index in range(len(pulses))])
    for pulse, row in row_of.items():
        found[pulse] |= {
            "significance": rows[row].significance,
            "miss_deg": float(np.degrees(np.linalg.norm(apart[row, pulse]))),
            "position_error_deg": rows[row].position_error_deg,
        }
    beams = np.linalg.norm(apart - shift, axis=2).min(axis=1, initial=np.inf) / scene.beam_rad
    strays = [
        {
            "step": steps[index],
            "width_s": row.width_s,
            "significance": row.significance,
            "false_alarms": row.false_alarms,
            "east": offsets[index, 0],
            "north": offsets[index, 1],
            "beams_from_a_pulse": beams[index],
        }
        for index, row in enumerate(rows)
        if index not in row_of.values()
    ]
    return found, strays


def describe_pulses(scene: Scene, found: Sequence[bool]) -> Rows:
    rows = [asdict(pulse) for pulse in scene.pulses]
    for row, seen in zip(rows, found, strict=True):
        row["east"], row["north"] = row.pop("offset")
        row |= {
            "found": seen,
            "significance": np.nan,
            "miss_deg": np.nan,
            "position_error_deg": np.nan,
        }
    return rows


def _common_shift(
    scene: Scene, apart: NDArray[np.float64], possible: NDArray[np.bool_]
) -> NDArray[np.float64] | None:
    """The shift on which most pulses agree, if enough of them do."""
    shifts, pulse = apart[possible], np.nonzero(possible)[1]
    distances = np.linalg.norm(shifts[:, None] - shifts, axis=2)
    agree = distances <= _BEAMS * scene.beam_rad + _warp(scene, shifts)[:, None]
    votes = np.array([len(set(pulse[row])) for row in agree])
    if votes.max(initial=0) < _FEWEST_VOTES:
        return None
    best = np.lexsort((np.sum(distances * agree, axis=1), -votes))[0]
    return np.median(shifts[agree[best]], axis=0)


def _warp(scene: Scene, shift: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far a wide field's shift (..., 2) may differ from place to place."""
    most = _MOST_WARP * np.radians(scene.truth.mode.half_power_radius_deg)
    return np.minimum(_WARP * np.linalg.norm(shift, axis=-1), most)
