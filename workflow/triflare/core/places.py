"""Which candidates lie at one place on the sky."""

from collections import Counter
from collections.abc import Sequence
from math import isfinite

import erfa
import numpy as np

from triflare.core.candidates import SKY_LABELS, Candidate

MATCH_ERRORS = 3  # nearly all positions lie within so many of their errors


def group_by_place(candidates: Sequence[Candidate]) -> list[list[int]]:
    """The indices of each source's events, best placed first. Only the sky's placed ones count.

    An event joins the nearest source whose first event lies within 3 sqrt(e1^2 + e2^2) of it, for
    position errors e. So a poorly placed event never ties two sources together.
    """
    placed = [i for i, c in enumerate(candidates) if c.label in SKY_LABELS and isfinite(c.ra_deg)]
    placed.sort(key=lambda index: candidates[index].position_error_deg)
    groups: list[list[int]] = []
    directions, errors_rad = np.empty((len(placed), 3)), np.empty(len(placed))
    for index in placed:
        each, n_groups = candidates[index], len(groups)
        ra, dec, error_rad = np.radians([each.ra_deg, each.dec_deg, each.position_error_deg])
        direction = erfa.s2c(ra, dec)
        apart_rad = np.linalg.norm(directions[:n_groups] - direction, axis=1)
        near = np.flatnonzero(
            apart_rad <= MATCH_ERRORS * np.hypot(errors_rad[:n_groups], error_rad)
        )
        if len(near):
            groups[near[apart_rad[near].argmin()]].append(index)
        else:
            directions[n_groups], errors_rad[n_groups] = direction, error_rad
            groups.append([index])
    return groups


def mean_place(events: Sequence[Candidate]) -> tuple[float, float, float]:
    """The mean position, weighted by 1 / error^2, and the least of the errors.

    The events of a field share the error of its frame, so their number does not lessen it.
    """
    ra, dec, error = np.transpose([(c.ra_deg, c.dec_deg, c.position_error_deg) for c in events])
    weight = 1 / np.maximum(error, 1e-12) ** 2
    ra_deg, dec_deg = np.degrees(erfa.c2s(weight @ erfa.s2c(np.radians(ra), np.radians(dec))))
    return float(ra_deg % 360), float(dec_deg), float(error.min())


def list_repeaters(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """The events of each source that has two or more."""
    groups = group_by_place(candidates)
    return [[candidates[index] for index in group] for group in groups if len(group) > 1]


def order_for_pictures(ranked: Sequence[Candidate]) -> list[int]:
    """The best event of each source, then the second best of each, and so on; rfi and noise last.

    `ranked` is most significant first. An event without a position counts as a source.
    """
    turn = Counter[int]()
    for group in group_by_place(ranked):
        turn.update({index: place for place, index in enumerate(sorted(group))})
    return sorted(range(len(ranked)), key=lambda i: (ranked[i].label not in SKY_LABELS, turn[i]))
