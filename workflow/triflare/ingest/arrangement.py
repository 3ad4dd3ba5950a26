"""Decide from the files' row indices where each of their rows and channels goes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.hands import conjugate_hand
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S, Setup
from triflare.ingest import channels
from triflare.ingest.antennas import Antennas, gather_antennas
from triflare.ingest.indexed_files import IndexedFile
from triflare.ingest.reader import Window
from triflare.ingest.schedule import Schedule, plan_schedule, stamp_repeats
from triflare.ingest.selection import choose_channels, choose_steps, require_channels
from triflare.ingest.settings import IngestSettings
from triflare.ingest.subbands import plan_subbands
from triflare.ingest.sums import Routes, route_channels
from triflare.ingest.time_grid import typical_cadence_s
from triflare.ingest.uvw_checks import check_uvw


@dataclass(frozen=True)
class FileArrangement:
    indexed: IndexedFile
    stamps: NDArray  # (stamp,) those of the windows that are read, by time
    step: NDArray[np.int64]  # (stamp,) -1 for one that is left out
    antenna: NDArray[np.int64]  # the place in the observation of each of row_index.antennas
    windows: NDArray[np.int64]  # (window,) the numbers of those that are read, ascending
    routes: Routes  # of those windows, and then of the same with their cross hands exchanged
    uvw_sign: int  # 1 if its UVW are antenna 2 minus antenna 1, else -1


@dataclass(frozen=True)
class Arrangement:
    setup: Setup
    schedule: Schedule
    files: tuple[FileArrangement, ...]
    n_channels: int  # distinct, before averaging
    n_repeated_channels: int
    w_offset_rad: float  # how far w points from a centre that is therefore unknown; 0 if none is
    n_averaged_rows: int  # that are left out because they span several steps
    signature: str  # where the files start, on the sky and in frequency, whatever is selected


@dataclass(frozen=True)
class _ReadWindow:
    file: int
    number: int
    window: Window
    kept: NDArray[np.bool_]  # (channel,)


def arrange(
    inputs: Sequence[IndexedFile], settings: IngestSettings, all_hands: bool = False
) -> Arrangement:
    headers = [indexed.header for indexed in inputs]
    telescopes = sorted({header.telescope.upper() for header in headers})
    if len(telescopes) > 1:
        raise InputError(f"its files come from different telescopes: {', '.join(telescopes)}")
    found, hands = _find_windows(inputs)
    if all_hands:
        hands += channels.other_hands([entry.window for entry in found])
    n_repeated = sum(int(np.sum(~entry.kept)) for entry in found)
    all_hz = np.concatenate([w.window.freq_hz[w.kept] for w in found])
    require_channels(all_hz, settings)
    found = [replace(w, kept=w.kept & choose_channels(w.window.freq_hz, settings)) for w in found]
    read = [entry for entry in found if entry.kept.any()]
    merged, places = channels.merge_channels([w.window for w in read], [w.kept for w in read])
    numbers = [np.array([w.number for w in read if w.file == k], int) for k in range(len(inputs))]
    stamps = [
        indexed.row_index.stamps[np.isin(indexed.row_index.stamps["window"], own)]
        for indexed, own in zip(inputs, numbers, strict=True)
    ]
    antennas = gather_antennas(headers, [indexed.row_index.antennas for indexed in inputs])
    beam_rad = SPEED_OF_LIGHT_M_S / merged.freq_hz.mean() / antennas.diameter_m
    schedule = plan_schedule(headers, stamps, _site(antennas), beam_rad)
    checks = [
        check_uvw(indexed, antennas.xyz_m[places], schedule)
        for indexed, places in zip(inputs, antennas.index_in_file, strict=True)
    ]
    centre_rad = schedule.phase_centre_rad.copy()
    for check, own_stamps, step in zip(checks, stamps, schedule.step_of_stamp, strict=True):
        wrong_steps = step[np.isin(own_stamps["field"], list(check.wrong_fields)) & (step >= 0)]
        centre_rad[np.isin(schedule.time_grid.scan, schedule.time_grid.scan[wrong_steps])] = np.nan
    pairs = zip(stamps, schedule.step_of_stamp, strict=True)
    n_averaged = sum(int(own["count"][step < 0].sum()) for own, step in pairs)
    signature = "{:.2f} {:.2f} {:.0f}".format(
        *np.degrees(schedule.stated_centre_rad[0]), all_hz.min() / 1e3
    )
    chosen = choose_steps(schedule.field_name, schedule.field_id, schedule.scan_number, settings)
    schedule, centre_rad = schedule.select(chosen), centre_rad[chosen]
    bands = plan_subbands(
        merged.freq_hz, merged.width_hz, antennas.xyz_m, antennas.diameter_m, settings
    )
    setup = Setup(
        headers[0].telescope,
        antennas.names,
        antennas.xyz_m,
        antennas.diameter_m,
        schedule.time_grid.time_s / SECONDS_PER_DAY,
        schedule.time_grid.step_s,
        schedule.time_grid.scan,
        centre_rad,
        bands.freq_hz,
        bands.bandwidth_hz,
        hands,
    )

    files = []
    for k, indexed in enumerate(inputs):
        own = [(w.window, place) for w, place in zip(read, places, strict=True) if w.file == k]
        if not own:
            continue
        columns = [
            [window.hands.index(hand) if hand in window.hands else -1 for hand in order]
            for order in (hands, [*map(conjugate_hand, hands)])
            for window, _ in own
        ]
        to_bands = [np.where(place >= 0, bands.of_channel[place], -1) for _, place in own]
        routes = route_channels(2 * to_bands, np.array(columns))
        antenna, step = antennas.index_in_file[k], schedule.step_of_stamp[k]
        sign = checks[k].sign
        files.append(FileArrangement(indexed, stamps[k], step, antenna, numbers[k], routes, sign))
    offset_rad = max((angle for c in checks for angle in c.wrong_fields.values()), default=0.0)
    counts = len(merged.freq_hz), n_repeated
    return Arrangement(setup, schedule, tuple(files), *counts, offset_rad, n_averaged, signature)


def _find_windows(
    inputs: Sequence[IndexedFile],
) -> tuple[list[_ReadWindow], tuple[str, ...]]:
    """The windows that have cross-correlations in a hand that is searched, and those hands."""
    keys = [
        (file, int(number))
        for file, indexed in enumerate(inputs)
        for number in np.unique(indexed.row_index.stamps["window"])
    ]
    windows = {key: inputs[key[0]].header.windows[key[1]] for key in keys}
    hands = channels.choose_hands(list(windows.values()))
    used = {}
    for (file, number), window in windows.items():
        if set(window.hands) & set(hands):
            stamps = inputs[file].row_index.stamps
            stamps = stamps[stamps["window"] == number]
            cadence_s = typical_cadence_s(stamp_repeats(stamps))
            tidy = channels.tidy_widths(window)
            used[file, number] = channels.UsedWindow(file, tidy, stamps["time_s"], cadence_s)
    kept = channels.drop_repeats(list(used.values()))
    pairs = zip(used.items(), kept, strict=True)
    return [_ReadWindow(*key, entry.window, keep) for (key, entry), keep in pairs], hands


def _site(antennas: Antennas) -> NDArray[np.float64]:
    known = antennas.xyz_m[np.isfinite(antennas.xyz_m[:, 0])]
    return np.median(known, axis=0) if len(known) else np.full(3, np.nan)
