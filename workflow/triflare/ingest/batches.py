"""Read an observation a batch of steps at a time, in memory that does not depend on its length."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.ingest.arrangement import Arrangement, FileArrangement
from triflare.ingest.placement import RowFinder
from triflare.ingest.reader import Reader
from triflare.ingest.refusals import reading
from triflare.ingest.row_index import has_uvw, row_ranges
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
                    _add_file(*opened, own, sums, uvw_m.reshape(-1, 3))
            data, weight = sums.finish()
            data, weight = data[:, :, : len(own)], weight[:, :, : len(own)]
            _turn_to_icrs(arrangement, own, data, uvw_m)
            yield Batch(start, data, weight, uvw_m)
            sums.clear()
    finally:
        if opened:
            opened[1].close()


def _add_file(finder: RowFinder, reader: Reader, steps: range, sums: Sums, uvw_m: NDArray) -> None:
    def add(span: tuple[int, int]) -> int:
        """Returns how many of the span's rows belong to these steps."""
        n_found = 0
        for start, stop in row_ranges(reader, *span):
            rows = reader.read_rows(start, stop)
            placement = finder.place(rows, steps)
            n_found += int(np.count_nonzero(placement.cell >= 0))
            known = np.flatnonzero((placement.cell >= 0) & has_uvw(rows))
            uvw_m[placement.cell[known]] = rows.uvw_m[known] * placement.sign[known, None]
            placement.cell[rows.flagged] = -1
            _add_rows(finder.file, reader, start, placement, sums)
        return n_found

    spans = finder.find_spans(reader, steps)
    if sum(map(add, spans)) != finder.count_rows(steps):
        for row in finder.find_strays(reader, steps, spans):
            add((row, row + 1))


def _add_rows(
    file: FileArrangement, reader: Reader, start: int, rows: Placement, sums: Sums
) -> None:
    """Add rows from `start` on, in runs of one shape."""
    shapes = [reader.header.windows[number].shape for number in file.windows]
    kind = np.array([*map(shapes.index, shapes), -1])[rows.window]
    edges = np.flatnonzero(np.diff(kind, prepend=-2, append=-2)).tolist()
    for first, last in zip(edges, edges[1:], strict=False):
        if kind[first] >= 0 and rows.cell[first:last].max() >= 0:
            done = first
            for samples in reader.read_samples(
                start + first, start + last, file.windows[kind[first]]
            ):
                done += sums.add(samples, rows.between(done, last), file.routes)


def _turn_to_icrs(arrangement: Arrangement, steps: range, data: NDArray, uvw_m: NDArray) -> None:
    """Point v to ICRS north, and phase drift scans to their zenith."""
    schedule = arrangement.schedule
    for index, step in enumerate(steps):
        if angle := schedule.v_angle_rad[step]:
            uv = uvw_m[index, :, :2].view(np.complex128)
            uv *= np.exp(-1j * angle)
        if not schedule.projected[step]:
            delay_s = np.nan_to_num(uvw_m[index, :, 2]) / SPEED_OF_LIGHT_M_S
            phase = np.float32(-2 * np.pi * arrangement.setup.freq_hz[:, None, None] * delay_s)
            data[:, :, index] *= np.cos(phase) + 1j * np.sin(phase)
