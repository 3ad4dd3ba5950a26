"""One pass over a file's row metadata, kept as a line for each timestamp and not for each row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.ingest.reader import Reader, Rows

_KEYS = ("time_s", "window", "field", "scan", "state")
# A stamp is the rows of one timestamp. Two stamps with the same first baseline are two steps.
_TOTALS = {"start": np.minimum, "stop": np.maximum, "count": np.add, "first_baseline": np.minimum}
STAMP = np.dtype([("time_s", float), *((name, np.int64) for name in (*_KEYS[1:], *_TOTALS))])
_FEWEST_ROWS_TO_PROBE = 50_000
_EXAMPLE_STAMPS, _EXAMPLE_ROWS = 256, 64  # at most, and of each stamp
_Found = tuple[NDArray, NDArray[np.int64]]  # the stamps and the antennas


@dataclass(frozen=True)
class RowIndex:
    """The cross-correlations of one file."""

    stamps: NDArray  # (stamp,) of STAMP: `count` rows with those keys lie in `start` to `stop`
    antennas: NDArray[np.int64]  # (antenna,) their numbers, ascending
    example: Rows  # some rows that have a UVW, of every field if the fields are not very many


def index_rows(reader: Reader) -> RowIndex:
    stamps, antennas = _probe_repeating(reader) or _scan(reader)
    return RowIndex(stamps, antennas, _pick_example(reader, stamps))


def row_ranges(reader: Reader, start: int, stop: int) -> Iterator[tuple[int, int]]:
    size = reader.header.rows_at_once
    return ((first, min(first + size, stop)) for first in range(start, stop, size))


def has_time(rows: Rows) -> NDArray[np.bool_]:
    return (rows.time_s >= 0) & (rows.time_s < 1e11)


def has_uvw(rows: Rows) -> NDArray[np.bool_]:
    """Writers leave zeros for the UVW of rows that they flag."""
    u, v, w = rows.uvw_m.T
    size = abs(u) + abs(v) + abs(w)
    return (size > 0) & (size < np.inf)


def spread(values: NDArray, count: int) -> NDArray:
    """Up to `count` of the values, from the middles of equal runs."""
    count = min(count, len(values))
    return values[(2 * np.arange(count) + 1) * len(values) // (2 * count)]


def _scan(reader: Reader) -> _Found:
    merged, pending = np.empty(0, STAMP), []
    antennas = np.empty(0, np.int64)
    for start, stop in row_ranges(reader, 0, reader.header.n_rows):
        rows = reader.read_rows(start, stop)
        kept = np.flatnonzero((rows.antenna1 != rows.antenna2) & has_time(rows))
        rows = rows.select(kept)
        antennas = np.union1d(antennas, np.concatenate([rows.antenna1, rows.antenna2]))
        pending.append(_merge(_join_neighbours(_stamp(rows, start + kept))))
        if sum(map(len, pending)) > len(merged):
            merged, pending = _merge(np.concatenate([merged, *pending])), []
    return _merge(np.concatenate([merged, *pending])), antennas


def _probe_repeating(reader: Reader) -> _Found | None:
    """Index a large file in which every timestamp repeats the baselines of the first.

    One row of each antenna stands for its timestamp, which spares every part of an observation a
    pass over the whole file. Reading counts the rows, and fetches any that have strayed.
    """
    n_rows = reader.header.n_rows
    if n_rows < _FEWEST_ROWS_TO_PROBE:
        return None
    first = _read_first_stamp(reader)
    period = len(first.time_s)
    is_cross = first.antenna1 != first.antenna2
    pairs = np.stack([first.antenna1, first.antenna2], axis=1)[is_cross]
    antennas, places = np.unique(pairs, return_index=True)
    probes = np.union1d(np.flatnonzero(is_cross)[places // 2], [0, period - 1])
    if n_rows % period or 4 * len(probes) > period or not is_cross.any():
        return None

    expected = _stamp(first, np.arange(period))["first_baseline"]
    stamps = []
    periods_at_once = max(1, 65_536 // len(probes))
    for start in range(0, n_rows, periods_at_once * period):
        starts = np.arange(start, min(start + periods_at_once * period, n_rows), period)
        picks = (starts[:, None] + probes).ravel()
        rows = _read_picks(reader, picks)
        found = _stamp(rows, picks).reshape(len(starts), -1)
        if (found["first_baseline"] != expected[probes]).any() or not has_time(rows).all():
            return None
        if any((found[key] != found[key][:, :1]).any() for key in _KEYS):
            return None
        stamps.append(found[:, 0].copy())
    table = np.concatenate(stamps)
    table["stop"] = table["start"] + period
    table["count"], table["first_baseline"] = is_cross.sum(), expected[is_cross].min()
    return _merge(table), antennas.astype(np.int64)


def _read_first_stamp(reader: Reader) -> Rows:
    pieces: list[Rows] = []
    n_rows, size = reader.header.n_rows, min(2048, reader.header.rows_at_once)
    for start in range(0, n_rows, size):
        pieces.append(rows := reader.read_rows(start, min(start + size, n_rows)))
        differs = np.any([getattr(rows, key) != getattr(pieces[0], key)[0] for key in _KEYS], 0)
        if differs.any():
            pieces[-1] = rows.select(slice(differs.argmax()))
            break
    return _concatenate(pieces)


def _read_picks(reader: Reader, picks: NDArray[np.int64]) -> Rows:
    cuts = np.flatnonzero(np.diff(picks // reader.header.rows_at_once)) + 1
    return _concatenate(
        [reader.read_rows(int(p[0]), int(p[-1]) + 1, p - p[0]) for p in np.split(picks, cuts)]
    )


def _concatenate(pieces: list[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*pieces, strict=True)))


def _pick_example(reader: Reader, stamps: NDArray) -> Rows:
    if not len(stamps):
        return Rows._make([np.empty(0)] * len(Rows._fields))
    order = np.argsort(stamps["field"], kind="stable")
    _, firsts, counts = np.unique(stamps["field"][order], return_index=True, return_counts=True)
    middles = spread(order[firsts + counts // 2], _EXAMPLE_STAMPS)
    chosen = stamps[np.union1d(middles, spread(np.arange(len(stamps)), 8))]
    picks = np.linspace(chosen["start"], chosen["stop"] - 1, _EXAMPLE_ROWS).astype(np.int64)
    rows = _read_picks(reader, np.unique(picks))
    return rows.select(has_uvw(rows) & has_time(rows) & (rows.antenna1 != rows.antenna2))


def _stamp(rows: Rows, numbers: NDArray[np.int64]) -> NDArray:
    """A stamp for each row."""
    stamps = np.empty(len(numbers), STAMP)
    for key in _KEYS:
        stamps[key] = getattr(rows, key)
    stamps["start"], stamps["stop"], stamps["count"] = numbers, numbers + 1, 1
    first, second = rows.antenna1.astype(np.int64), rows.antenna2.astype(np.int64)
    stamps["first_baseline"] = (np.minimum(first, second) << 20) + np.maximum(first, second)
    return stamps


def _merge(stamps: NDArray) -> NDArray:
    return _join_neighbours(stamps[np.lexsort([stamps[key] for key in reversed(_KEYS)])])


def _join_neighbours(stamps: NDArray) -> NDArray:
    if not len(stamps):
        return stamps
    changes = np.any([stamps[key][1:] != stamps[key][:-1] for key in _KEYS], axis=0)
    starts = np.flatnonzero(np.concatenate([[True], changes]))
    joined = stamps[starts]
    for name, total in _TOTALS.items():
        joined[name] = total.reduceat(stamps[name], starts)
    return joined
