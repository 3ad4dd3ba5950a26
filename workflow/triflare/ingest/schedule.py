"""The steps of an observation from the stamps of all its files: when, and pointing where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.ingest.frames import Field, are_same_field, locate_field
from triflare.ingest.reader import Header
from triflare.ingest.rephasing import hold_drift_still, turn_uvw
from triflare.ingest.selection import renumber_scans
from triflare.ingest.time_grid import TimeGrid, cluster_dumps, lay_out_scans, repeat_times


@dataclass(frozen=True)
class Schedule:
    time_grid: TimeGrid
    stated_centre_rad: NDArray[np.float64]  # (step, 2) ICRS, which the file's UVW point at
    phase_centre_rad: NDArray[np.float64]  # (step, 2) ICRS, after any rephasing
    rotation: NDArray[np.float64]  # (step, 3, 3) from the file's UVW to those of the phase centre
    projected: NDArray[np.bool_]  # (step,) whether the file's phases track its own centre
    rephased: NDArray[np.bool_]  # (step,)
    step_of_stamp: list[NDArray[np.int64]]  # for each file; -1 for a stamp that is left out
    field_name: NDArray[np.str_]  # (step,)
    field_id: NDArray[np.int64]  # (step,) the file's
    scan_number: NDArray[np.int64]  # (step,) the file's, or counted from 1 if it has none

    def select(self, steps: NDArray[np.int64]) -> "Schedule":
        """Only some ascending steps. The stamps of the others are left out."""
        grid = self.time_grid
        place = np.full(len(grid.time_s) + 1, -1)  # the last stands for -1
        place[steps] = np.arange(len(steps))
        scan = renumber_scans(grid.scan, steps)
        by_step = {k: own[steps] for k, own in vars(self).items() if isinstance(own, np.ndarray)}
        return Schedule(
            time_grid=TimeGrid(
                grid.time_s[steps], grid.step_s[steps], scan, place[grid.step_of_dump]
            ),
            step_of_stamp=[place[step] for step in self.step_of_stamp],
            **by_step,
        )


def stamp_repeats(stamps: NDArray) -> NDArray[np.float64]:
    """(stamp,) how soon a baseline of each of a file's stamps comes again."""
    return repeat_times(stamps["time_s"], stamps["first_baseline"] * 1009 + stamps["window"])


def plan_schedule(
    headers: Sequence[Header],
    stamps_of_file: Sequence[NDArray],
    site_xyz_m: NDArray[np.float64],
    beam_rad: float,
) -> Schedule:
    """`beam_rad` is the primary beam's width, or NaN if unknown."""
    sizes = [len(stamps) for stamps in stamps_of_file]
    stamps = np.concatenate(stamps_of_file)
    file = np.repeat(np.arange(len(sizes)), sizes)
    keys, field = np.unique(np.stack([file, stamps["field"]], axis=1), axis=0, return_inverse=True)
    fields = [headers[own].fields.get(number, Field()) for own, number in keys.tolist()]
    repeat_s = np.concatenate([stamp_repeats(own) for own in stamps_of_file])

    order = np.argsort(stamps["time_s"], kind="stable")
    dump = np.empty(len(order), np.int64)
    dump[order], dump_s = cluster_dumps(
        stamps["time_s"][order], repeat_s[order], stamps["count"][order]
    )
    if len(dump_s) < 2:
        raise InputError("only one time step; a search needs at least two")

    # One stamp stands for each dump.
    order = np.lexsort([stamps["state"], stamps["scan"], field, dump])
    chosen = order[np.searchsorted(dump[order], np.arange(len(dump_s)))]
    if not are_same_field(fields, field, field[chosen][dump])[dump >= 0].all():
        raise InputError("several fields at the same time; split it into one observation a field")
    changes = _find_changes(stamps[chosen], file[chosen], field[chosen], fields)
    time_grid = lay_out_scans(dump_s, changes, np.diff(stamps["scan"][chosen]) != 0)

    n_steps = len(time_grid.time_s)
    latest_dump = np.searchsorted(time_grid.step_of_dump, np.arange(n_steps), side="right") - 1
    step_field = field[chosen][latest_dump]
    centre_rad, v_angle_rad = np.empty((n_steps, 2)), np.empty(n_steps)
    for own in np.split(np.arange(n_steps), np.flatnonzero(np.diff(step_field)) + 1):
        mjd = time_grid.time_s[own] / SECONDS_PER_DAY
        centre_rad[own], v_angle_rad[own] = locate_field(
            fields[step_field[own[0]]], mjd, site_xyz_m
        )
    projected = np.array([entry.projected for entry in fields])[step_field]
    steps = np.split(np.where(dump >= 0, time_grid.step_of_dump[dump], -1), np.cumsum(sizes)[:-1])
    numbers_scans = all(header.numbers_scans for header in headers)
    drift = hold_drift_still(time_grid, centre_rad, beam_rad)
    return Schedule(
        replace(time_grid, scan=drift.scan),
        centre_rad,
        drift.centre_rad,
        turn_uvw(time_grid.time_s / SECONDS_PER_DAY, centre_rad, v_angle_rad, drift.centre_rad),
        projected,
        drift.is_drifting | ~projected,
        steps,
        np.array([entry.name for entry in fields])[step_field],
        keys[step_field, 1],
        stamps["scan"][chosen][latest_dump] if numbers_scans else time_grid.scan + 1,
    )


def _find_changes(
    stamps: NDArray, file: NDArray[np.int64], field: NDArray[np.int64], fields: list[Field]
) -> NDArray[np.bool_]:
    """(dump - 1,) whether the telescope turns to something else after each dump.

    A drift scan that is phased to a new zenith at every dump does not. One hop between two
    fields that each last does, even if it is as far east as the Earth turns in a dump.
    """
    stays = are_same_field(fields, field[:-1], field[1:])
    drifts = ~stays & are_same_field(fields, field[:-1], field[1:], np.diff(stamps["time_s"]))
    drifts &= np.append(False, drifts[:-1]) | np.append(drifts[1:], False)
    same_file = np.diff(file) == 0  # files number their fields and states apart
    new_source, new_state = (same_file & (np.diff(stamps[key]) != 0) for key in ("field", "state"))
    return new_state | np.where(stays, new_source, ~drifts)
