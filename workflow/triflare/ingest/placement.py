"""Find the rows of some steps in a file, and the step and baseline of each row."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.baseline_index import row_origin
from triflare.core.baselines import count_baselines
from triflare.ingest.arrangement import FileArrangement
from triflare.ingest.reader import Reader, Rows
from triflare.ingest.row_index import has_time, row_ranges
from triflare.ingest.sums import Placement

_SKIPPED_ROWS = 64  # fewer rows between two wanted ones are cheaper to pass over than to seek past


class RowFinder:
    def __init__(self, file: FileArrangement, n_antennas: int) -> None:
        self.file, self._n_antennas = file, n_antennas
        self._stamps, self._step = file.stamps[file.step >= 0], file.step[file.step >= 0]
        self.steps = range(self._step.min(initial=1 << 62), self._step.max(initial=-1) + 1)
        spanned = np.sum(self._stamps["stop"] - self._stamps["start"])
        self.is_compact = bool(spanned <= 4 * self._stamps["count"].sum())
        self._midpoints_s = (file.stamps["time_s"][1:] + file.stamps["time_s"][:-1]) / 2
        self._step_of_row: NDArray[np.int32] | None = None

    def count_rows(self, steps: range) -> int:
        return int(self._stamps_of(steps)["count"].sum())

    def find_spans(self, reader: Reader, steps: range) -> list[tuple[int, int]]:
        """Ascending ranges of rows that hold all of these steps, and little else."""
        if self.is_compact:
            stamps = np.sort(self._stamps_of(steps), order="start")
            starts, stops = stamps["start"], np.maximum.accumulate(stamps["stop"])
        else:
            starts = self._list_rows(reader, steps)
            stops = starts + 1
        if not len(starts):
            return []
        is_break = starts[1:] - stops[:-1] > _SKIPPED_ROWS
        starts, stops = starts[np.append(True, is_break)], stops[np.append(is_break, True)]
        return list(zip(starts.tolist(), stops.tolist(), strict=True))

    def find_strays(self, reader: Reader, steps: range, spans: list[tuple[int, int]]) -> list[int]:
        """Rows of these steps outside their spans, which an index by probes does not see."""
        rows = self._list_rows(reader, steps)
        return rows[np.searchsorted(np.ravel(spans), rows, side="right") % 2 == 0].tolist()

    def place(self, rows: Rows, steps: range) -> Placement:
        """Cells count from the first of `steps`. A window that is not read is -1."""
        file, n = self.file, self._n_antennas
        antenna = np.append(file.antenna, -1)
        first, second = (
            antenna[_find(file.indexed.row_index.antennas, numbers)]
            for numbers in (rows.antenna1, rows.antenna2)
        )
        low, high = np.minimum(first, second), np.maximum(first, second)
        window, step = _find(file.windows, rows.window), self._steps_of(rows) - steps.start
        cell = step * count_baselines(n) + row_origin.py_func(low, n) + high
        wanted = (low >= 0) & (low != high) & (window >= 0) & (step >= 0) & (step < len(steps))
        sign = np.where(first < second, np.float32(file.uvw_sign), np.float32(-file.uvw_sign))
        return Placement(np.where(wanted, cell, -1), window, sign)

    def _stamps_of(self, steps: range) -> NDArray:
        return self._stamps[slice(*np.searchsorted(self._step, [steps.start, steps.stop]))]

    def _steps_of(self, rows: Rows) -> NDArray[np.int64]:
        nearest = np.searchsorted(self._midpoints_s, rows.time_s)
        return np.where(has_time(rows), self.file.step[nearest], -1)

    def _list_rows(self, reader: Reader, steps: range) -> NDArray[np.int64]:
        """Every row of these steps. The step of each row is kept, to spare later batches a pass."""
        if self._step_of_row is None:
            self._step_of_row = np.empty(reader.header.n_rows, np.int32)
            for start, stop in row_ranges(reader, 0, reader.header.n_rows):
                self._step_of_row[start:stop] = self._steps_of(reader.read_rows(start, stop))
        return np.flatnonzero((self._step_of_row >= steps.start) & (self._step_of_row < steps.stop))


def _find(ascending: NDArray[np.int64], values: NDArray) -> NDArray[np.int64]:
    """The place of each value, or -1."""
    place = np.minimum(np.searchsorted(ascending, values), len(ascending) - 1)
    return np.where(ascending[place] == values, place, -1)
