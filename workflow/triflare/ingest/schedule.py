"""The steps of an observation from the stamps of all its files: when, and pointing where."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.ingest.frames import Field, locate_field
from triflare.ingest.reader import Header
from triflare.ingest.timeline import Timeline, cluster_dumps, lay_out_scans, repeat_times


@dataclass(frozen=True)
class Schedule:
    timeline: Timeline
    phase_centre_rad: NDArray[np.float64]  # (step, 2) ICRS
    v_angle_rad: NDArray[np.float64]  # (step,) position angle of the file's v axis
    projected: NDArray[np.bool_]  # (step,)
    step_of_stamp: list[NDArray[np.int64]]  # for each file; -1 for a stamp that is left out


def stamp_repeats(stamps: NDArray) -> NDArray[np.float64]:
    """(stamp,) how soon a baseline of each of a file's stamps comes again."""
    return repeat_times(stamps["time_s"], stamps["lead"] * 1009 + stamps["window"])


def plan_schedule(
    headers: Sequence[Header], stamps_of_file: Sequence[NDArray], site_xyz_m: NDArray[np.float64]
) -> Schedule:
    fields: list[Field] = []
    sizes = [len(stamps) for stamps in stamps_of_file]
    stamps = np.concatenate(stamps_of_file)
    file = np.repeat(np.arange(len(sizes)), sizes)
    pairs = list(zip(headers, stamps_of_file, strict=True))
    direction = np.concatenate([_directions(header, own, fields) for header, own in pairs])
    repeat_s = np.concatenate([stamp_repeats(own) for own in stamps_of_file])

    order = np.argsort(stamps["time_s"], kind="stable")
    dump = np.empty(len(order), np.int64)
    dump[order], dump_s = cluster_dumps(
        stamps["time_s"][order], repeat_s[order], stamps["count"][order]
    )
    if len(dump_s) < 2:
        raise InputError("only one time step; a search needs at least two")

    # One stamp speaks for each dump.
    order = np.lexsort([stamps["state"], stamps["scan"], stamps["field"], file, dump])
    speaker = order[np.searchsorted(dump[order], np.arange(len(dump_s)))]
    if np.any((direction != direction[speaker][dump]) & (dump >= 0)):
        raise InputError("several fields at the same time; split it into one observation a field")
    turns, same_file = np.diff(direction[speaker]) != 0, np.diff(file[speaker]) == 0
    new_field, new_state, new_number = (
        np.diff(stamps[key][speaker]) != 0 for key in ("field", "state", "scan")
    )
    timeline = lay_out_scans(dump_s, turns | (same_file & (new_field | new_state)), new_number)

    n_steps = len(timeline.time_s)
    latest_dump = np.searchsorted(timeline.step_of_dump, np.arange(n_steps), side="right") - 1
    step_direction = direction[speaker][latest_dump]
    centre_rad, v_angle_rad = np.empty((n_steps, 2)), np.empty(n_steps)
    for index, field in enumerate(fields):
        own = step_direction == index
        mjd = timeline.time_s[own] / SECONDS_PER_DAY
        centre_rad[own], v_angle_rad[own] = locate_field(field, mjd, site_xyz_m)
    step = np.where(dump >= 0, timeline.step_of_dump[dump], -1)
    projected = np.array([field.projected for field in fields])[step_direction]
    return Schedule(
        timeline, centre_rad, v_angle_rad, projected, np.split(step, np.cumsum(sizes)[:-1])
    )


def _directions(header: Header, stamps: NDArray, fields: list[Field]) -> NDArray[np.int64]:
    """Each stamp's place in `fields`, to which new ones are added."""
    numbers, inverse = np.unique(stamps["field"], return_inverse=True)
    places = []
    for number in numbers:
        field = header.fields.get(number, Field())
        places.append(
            next((i for i, known in enumerate(fields) if known.matches(field)), len(fields))
        )
        if places[-1] == len(fields):
            fields.append(field)
    return np.array(places, int)[inverse]
