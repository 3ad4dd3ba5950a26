"""Read an observation a batch of steps at a time, in memory that does not depend on its length."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.ingest.arrangement import Arrangement, FileArrangement
from triflare.ingest.placement import RowFinder
from triflare.ingest.reader import Reader, unpack
from triflare.ingest.refusals import reading
from triflare.ingest.rephasing import shift_phases
from triflare.ingest.row_index import has_uvw, row_ranges
from triflare.ingest.sample_traits import drop_planes_of_zeros, flag_rows_of_zeros
from triflare.ingest.schedule import Schedule
from triflare.ingest.sums import Placement, Sums

_BATCH_BYTES = 16 << 20  # stays in the last-level cache
_LARGE_BATCH_BYTES = 128 << 20  # where each batch means seeking through files or opening them


class Batch(NamedTuple):
    """Averaged steps, valid until the next batch is read."""

    start: int
    data: NDArray[np.complex64]  # (band, hand, step, baseline)
    weight: NDArray[np.float32]
    uvw_m: NDArray[np.float64]  # (step, baseline, 3)


def read_batches(arrangement: Arrangement, steps: range) -> Iterator[Batch]:
    n_bands, n_hands, _, n_baselines = arrangement.setup.shape
    finders = [RowFinder(file, arrangement.setup.n_antennas) for file in arrangement.files]
    is_orderly = all(finder.is_compact for finder in finders) and (
        sum(len(finder.steps) for finder in finders) <= len(arrangement.setup.mjd)
    )
    step_bytes = (12 * n_bands * n_hands + 24) * n_baselines
    size = max(1, (_BATCH_BYTES if is_orderly else _LARGE_BATCH_BYTES) // step_bytes)
    size = min(size, max(1, len(steps)))
    sums = Sums((n_bands, n_hands, size, n_baselines))
    dropout_length = max(file.indexed.traits.dropout_length for file in arrangement.files)
    opened: tuple[RowFinder, Reader] | None = None
    try:
        for start in steps[::size]:
            own = range(start, min(start + size, steps.stop))
            uvw_m = np.full((len(own), n_baselines, 3), np.nan)
            for finder in finders:
                if finder.steps.start >= own.stop or finder.steps.stop <= own.start:
                    continue
                with reading(finder.file.indexed.dataset.path):
                    if not opened or opened[0] is not finder:
                        if opened:
                            opened[1].close()
                        opened = finder, finder.file.indexed.open()
                    _add_file(*opened, arrangement.schedule, own, sums, uvw_m.reshape(-1, 3))
            data, weight = sums.finish()
            data, weight = data[:, :, : len(own)], weight[:, :, : len(own)]
            if dropout_length > 1:
                drop_planes_of_zeros(data, weight, dropout_length)
            yield Batch(start, data, weight, uvw_m)
            sums.clear()
    finally:
        if opened:
            opened[1].close()


def _add_file(
    finder: RowFinder, reader: Reader, schedule: Schedule, steps: range, sums: Sums, uvw_m: NDArray
) -> None:
    """Add a file's rows of some steps to `sums`, and their UVW to the (cell, 3) `uvw_m`."""
    seen = np.zeros((len(finder.file.windows), len(uvw_m)), bool)
    n_baselines = len(uvw_m) // len(steps)

    def add(span: tuple[int, int]) -> int:
        """Returns how many of the span's rows belong to these steps."""
        n_found = 0
        for start, stop in row_ranges(reader, *span):
            rows = reader.read_rows(start, stop)
            placement = finder.place(rows, steps)
            n_found += int(np.count_nonzero(placement.cell >= 0))
            known = np.flatnonzero((placement.cell >= 0) & has_uvw(rows))
            cell, path_m = placement.cell[known], np.zeros(stop - start)
            turned_m, path_m[known] = _turn(
                schedule, steps.start + cell // n_baselines, rows.uvw_m[known]
            )
            uvw_m[cell] = turned_m * placement.sign[known, None]
            placement.cell[rows.flagged] = -1
            _drop_repeats(placement.cell, placement.window, seen)
            _add_rows(finder.file, reader, start, placement, path_m, sums)
        return n_found

    spans = finder.find_spans(reader, steps)
    if sum(map(add, spans)) != finder.count_rows(steps):
        for row in finder.find_strays(reader, steps, spans):
            add((row, row + 1))


def _turn(schedule: Schedule, step: NDArray, uvw_m: NDArray) -> tuple[NDArray, NDArray | float]:
    """Rows' UVW for the phase centre of each one's `step`, and the path that rephases it."""
    span = slice(step.min(initial=len(schedule.rephased)), step.max(initial=0) + 1)
    if not schedule.rephased[span].any() and (schedule.rotation[span] == np.eye(3)).all():
        return uvw_m, 0.0
    turned_m = np.einsum("rij,rj->ri", schedule.rotation[step], uvw_m)
    applied_m = uvw_m[:, 2] * schedule.projected[step]
    return turned_m, (turned_m[:, 2] - applied_m) * schedule.rephased[step]


@kernel
def _drop_repeats(cell: NDArray, window: NDArray, seen: NDArray) -> None:
    """Leave out a row that comes again: it would double the weight and not lessen the noise."""
    for row in range(len(cell)):
        if cell[row] >= 0:
            is_repeat = seen[window[row], cell[row]]
            seen[window[row], cell[row]] = True
            if is_repeat:
                cell[row] = -1


def _add_rows(
    file: FileArrangement, reader: Reader, start: int, rows: Placement, path_m: NDArray, sums: Sums
) -> None:
    """Add rows from `start` on, in runs of one shape, each rephased by its `path_m`."""
    windows = [reader.header.windows[number] for number in file.windows]
    shapes, traits = [window.shape for window in windows], file.indexed.traits
    kind = np.array([*map(shapes.index, shapes), -1])[rows.window]
    # Whatever was conjugated, the XY that is summed is U + iV.
    is_exchanged = (rows.sign < 0) != reader.header.cross_hands_conjugated
    routed = rows._replace(window=rows.window + len(windows) * is_exchanged)
    edges = np.flatnonzero(np.diff(kind, prepend=-2, append=-2)).tolist()
    for first, last in zip(edges, edges[1:], strict=False):
        if kind[first] < 0 or rows.cell[first:last].max() < 0:
            continue
        done, is_rephased = first, path_m[first:last].any()
        for samples in reader.read_samples(start + first, start + last, file.windows[kind[first]]):
            own = slice(done, done + len(samples[0]))
            if is_rephased:
                freq_hz = np.array([windows[window].freq_hz for window in rows.window[own]])
                samples = shift_phases(unpack(samples), path_m[own], freq_hz)
            if traits.zeros_are_data:
                samples = flag_rows_of_zeros(unpack(samples), traits.dropout_length)
            if not traits.has_weights:
                samples = unpack(samples)
                samples = samples._replace(weights=np.ones_like(samples.weights))
            if reader.header.sums_hands and "I" not in windows[kind[first]].hands:
                samples = unpack(samples)
                samples = samples._replace(data=2 * samples.data)
            placement = routed.between(own.start, own.stop)
            sums.add(samples, placement, file.routes, traits.zeros_are_data)
            done = own.stop
